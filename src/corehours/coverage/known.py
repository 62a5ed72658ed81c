"""Reads a source's ledgers: which time is unknown, and which of that keeps a day from being ok."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from corehours.core import spans
from corehours.core.periods import DAY_MS, HOUR_MS, Period, midnights_around
from corehours.core.spans import Span
from corehours.coverage import pauses
from corehours.coverage.ledger import ALL_TIME, Ledger, is_refuted

_RETIRED_AFTER_MS = 30 * DAY_MS
"""One of several schedds that is not read for this long is taken to have been switched off."""


@dataclass(frozen=True)
class Coverage:
    """The time for which a source's history is not fully known, by the reason why."""

    unknown: list[Span]
    """All time of which a record may be missing, however short."""
    gaps: list[Span]
    """Known losses, and unknown time inside the history that is too long for a pause."""
    unread: list[Span]
    """Time that a file holds, of which only other periods were ingested."""
    outside: list[Span]
    """Time before and after the history. An ordinary pause up to a midnight counts as inside."""
    completed_only: list[Span]
    """Time that is known only from extracts that have no removed job."""

    @classmethod
    def of(cls, ledgers: Mapping[str, Ledger]) -> Coverage:
        """Works out a source's coverage from its ledgers.

        They are by schedd, so that one schedd's history never stands in for another's.
        """
        coverage = cls._of_one(Ledger.joined(ledgers.values()))
        named = [ledger for schedd, ledger in ledgers.items() if schedd and ledger.known]
        if len(named) > 1:
            mixed = ledgers.get("", Ledger())
            for ledger in named:
                own = Ledger.joined([mixed, ledger])
                needed = cls._of_one_schedd(own, has_peers=_ran_beside(ledger, named))
                coverage = coverage.shared_with(needed)
        return coverage._since(max((each.pruned_before for each in ledgers.values()), default=0))

    @classmethod
    def _of_one_schedd(cls, ledger: Ledger, *, has_peers: bool) -> Coverage:
        """The coverage of one of several schedds, for the time in which its history is needed.

        One that ran beside others is needed until it counts as retired. One that did not may have
        been renamed, so it is needed only from its first record to its last.
        """
        first, last = ledger.known[0][0], ledger.known[-1][1]
        # An unread file before its first or after its last shows that it ran then too.
        if first in ledger.cut_at:
            first = ALL_TIME[0]
        if last in ledger.cut_at:
            last = ALL_TIME[1]
        alone = cls._of_one(ledger)
        if not has_peers:
            return alone._within((first, last))
        retired = max(last, ledger.looked) + _RETIRED_AFTER_MS
        return replace(alone._within((first, retired)), unknown=alone.unknown)

    @classmethod
    def between(cls, times: Sequence[int]) -> Coverage:
        """The coverage of a history that is complete from the first of these times to the last."""
        outside = spans.subtract([ALL_TIME], [(times[0], times[-1] + 1)] if times else [])
        return cls(unknown=outside, gaps=[], unread=[], outside=outside, completed_only=[])

    def _since(self, start: int) -> Coverage:
        """This coverage with all time before `start` outside the history, as after pruning."""
        if not start:
            return self
        kept, before = self._within((start, ALL_TIME[1])), [(0, start)]
        unknown = spans.union([*before, *kept.unknown])
        outside = spans.union([*before, *kept.outside])
        return replace(kept, unknown=unknown, outside=outside)

    @classmethod
    def _of_one(cls, ledger: Ledger) -> Coverage:
        """The coverage that one ledger gives, taken alone."""
        known = spans.union([*ledger.known, *_confirmed(ledger)])
        holes = spans.subtract([(known[0][0], known[-1][1])], known) if known else []
        # Files that are rotated at night have no night inside them, so the steps count as pauses.
        steps = (hole for hole in spans.subtract(holes, ledger.lost) if hole[1] - hole[0] < DAY_MS)
        step_pauses = ({str(end // DAY_MS): end - start} for start, end in steps)
        usual = pauses.merged(ledger.pauses, *step_pauses)
        too_long = [hole for hole in holes if not pauses.is_ordinary(usual, *hole)]
        read = spans.subtract([*ledger.covered, *ledger.completed_only], ledger.lost)
        return cls(
            unknown=spans.subtract([ALL_TIME], read),
            gaps=spans.union([*too_long, *ledger.lost]),
            unread=ledger.unread,
            outside=_outside(known, usual, ledger),
            completed_only=spans.subtract(ledger.completed_only, ledger.covered),
        )

    def _within(self, limits: Span) -> Coverage:
        return Coverage(**{name: spans.within(own, limits) for name, own in vars(self).items()})

    def shared_with(self, other: Coverage) -> Coverage:
        """The coverage where two histories are both needed: time that either lacks is lacking."""
        both = {name: spans.union([*own, *vars(other)[name]]) for name, own in vars(self).items()}
        return Coverage(**both)

    @property
    def start(self) -> int | None:
        """When the history begins; None if there is none."""
        return self.outside[0][1] if len(self.outside) > 1 else None

    @property
    def more_than_pauses(self) -> list[Span]:
        """The unknown time that is no ordinary pause, so any number of records may be missing."""
        last_held = max((until for _, until in self.unread), default=0)
        since_the_last_record = spans.subtract(self.unknown[-1:], [(0, last_held)])
        return spans.union([*self.gaps, *self.outside, *since_the_last_record])

    def lacks_removed_jobs(self, day: date) -> bool:
        """Whether some of the day is known only from extracts that have no removed job."""
        return _seconds_on(day, self.completed_only) > 0

    def reaches(self, day: date) -> bool:
        """Whether the whole day lies inside the history, and some of it has been read."""
        return not self.outside_seconds(day) and self.gap_seconds(day) < DAY_MS / 1000

    def has_gap(self, day: date) -> bool:
        """Whether the day touches a gap. Time that a period ingest skipped is not one."""
        return _seconds_on(day, self.gaps) > 0

    def gap_seconds(self, day: date) -> float:
        """How many seconds of the day are in gaps, or were skipped by a period ingest."""
        return _seconds_on(day, [*self.gaps, *self.unread])

    def outside_seconds(self, day: date) -> float:
        """How many seconds of the day lie before or after the history."""
        return _seconds_on(day, self.outside)


def _seconds_on(day: date, stretches: list[Span]) -> float:
    return spans.length(spans.within(stretches, Period(day, day).milliseconds)) / 1000


def _ran_beside(ledger: Ledger, all_of_them: Sequence[Ledger]) -> bool:
    """Whether another schedd has over an hour of history between this one's first time and last."""
    life = ledger.known[0][0], ledger.known[-1][1]
    others = (other.known for other in all_of_them if other is not ledger)
    return any(spans.length(spans.within(known, life)) > HOUR_MS for known in others)


def _confirmed(ledger: Ledger) -> list[Span]:
    """The unconfirmed spans that are borne out, since known time meets them at both ends."""
    neighbours = [*ledger.covered, *ledger.unconfirmed]

    def meet(end: int, start: int) -> bool:
        return end - HOUR_MS <= start and pauses.is_ordinary(ledger.pauses, end, start)

    return [
        (start, end)
        for start, end in ledger.unconfirmed
        if not is_refuted((start, end), ledger.covered)
        and any(meet(e, start) for s, e in neighbours if s < start)
        and any(meet(end, s) for s, e in neighbours if e > end)
    ]


def _outside(known: list[Span], usual: pauses.Pauses, ledger: Ledger) -> list[Span]:
    """The time before and after what is known, less an ordinary pause up to either midnight."""
    if not known:
        return [ALL_TIME]
    first, last = known[0][0], known[-1][1]
    midnight_before, midnight_after = midnights_around(first, last)
    if first not in ledger.cut_at and pauses.is_ordinary(usual, midnight_before, first):
        first = midnight_before
    # A day that was not over at the last ingest may have gained records since.
    is_over = midnight_after <= ledger.looked and last not in ledger.cut_at
    if is_over and pauses.is_ordinary(usual, last, midnight_after):
        last = midnight_after
    return spans.subtract([ALL_TIME], [(first, last)])
