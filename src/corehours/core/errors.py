"""The families of errors. Every message names the cause and the next step."""

import os
from collections.abc import Iterable
from difflib import get_close_matches

_MOST_CHOICES = 60


class CorehoursError(Exception):
    """The job could not be done, and trying again unchanged will not help."""


class RetryableError(CorehoursError):
    """The job could not be done now; the same call may work later."""


class NothingReadableError(CorehoursError):
    """Every record of an input was a reject. Those have landed, so verdicts can still be made."""


def system_reason(error: OSError) -> str:
    """The system's short words for an error, such as "No space left on device"."""
    return os.strerror(error.errno) if error.errno else str(error)


def unknown_name(what: str, name: str, valid: Iterable[str]) -> CorehoursError:
    """The error for a misspelt name, with the nearest valid one."""
    return CorehoursError(f"Unknown {what} {name!r}. {nearest_name(name, valid)}")


def nearest_name(name: str, valid: Iterable[str]) -> str:
    """A sentence that suggests the valid name nearest to a misspelt one, or else lists the choices."""
    choices = sorted(valid)
    if nearest := get_close_matches(name.lower(), choices, n=1):
        return f"Did you mean {nearest[0]!r}?"
    more = ", ..." if len(choices) > _MOST_CHOICES else "."
    return f"Choose from: {', '.join(choices[:_MOST_CHOICES]) or '(none)'}{more}"
