"""Works out the extent of a dump of the jobs that were in the system during a window of time.

The dump does not say what its window was. That began no later than the first end in it, and lasted
at least to the last submission, so every job that ended between those two is there. Later ends are
only those of the jobs that were already submitted, and prove nothing.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pyarrow as pa

from corehours.core import spans, tables
from corehours.core.periods import DAY_MS, HOUR_MS
from corehours.core.spans import Span
from corehours.core.tables import Floats, Ints
from corehours.coverage import runs
from corehours.coverage.extent import Extent
from corehours.coverage.pauses import Pauses
from corehours.coverage.timeline import Timeline, is_plausible, minute_ends

_IN_A_ROW = 3
_NEARLY_A_DAY_MS = 20 * HOUR_MS


@dataclass
class _Dump:
    """One dump's times. A file may be several dumps, joined."""

    ends: list[Ints] = field(default_factory=list)
    submissions: list[Ints] = field(default_factory=list)
    first_ends: dict[int, int] = field(default_factory=dict)
    """For each hour since 1970, when the first of the jobs that were submitted in it ended."""
    quickest: float = np.inf
    """The shortest time from a submission to the end of its run."""
    has_submissions: bool = True
    """If not, starts stand in for them, and may be later than the window."""


class WindowTimeline(Timeline):
    """Builds such a dump's extent from its records, a batch at a time."""

    def __init__(self, before: Extent, source_pauses: Pauses) -> None:
        super().__init__(before, source_pauses)
        self._dumps = [_Dump()]

    def add(
        self, jobs: pa.Table, written: Floats | None = None, file_starts: Sequence[int] = ()
    ) -> None:
        given, start, end = (tables.floats(jobs[f"{n}_time"]) for n in ("submit", "start", "end"))
        submit = np.fmin(tables.first_known(given, start), end)
        is_dated = is_plausible(end) & is_plausible(submit)
        headers = np.searchsorted(jobs["file_offset"].to_numpy(), file_starts)
        cuts = sorted({*headers.tolist(), *_fresh_starts(submit).tolist()})
        for number, (first, stop) in enumerate(pairwise([0, *cuts, jobs.num_rows])):
            if number:
                self._dumps.append(_Dump())
            if len(rows := first + np.flatnonzero(is_dated[first:stop])):
                dump, ran = self._dumps[-1], rows[start[rows] < end[rows]]
                dump.ends.append(minute_ends(end[rows].astype(np.int64)))
                dump.submissions.append(minute_ends(submit[rows].astype(np.int64)))
                dump.quickest = np.min(end[ran] - submit[ran], initial=dump.quickest)
                _note_first_ends(dump, submit[rows], end[rows])
                dump.has_submissions &= not np.isnan(given[rows]).all()

    def finish(self) -> Extent:
        for dump in self._dumps:
            if dump.ends:
                self._enter(dump)
        return deepcopy(self._extent)

    def _enter(self, dump: _Dump) -> None:
        extent = self._extent
        ends, submissions = (minute_ends(np.concatenate(t)) for t in (dump.ends, dump.submissions))
        last_sure = max(int(submissions[-1]), int(ends[0]))
        last = min(int(ends[-1]), last_sure + _quiet_after(dump, submissions, int(ends[0])))
        inside = np.unique(np.append(ends[ends <= last], last_sure))
        extent.closing = [int(inside[-1])]
        found = runs.of(inside, self._longest_pause(inside))
        if self._source_pauses or any(run.records > runs.most_apart(found) for run in found):
            found = runs.without_strays(found)
        first = found[0].first
        last = last if found[-1].last == inside[-1] else found[-1].last
        sure = (first, max(last_sure if dump.has_submissions else 0, first) + 1)
        covered = spans.within([(run.first, run.last + 1) for run in found], sure)
        extent.spans = spans.union(
            [*extent.spans, *spans.subtract(covered, _unproven(dump, first))]
        )
        extent.idle = spans.subtract([*extent.idle, (first, last + 1)], extent.spans)


def _note_first_ends(dump: _Dump, submit: Floats, end: Floats) -> None:
    order = np.argsort(end, kind="stable")
    hours, firsts = np.unique(submit[order] // HOUR_MS, return_index=True)
    for hour, ended in zip(hours.astype(int).tolist(), end[order][firsts].tolist(), strict=True):
        dump.first_ends[hour] = min(int(ended), dump.first_ends.get(hour, int(ended)))


def _unproven(dump: _Dump, first: int) -> list[Span]:
    """Days in which no job was both submitted and ended.

    If daily dumps were joined and one was left out, its neighbours still have the long jobs.
    """
    hours = sorted(dump.first_ends)
    next_ends = np.minimum.accumulate([dump.first_ends[hour] for hour in hours[:0:-1]])[::-1]
    stretches = zip((hour * HOUR_MS for hour in hours), next_ends.tolist(), strict=False)
    longest = _NEARLY_A_DAY_MS + np.nan_to_num(dump.quickest, posinf=0)
    later = ((max(start, first + 1), end) for start, end in stretches)
    return [(start, end) for start, end in later if end - start > longest]


def _quiet_after(dump: _Dump, submissions: Ints, first_end: int) -> int:
    """For how long after the last submission nothing points to a missing job.

    The next one would be submitted within about the usual pause, and take some time to end.
    """
    pauses = np.diff(submissions)[submissions[1:] >= first_end]
    quickest = 0 if np.isinf(dump.quickest) else dump.quickest
    return int(min(quickest + 2 * (pauses.max() if len(pauses) else DAY_MS), DAY_MS - 1))


def _fresh_starts(submit: Floats) -> Ints:
    """The rows at which another dump begins without a header: a dump is in the order of submission."""
    if len(submit) < 2 * _IN_A_ROW or np.mean(np.diff(submit) < 0) > 0.1:
        return np.zeros(0, np.int64)
    falls = np.flatnonzero(np.diff(submit) < -HOUR_MS) + 1
    falls = falls[(falls >= _IN_A_ROW) & (falls <= len(submit) - _IN_A_ROW)]
    around = submit[falls[:, None] + np.arange(-_IN_A_ROW, _IN_A_ROW)]
    return falls[around[:, _IN_A_ROW:].max(axis=1) < around[:, :_IN_A_ROW].min(axis=1)]


def timeline_for(before: Extent, source_pauses: Pauses) -> Timeline:
    """The timeline that goes on from this extent, by the rules of its form."""
    return (WindowTimeline if before.form == "window" else Timeline)(before, source_pauses)
