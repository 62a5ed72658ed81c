"""How a caller follows a function while it runs."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

ShowProgress = Callable[[int, int], object]
"""Called with the amount done and the amount expected."""


class Listener:
    """Hears what happens on the way to a result. This one ignores it all: override what you need."""

    def progress(self, label: str, unit: str) -> AbstractContextManager[ShowProgress | None]:
        """Entered for each long step, such as "Reading". The unit is "B", "file" or "source"."""
        return nullcontext()

    def ingested(self, source: str, new_records: int) -> None:
        """New history has landed in the lake."""

    def warning(self, text: str) -> None:
        """Something that the user should know at once."""

    def error(self, error: Exception) -> None:
        """An input or a source has failed, and the function goes on with the others."""
