"""Counts the bytes that a run reads, for whoever is watching, and lets them stop it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from corehours.ingestion.files.chunks import Piece
from corehours.ingestion.files.content import Content


@dataclass
class Progress:
    """How many bytes are done, of those expected. `should_stop` is asked after each piece."""

    show: Callable[[int, int], object] | None = None
    """Called with the bytes done and the bytes expected, as they lie on disk."""
    should_stop: Callable[[], bool] = bool
    expected: int = 0
    done: int = 0

    def advance(self, count: int) -> None:
        """Counts more bytes as done, and shows the new state."""
        self.done += count
        if self.show:
            self.show(self.done, max(self.done, self.expected))

    def reading(self, content: Content, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """Yields the pieces and counts their bytes. Raises Stopped if the run should stop."""
        position = 0
        for piece in pieces:
            size, reached = piece.end - piece.start, content.disk_position
            self.advance(reached - position if content.size is None else size)
            position = reached
            yield piece
            if self.should_stop():
                raise Stopped


class Stopped(Exception):  # noqa: N818
    """The run was asked to stop. What it has read so far still lands."""
