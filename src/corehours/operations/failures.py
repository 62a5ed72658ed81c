"""Writes down that an unattended step failed, and why."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date

from corehours.config import Settings
from corehours.core.errors import CorehoursError
from corehours.lake import failure_store
from corehours.lake.writing import open_for_writing, writing_to


def note(
    settings: Settings,
    source: str,
    step: str,
    reason: str,
    days: Iterable[date] = (),
    gracc: str | None = None,
) -> None:
    """Records in the lake that a source's step failed, and for which days."""
    with writing_to(settings.lake):
        failure_store.note(open_for_writing(settings), source, step, reason, days, gracc)


@contextmanager
def noting(
    settings: Settings, source: str, step: str, days: Iterable[date] = (), gracc: str | None = None
) -> Iterator[None]:
    """Records any exception of the block as a failure of that step, and raises it again."""
    try:
        yield
    except Exception as error:
        is_foreseen = isinstance(error, CorehoursError)
        reason = str(error) if is_foreseen else f"{type(error).__name__}: {error}"
        with suppress(CorehoursError):  # If the lake is what fails, the first error says so.
            note(settings, source, step, reason, days, gracc)
        raise
