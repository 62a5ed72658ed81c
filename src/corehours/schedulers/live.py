"""What a running server gives ingest: a history that is read in order, or a database of times."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from corehours.core.spans import Span

if TYPE_CHECKING:
    from corehours.schedulers.reader import Reader


class LiveHistory(Protocol):
    """What a running server has that is new."""

    continues: bool
    """Whether it reaches back to the last job that was read."""
    newest: list[str]
    """Where the next reading is to go on from."""

    @property
    def warning(self) -> str | None:
        """Says what the server has left out."""

    def pages(self) -> Iterator[bytes]:
        """The new records, for the scheduler's `log_reader`."""


@dataclass
class Bookmark:
    """Where the next reading of a database goes on. Times are epoch milliseconds."""

    until: int = 0
    """All earlier time has been asked for, after its records had arrived; 0 before the first reading."""
    witness: int = 0
    """The last end before that. While the database has that job, it has not lost the later ones."""
    running: list[str] = field(default_factory=list)
    """The runs that had not ended. One may yet be given an end before `until`."""


class LiveQuery(Protocol):
    """One reading of a database. What it says holds for the pages that have been taken so far."""

    bookmark: Bookmark
    warnings: list[str]

    @property
    def reader(self) -> Reader:
        """The reader for its pages."""

    @property
    def covered(self) -> list[Span]:
        """The time of which every record has been given: one span, or none."""

    @property
    def lost(self) -> list[Span]:
        """The time since the last reading that the database can no longer vouch for."""

    def pages(self) -> Iterator[bytes]:
        """Whole records. An empty page comes whenever `covered` may have grown."""
