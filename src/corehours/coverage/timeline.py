"""Works out a file's extent from its records, in the order in which they were written.

Some records are dated long before they were written, or by a wrong clock. So a file's ends are
taken from a few records in a row, and one or two that stand far apart from these are left out.
"""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from statistics import median_high

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours import periods, spans, tables
from corehours.coverage import pauses
from corehours.coverage.extent import Extent
from corehours.coverage.pauses import Pauses
from corehours.periods import DAY_MS, HOUR_MS
from corehours.spans import Span
from corehours.tables import Floats, Ints, Mask

YEAR_2000_MS = 946_684_800_000
_END_RECORDS = 5
_LONE_RECORDS = _END_RECORDS // 2
_MOST_TIMES_HELD = 2_000_000


def is_plausible(times: Floats) -> Mask:
    """Neither unknown, nor counted from 1970 by mistake, nor in the future."""
    return (times >= YEAR_2000_MS) & (times <= periods.now_ms() + HOUR_MS)


class Timeline:
    def __init__(self, before: Extent, source_pauses: Pauses) -> None:
        """`before` is what earlier runs saw of the file; `source_pauses` is for a short file."""
        self._extent, self._source_pauses = deepcopy(before), source_pauses
        self._resume()

    def _resume(self) -> None:
        extent = self._extent
        self._is_resumed, self._rises, self._falls = bool(extent.opening), 0, 0
        self._resumed_at = extent.reached
        self._times: list[Ints] = [np.array([*extent.closing, extent.reached], np.int64)]

    def add(
        self, jobs: pa.Table, written: Floats | None = None, file_starts: Sequence[int] = ()
    ) -> None:
        """The next records. The last two arguments are as a reader gives them."""
        if not jobs.num_rows:
            return
        self._note_contents(jobs)
        left = tables.floats(jobs["left_queue_time"])
        written = left if written is None else written
        cuts = np.searchsorted(jobs["file_offset"].to_numpy(), file_starts)
        for number, rows in enumerate(map(slice, [0, *cuts], [*cuts, None])):
            if number:
                self._start_another_file()
            self._add_times(written[rows], left[rows])

    def _note_contents(self, jobs: pa.Table) -> None:
        extent, ids = self._extent, jobs["gracc_id"].drop_null()
        if extent.form == "extract" and not extent.has_removed_jobs:
            extent.has_removed_jobs = (
                "removed" in pc.unique(jobs["status"].cast(pa.string())).tolist()
            )
        if len(ids) and extent.schedd is None:
            name, is_htcondor, _ = ids[0].as_py().partition("#")
            extent.schedd = name.removeprefix("condor.") if is_htcondor else ""
        may_be_mixed = extent.schedd and extent.form != "log" and len(ids)
        if may_be_mixed and not pc.all(pc.starts_with(ids, f"condor.{extent.schedd}#")).as_py():
            extent.schedd = ""

    def _start_another_file(self) -> None:
        self.finish()
        self._forget_ends()
        self._extent.has_sure_times = False

    def _forget_ends(self) -> None:
        self._extent.opening, self._extent.closing, self._extent.reached = [], [], 0
        self._resume()

    def _add_times(self, written: Floats, left: Floats) -> None:
        extent, sure = self._extent, written[is_plausible(written)]
        if len(sure) and not extent.has_sure_times:
            extent.has_sure_times = True
            if extent.form == "log":
                self._forget_ends()
        times = (sure if extent.has_sure_times else left[is_plausible(left)]).astype(np.int64)
        if not len(times):
            return
        extent.opening += times[: _END_RECORDS - len(extent.opening)].tolist()
        in_a_row = np.concatenate([np.array(extent.closing[-2:], np.int64), times])
        lowest_of_three = np.minimum(np.minimum(in_a_row[2:], in_a_row[1:-1]), in_a_row[:-2])
        extent.reached = int(lowest_of_three.max(initial=extent.reached))
        extent.closing = [*extent.closing, *times[-_END_RECORDS:].tolist()][-_END_RECORDS:]
        steps = np.diff(times)
        self._rises += int(np.count_nonzero(steps > 0))
        self._falls += int(np.count_nonzero(steps < 0))
        self._times.append(_thinned(times))
        if sum(map(len, self._times[1:])) > _MOST_TIMES_HELD:
            self._times = [_thinned(np.concatenate(self._times))]

    def finish(self) -> Extent:
        """The extent with all that has been added."""
        extent = self._extent
        if extent.opening:
            times = _thinned(np.concatenate(self._times))
            times = times[times >= max(self._resumed_at, 1)]
            ends = self._ends_as_written()
            found = [self._from_first_to_last(times, *ends)] if ends else self._runs(times)
            extent.spans = spans.union([*extent.spans, *found])
        return deepcopy(extent)

    def _ends_as_written(self) -> tuple[list[int], list[int]] | None:
        """The records that were written first and last; None if their order says nothing."""
        extent = self._extent
        is_newest_first = self._falls > max(3 * self._rises, _END_RECORDS * (extent.form == "log"))
        if is_newest_first and not self._is_resumed:
            oldest, newest = extent.closing[::-1], extent.opening[::-1]
        else:
            oldest, newest = extent.opening, extent.closing
        if extent.form == "log":
            return oldest, newest
        is_sorted = is_newest_first or self._rises >= 3 * self._falls
        is_one_query = max(newest) >= extent.reached - HOUR_MS
        return (oldest, newest) if extent.form == "extract" and is_sorted and is_one_query else None

    def _from_first_to_last(self, times: Ints, oldest: list[int], newest: list[int]) -> Span:
        first = median_high(oldest)
        last = max(self._extent.reached, first)
        known = self._with_pauses_of(times[(times >= first) & (times <= last)])
        first = _walk(first, reversed(oldest[:_LONE_RECORDS]), -1, known)
        last = _walk(last, sorted(newest), 1, known)
        self._with_pauses_of(times[(times >= first) & (times <= last)])
        return first, last + 1

    def _runs(self, times: Ints) -> list[Span]:
        """Records in no order vouch only for the ordinary pauses between them."""
        is_many = len(times) > 2 * _END_RECORDS
        known = self._with_pauses_of(times[_LONE_RECORDS:-_LONE_RECORDS] if is_many else times)
        breaks = np.diff(times) > pauses.longest_ordinary(known, int(times[len(times) // 2]))
        starts, ends = times[np.append(True, breaks)], times[np.append(breaks, True)] + 1
        return list(zip(starts.tolist(), ends.tolist(), strict=True))

    def _with_pauses_of(self, times: Ints) -> Pauses:
        """Notes the pauses between these sorted times, and returns all that are known."""
        lengths = np.diff(times)
        days, lengths = times[1:][lengths > 0] // DAY_MS, lengths[lengths > 0]
        if len(days):
            firsts = np.flatnonzero(np.append(True, np.diff(days) > 0))
            longest = np.maximum.reduceat(lengths, firsts).tolist()
            found = dict(zip(map(str, days[firsts].tolist()), longest, strict=True))
            self._extent.pauses = pauses.merged(self._extent.pauses, found)
        return pauses.merged(self._source_pauses, self._extent.pauses)


def _thinned(times: Ints) -> Ints:
    """In order, and just the first and last of each minute, which keeps every pause that counts."""
    times = np.sort(times, kind="stable")
    changes = np.diff(times // pauses.SHORTEST_MS) > 0
    kept: Ints = times[np.append(True, changes) | np.append(changes, True)]
    return kept


def _walk(end: int, further: Iterable[int], direction: int, known: Pauses) -> int:
    """Moves one end of a file outwards, over each record that is near enough to be believed."""
    usual = pauses.usual(known, end)
    # A source that usually pauses for days is believed when it does so again.
    farthest = max(pauses.longest_ordinary(known, end), 2 * usual) if usual else np.inf
    for time in further:
        if 0 < (time - end) * direction <= farthest:
            end = time
    return end
