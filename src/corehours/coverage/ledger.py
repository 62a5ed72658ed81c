"""What ingest writes down of the time that it has read, once the rows have landed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from corehours.core import spans
from corehours.core.periods import DAY_MS, HOUR_MS
from corehours.core.spans import Span
from corehours.coverage import pauses
from corehours.coverage.extent import Extent
from corehours.coverage.pauses import Pauses

ALL_TIME = (0, 2**62)
_SPAN_LISTS = ("covered", "completed_only", "quiet", "held", "held_in_full", "lost")


def is_refuted(silence: Span, read: list[Span]) -> bool:
    """Whether records were written during it, allowing for files that overlap a little."""
    return bool(spans.within(read, (silence[0] + HOUR_MS, silence[1] - HOUR_MS)))


@dataclass
class Ledger:
    """One schedd's or one cluster's."""

    covered: list[Span] = field(default_factory=list)
    """Every record of this time has landed."""
    completed_only: list[Span] = field(default_factory=list)
    """The same, from extracts that have no removed job."""
    quiet: list[Span] = field(default_factory=list)
    """Nothing points to a missing record here, though one cannot be ruled out."""
    held: list[Span] = field(default_factory=list)
    """The whole time of files that were read only for a period."""
    held_in_full: list[Span] = field(default_factory=list)
    """The same for those with removed jobs, which an extract without any cannot stand in for."""
    lost: list[Span] = field(default_factory=list)
    """The file that was being read was gone, and later history had appeared."""
    unconfirmed: list[Span] = field(default_factory=list)
    """A silence between a file's first or last few records and the rest. Their dates may be wrong."""
    cut_at: list[int] = field(default_factory=list)
    """The first or last moment of a file beside which another lay unread."""
    pauses: Pauses = field(default_factory=dict)
    pruned_before: int = 0
    """Earlier records are gone. What was known of their time still bears on later days."""
    looked: int = 0
    """When the input with the newest records was last read to its end."""

    @property
    def accounted(self) -> list[Span]:
        return spans.union([*self.covered, *self.completed_only, *self.quiet])

    @property
    def unread(self) -> list[Span]:
        in_full = spans.subtract(self.held_in_full, [*self.covered, *self.quiet])
        return spans.union([*spans.subtract(self.held, self.accounted), *in_full])

    @property
    def known(self) -> list[Span]:
        return spans.union([*self.accounted, *self.held])

    def forget_the_future(self, now: int) -> None:
        """Takes back the idle time that a run recorded while its clock was ahead."""
        if self.looked > now + HOUR_MS:
            last = max((end for _, end in (*self.covered, *self.completed_only)), default=now)
            self.quiet, self.looked = spans.within(self.quiet, (0, min(last, now))), 0

    def add(
        self, extent: Extent, period: Span | None, looked: int | None, *, is_rotated: bool = False
    ) -> None:
        """A file has landed, whole or for `period`. `looked` is None if it was left unfinished."""
        if not extent.spans:
            return
        self.pauses = pauses.merged(self.pauses, extent.pauses)
        limits = period or ALL_TIME
        landed = spans.within(extent.spans, limits)
        if period:
            self.held = spans.union([*self.held, *extent.spans, *extent.idle])
            if extent.form == "log" or extent.has_removed_jobs:
                self.held_in_full = spans.union([*self.held_in_full, *extent.spans])
        else:
            earlier = [each for each in self.unconfirmed if not is_refuted(each, landed)]
            both = (*earlier, *spans.subtract(extent.unconfirmed, landed))
            self.unconfirmed = [*sorted({(start, end) for start, end in both})]
        self.add_quiet(spans.within(extent.idle, limits))
        if extent.form == "per-job":  # The probe may have taken any file between two others.
            self.add_quiet(landed)
        elif extent.form == "log" or extent.has_removed_jobs:
            self.add_covered(landed)
        else:
            self.completed_only = spans.union([*self.completed_only, *landed])
        if extent.form == "extract" and looked:
            self.add_quiet(spans.within(self._rest_of_days(extent.spans, looked), limits))
        self._turned_up(landed, is_rotated=is_rotated and extent.form == "log")
        records = [*self.covered, *self.completed_only]
        if looked and all(end <= extent.last + 1 for _, end in records):
            self.looked = max(self.looked, looked)

    def add_covered(self, more: Iterable[Span]) -> None:
        self.covered = spans.union([*self.covered, *more])
        self.quiet = spans.subtract(self.quiet, self.covered)

    def add_quiet(self, more: Iterable[Span]) -> None:
        self.quiet = spans.subtract([*self.quiet, *more], self.covered)

    def withdraw(self, stretches: Sequence[Span]) -> None:
        """The rows of this time have left the source."""
        for name in ("covered", "completed_only", "quiet"):
            setattr(self, name, spans.subtract(getattr(self, name), stretches))

    def lose(self, stretches: Sequence[Span]) -> None:
        """Rows of this time were read once, and are gone."""
        if stretches:
            self.withdraw(stretches)
            self.lost = spans.union([*self.lost, *stretches])

    def _rest_of_days(self, stretches: Iterable[Span], looked: int) -> list[Span]:
        """An extract is usually made for whole days, so it runs on to a midnight that is near."""
        rests = []
        for start, end in stretches:
            rests.append((start - start % DAY_MS, start))
            rests.append((end, end + -end % DAY_MS))
        return [r for r in rests if r[1] <= looked and pauses.is_ordinary(self.pauses, *r)]

    def _turned_up(self, landed: list[Span], *, is_rotated: bool) -> None:
        """A loss ends when files from its time leave no more of it than a pause would."""
        stretches = [(start, end) for start, end in landed if end - start > 1]
        still_lost: list[Span] = []
        for start, end in self.lost:
            # The log that went missing may turn out to end where reading stopped. A copy need not.
            if spans.within(stretches, (start - is_rotated, end)):
                rest = spans.subtract([(start, end)], self.accounted)
                still_lost += [each for each in rest if not pauses.is_usual(self.pauses, *each)]
            else:
                still_lost.append((start, end))
        self.lost = spans.union(still_lost)

    @classmethod
    def joined(cls, ledgers: Iterable[Ledger]) -> Ledger:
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
