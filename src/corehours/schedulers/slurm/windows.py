"""Cuts time into windows that slurmdbd will answer. Times are epoch seconds."""

from collections.abc import Callable, Iterator

from corehours.schedulers.slurm.programs import TooMuchError

_LONGEST = 86400
_MANY_ROWS = 100_000

type Ask[Row] = Callable[[int, int], list[Row]]


class Windows:
    """They start a day long, and are halved whenever one is refused or crowded."""

    def __init__(self) -> None:
        self._length = _LONGEST

    def forward[Row](
        self, ask: Ask[Row], start: int, end: int
    ) -> Iterator[tuple[int, int, list[Row]]]:
        """Yields each window's start, end and answer."""
        while start < end:
            stop = min(start + self._length, end)
            if (rows := self._answer(ask, start, stop)) is not None:
                yield start, stop, rows
                start = stop

    def backward[Row](self, ask: Ask[Row], start: int, end: int) -> Iterator[list[Row]]:
        """Yields each window's answer, the latest first."""
        while start < end:
            first = max(end - self._length, start)
            if (rows := self._answer(ask, first, end)) is not None:
                yield rows
                end = first

    def _answer[Row](self, ask: Ask[Row], start: int, end: int) -> list[Row] | None:
        try:
            rows = ask(start, end)
        except TooMuchError:
            if end - start == 1:
                raise
            rows = None
        if rows is None or len(rows) > _MANY_ROWS:
            self._length = max((end - start) // 2, 1)
        return rows
