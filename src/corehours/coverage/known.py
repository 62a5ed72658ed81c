"""Reads a source's ledgers: which time is unknown, and which of that keeps a day from being ok."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from corehours import spans
from corehours.coverage import pauses
from corehours.coverage.ledger import ALL_TIME, Ledger
from corehours.periods import DAY_MS, Period
from corehours.spans import Span


@dataclass(frozen=True)
class Coverage:
    unknown: list[Span]
    """All time of which a record may be missing, however short."""
    gaps: list[Span]
    """Known losses, and unknown time inside the history that is too long for a pause."""
    unread: list[Span]
    """Time that a file holds, of which only other periods were ingested."""
    outside: list[Span]
    """Before and after the history. Up to a midnight, an ordinary pause is part of it."""
    completed_only: list[Span]
    """Time that is known only from extracts that have no removed job."""

    @classmethod
    def of(cls, ledgers: Mapping[str, Ledger]) -> "Coverage":
        """`ledgers` are by schedd, so that one schedd's history never hides a gap in another's."""
        whole, mixed = Ledger.joined(ledgers.values()), ledgers.get("", Ledger())
        each = [Ledger.joined([mixed, own]) for schedd, own in ledgers.items() if schedd]
        views = [whole, *each] if len(each) > 1 else [whole]
        unknown = spans.subtract([ALL_TIME], [*whole.covered, *whole.completed_only])
        for view in views[1:]:
            unknown += _between([*view.covered, *view.completed_only])
        return cls(
            unknown=spans.union([*unknown, *whole.lost]),
            gaps=spans.union(gap for view in views for gap in _gaps(view)),
            unread=spans.union(s for v in views for s in spans.subtract(v.held, v.accounted)),
            outside=_outside(whole),
            completed_only=spans.subtract(whole.completed_only, whole.covered),
        )

    def shared_with(self, other: "Coverage") -> "Coverage":
        """Where two histories are both needed."""
        both = {name: spans.union([*own, *vars(other)[name]]) for name, own in vars(self).items()}
        return Coverage(**both)

    @property
    def start(self) -> int | None:
        """When the history begins; None if there is none."""
        return self.outside[0][1] if len(self.outside) > 1 else None

    def gap_seconds(self, day: date) -> float:
        return _seconds_on(day, [*self.gaps, *self.unread])

    def outside_seconds(self, day: date) -> float:
        return _seconds_on(day, self.outside)


def _seconds_on(day: date, stretches: list[Span]) -> float:
    return spans.length(spans.within(stretches, Period(day, day).milliseconds)) / 1000


def _between(stretches: list[Span]) -> list[Span]:
    joined = spans.union(stretches)
    return spans.subtract([(joined[0][0], joined[-1][1])], joined) if joined else []


def _gaps(ledger: Ledger) -> list[Span]:
    known = [*ledger.accounted, *ledger.held]
    long = [hole for hole in _between(known) if not pauses.is_ordinary(ledger.pauses, *hole)]
    return [*long, *ledger.lost]


def _outside(ledger: Ledger) -> list[Span]:
    known = spans.union([*ledger.accounted, *ledger.held])
    if not known:
        return [ALL_TIME]
    first, last = known[0][0], known[-1][1]
    midnight_before, midnight_after = first - first % DAY_MS, last + -last % DAY_MS
    if pauses.is_ordinary(ledger.pauses, midnight_before, first):
        first = midnight_before
    # A day that was not over at the last ingest may have gained records since.
    if midnight_after <= ledger.looked and pauses.is_ordinary(ledger.pauses, last, midnight_after):
        last = midnight_after
    return spans.subtract([ALL_TIME], [(first, last)])
