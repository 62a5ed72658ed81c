"""The time for which a source's history is known."""

from dataclasses import dataclass
from datetime import date

from corehours import spans
from corehours.lake import query
from corehours.lake.sources import SourceState
from corehours.periods import Period
from corehours.spans import Span

_FOREVER = 2**62


@dataclass(frozen=True)
class Coverage:
    """Times are epoch milliseconds."""

    first: int
    last: int
    gaps: list[Span]

    @classmethod
    def of(cls, database: query.Connection, state: SourceState) -> "Coverage":
        """`database` has the source's `jobs`."""
        [landed] = query.run(database, "reconcile/coverage").fetchall()
        times = [time for time in landed if time is not None]
        for file in state.partly_read.values():
            times += [time for start, end in file["holds"] for time in (start, end - 1)]
        # A gap lies between two records that are both there.
        lost = [(start + 1, end) for start, end in state.gaps]
        return cls(
            min(times, default=_FOREVER), max(times, default=0), spans.union([*lost, *state.unread])
        )

    def shared_with(self, other: "Coverage") -> "Coverage":
        gaps = spans.union([*self.gaps, *other.gaps])
        return Coverage(max(self.first, other.first), min(self.last, other.last), gaps)

    @property
    def uncovered(self) -> list[Span]:
        return spans.union([(0, self.first), *self.gaps, (self.last + 1, _FOREVER)])

    def gap_seconds(self, day: date) -> float:
        start, end = Period(day, day).milliseconds
        return sum(max(0, min(end, gap[1]) - max(start, gap[0])) for gap in self.gaps) / 1000

    def encloses(self, day: date) -> bool:
        start, end = Period(day, day).milliseconds
        return self.first < start and self.last >= end
