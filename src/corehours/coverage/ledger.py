"""A ledger is ingest's record of the time that it has read, written once the rows have landed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from corehours.core import spans
from corehours.core.periods import HOUR_MS, midnights_around
from corehours.core.spans import Span
from corehours.coverage import pauses
from corehours.coverage.extent import Extent
from corehours.coverage.pauses import Pauses

ALL_TIME = (0, 2**62)
_SPAN_LISTS = ("covered", "completed_only", "quiet", "held", "held_in_full", "lost")


def is_refuted(silence: Span, read: list[Span]) -> bool:
    """Whether time that was `read` lies inside a supposed silence. Files may overlap by an hour."""
    return bool(spans.within(read, (silence[0] + HOUR_MS, silence[1] - HOUR_MS)))


@dataclass
class Ledger:
    """What is known of the time in one schedd's or one cluster's history."""

    covered: list[Span] = field(default_factory=list)
    """Time of which every record has landed."""
    completed_only: list[Span] = field(default_factory=list)
    """Time that was read from extracts that have no removed job."""
    quiet: list[Span] = field(default_factory=list)
    """Idle time: nothing points to a missing record in it, though one cannot be ruled out."""
    held: list[Span] = field(default_factory=list)
    """The whole time of files that were read only for a period."""
    held_in_full: list[Span] = field(default_factory=list)
    """The part of `held` from files with removed jobs. An extract without any cannot replace it."""
    lost: list[Span] = field(default_factory=list)
    """Time whose records are known to be missing, as when a file was gone before it was read."""
    unconfirmed: list[Span] = field(default_factory=list)
    """A silence between a file's first or last few records and the rest. Their dates may be wrong."""
    cut_at: list[int] = field(default_factory=list)
    """The first or last moment of a file beside which another lay unread."""
    pauses: Pauses = field(default_factory=dict)
    pruned_before: int = 0
    """Records before this time were pruned. What was known of their time bears on later days."""
    looked: int = 0
    """When the input with the newest records was last read to its end."""

    @property
    def accounted(self) -> list[Span]:
        """The time that was read, or was idle."""
        return spans.union([*self.covered, *self.completed_only, *self.quiet])

    @property
    def unread(self) -> list[Span]:
        """The time that a file holds and that a period ingest skipped."""
        in_full = spans.subtract(self.held_in_full, [*self.covered, *self.quiet])
        return spans.union([*spans.subtract(self.held, self.accounted), *in_full])

    @property
    def known(self) -> list[Span]:
        """The time that was read, was idle, or is in a file that could still be read."""
        return spans.union([*self.accounted, *self.held])

    def forget_the_future(self, now: int) -> None:
        """Takes back the idle time that an ingest recorded while its clock was ahead."""
        if self.looked > now + HOUR_MS:
            last = max((end for _, end in (*self.covered, *self.completed_only)), default=now)
            self.quiet, self.looked = spans.within(self.quiet, (0, min(last, now))), 0

    def add(
        self, extent: Extent, period: Span | None, looked: int | None, *, is_rotated: bool = False
    ) -> None:
        """Records that a file has landed, whole or for `period`.

        `looked` is when it was read to its end, or None if it was left unfinished. `is_rotated`
        says that the scheduler has stopped writing to it.
        """
        if not extent.spans:
            return
        self.pauses = pauses.merged(self.pauses, extent.pauses)
        limits = period or ALL_TIME
        landed = spans.within(extent.spans, limits)
        has_every_status = extent.form in ("log", "window") or extent.has_removed_jobs
        if period:
            self.held = spans.union([*self.held, *extent.spans, *extent.idle])
            if has_every_status:
                self.held_in_full = spans.union([*self.held_in_full, *extent.spans])
        else:
            earlier = [each for each in self.unconfirmed if not is_refuted(each, landed)]
            both = (*earlier, *spans.subtract(extent.unconfirmed, landed))
            self.unconfirmed = [*sorted({(start, end) for start, end in both})]
        self.add_quiet(spans.within(extent.idle, limits))
        if extent.form == "per-job":  # The probe may have taken any file between two others.
            self.add_quiet(landed)
        elif has_every_status:
            self.add_covered(landed)
        else:
            self.completed_only = spans.union([*self.completed_only, *landed])
        if extent.form in ("extract", "window") and looked:
            self.add_quiet(spans.within(self._rest_of_days(extent.spans, looked), limits))
        self._shrink_losses(landed, is_rotated=is_rotated and extent.form == "log")
        if looked:
            self.note_look(looked, extent.last)

    def note_look(self, looked: int, newest: int) -> None:
        """Records when an input was read to its end, if no record is later than its `newest`."""
        if all(end <= newest + 1 for _, end in (*self.covered, *self.completed_only)):
            self.looked = max(self.looked, looked)

    def add_covered(self, more: Iterable[Span]) -> None:
        """Records that every record of this time has landed."""
        self.covered = spans.union([*self.covered, *more])
        self.quiet = spans.subtract(self.quiet, self.covered)

    def add_quiet(self, more: Iterable[Span]) -> None:
        """Records this time as idle, except where it is covered."""
        self.quiet = spans.subtract([*self.quiet, *more], self.covered)

    def withdraw(self, stretches: Sequence[Span]) -> None:
        """Makes this time unknown again, because its rows have left the source."""
        for name in ("covered", "completed_only", "quiet"):
            setattr(self, name, spans.subtract(getattr(self, name), stretches))

    def lose(self, stretches: Sequence[Span]) -> None:
        """Records this time as lost: its rows were read once, and are gone."""
        if stretches:
            self.withdraw(stretches)
            self.lost = spans.union([*self.lost, *stretches])

    def _rest_of_days(self, stretches: Iterable[Span], looked: int) -> list[Span]:
        """The ordinary pauses from an extract's ends to midnight, as most are made for whole days."""
        rests = []
        for start, end in stretches:
            midnight_before, midnight_after = midnights_around(start, end)
            rests += [(midnight_before, start), (end, midnight_after)]
        return [r for r in rests if r[1] <= looked and pauses.is_ordinary(self.pauses, *r)]

    def _shrink_losses(self, landed: list[Span], *, is_rotated: bool) -> None:
        """Shrinks each loss that a new file reaches into, and ends it if only usual pauses are left."""
        stretches = [(start, end) for start, end in landed if end - start > 1]
        still_lost: list[Span] = []
        for start, end in self.lost:
            # The log that went missing may turn out to end where reading stopped. A copy need not.
            must_reach = start - 1 if is_rotated else start
            if spans.within(stretches, (must_reach, end)):
                rest = spans.subtract([(start, end)], self.accounted)
                still_lost += [each for each in rest if not pauses.is_usual(self.pauses, *each)]
            else:
                still_lost.append((start, end))
        self.lost = spans.union(still_lost)

    @classmethod
    def joined(cls, ledgers: Iterable[Ledger]) -> Ledger:
        """One ledger with all that these ledgers know."""
        whole = cls()
        for ledger in ledgers:
            for name in _SPAN_LISTS:
                setattr(whole, name, spans.union([*getattr(whole, name), *getattr(ledger, name)]))
            whole.pruned_before = max(whole.pruned_before, ledger.pruned_before)
            whole.cut_at += ledger.cut_at
            whole.unconfirmed += ledger.unconfirmed
            whole.pauses = pauses.merged(whole.pauses, ledger.pauses)
            whole.looked = max(whole.looked, ledger.looked)
        return whole
