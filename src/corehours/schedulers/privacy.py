"""A job's environment can hold secrets, so no stored text includes it."""

import re

from corehours.core.schema import ENVIRONMENT_NAME

_ATTRIBUTE_LINE = re.compile(r'\w+ = |\*\*\*|\s*(?:\{?"\w+": ?|<a n="\w+">|</?c>|[{}\],]+\s*$)')
_JSON_MEMBER = re.compile(
    r'"\w{0,64}env(?:ironment\w{0,64})?"\s*:\s*"(?:[^"\\]|\\.?)*+(?:"\s*,?|$)', re.IGNORECASE
)
# Anywhere in a line: a torn write joins two lines into one.
_ANY_MENTION = re.compile(r'env(?:ironment\w{0,64})?(?:\s{0,64}=|"\s{0,64}[>:])', re.IGNORECASE)


def is_environment(name: str) -> bool:
    """Whether an attribute of this name holds a job's environment."""
    return bool(re.fullmatch(ENVIRONMENT_NAME, name, re.IGNORECASE))


def without_environment(damaged: str) -> str:
    """A rejected ad in any format, less its environment and any fragment that could be part of it."""
    lines = (_JSON_MEMBER.sub("", line) for line in damaged.split("\n"))
    return "\n".join(
        line for line in lines if _ATTRIBUTE_LINE.match(line) and not _ANY_MENTION.search(line)
    )


def unless_environment(line: str) -> str:
    """A rejected line as it is, unless it mentions an environment: an ad may stray into any file."""
    return without_environment(line) if _ANY_MENTION.search(line) else line
