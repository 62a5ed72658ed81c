"""Works out a file's extent from its records, in the order in which they were written.

Some records are dated long before they were written, or by a wrong clock. So a file's ends are
taken from several records in a row, and a few that stand far apart from the rest are left out.
"""

from collections.abc import Sequence
from copy import deepcopy
from itertools import pairwise
from statistics import median_high, mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core import periods, spans, tables
from corehours.core.periods import DAY_MS, HOUR_MS
from corehours.core.tables import Floats, Ints, Mask
from corehours.coverage import pauses, runs
from corehours.coverage.extent import Extent
from corehours.coverage.pauses import Pauses
from corehours.coverage.runs import Run
from corehours.schedulers import registry

YEAR_2000_MS = 946_684_800_000
_END_RECORDS = 5
_MOST_TIMES_HELD = 2_000_000


def is_plausible(times: Floats) -> Mask:
    """Picks the times that are not unknown, counted from 1970 by mistake, or in the future."""
    return (times >= YEAR_2000_MS) & (times <= periods.now_ms() + HOUR_MS)


class Timeline:
    """Builds one file's extent from its records, a batch at a time."""

    def __init__(self, before: Extent, source_pauses: Pauses) -> None:
        """Starts from `before`, the extent that earlier ingests found for the file.

        `source_pauses` help to judge a file that is too short to show its own usual pause.
        """
        self._extent, self._source_pauses = deepcopy(before), source_pauses
        if before.form == "extract":  # What it has gained may be older, or another query's.
            self._forget_ends()
        self._resume()

    def _forget_ends(self) -> None:
        extent = self._extent
        extent.opening, extent.closing, extent.runs = [], [], []
        extent.reached = extent.sure_from = 0

    def _resume(self) -> None:
        extent = self._extent
        self._rises = self._falls = 0
        self._counted_to = extent.reached if extent.runs else 0
        self._times: list[Ints] = [np.array(extent.closing, np.int64)]

    def add(
        self, jobs: pa.Table, written: Floats | None = None, file_starts: Sequence[int] = ()
    ) -> None:
        """Takes the file's next records. `written` and `file_starts` are as in `Parsed`."""
        if not jobs.num_rows:
            return
        self._note_contents(jobs)
        left = tables.floats(jobs["left_queue_time"])
        if self._extent.form == "extract":
            # A query may have gone by either time, so a job whose two differ shows nothing.
            stayed = left - tables.floats(jobs["end_time"]) > HOUR_MS
            if not stayed.all():
                left = np.where(stayed, np.nan, left)
                written = None if written is None else np.where(stayed, np.nan, written)
        written = left if written is None else written
        cuts = np.searchsorted(jobs["file_offset"].to_numpy(), file_starts)
        for number, (start, stop) in enumerate(pairwise([0, *cuts, jobs.num_rows])):
            if number:  # Another file starts here, inside a concatenation.
                self._settle()
                self._forget_ends()
                self._resume()
            self._add_times(self._as_written(written[start:stop], left[start:stop]))

    def _note_contents(self, jobs: pa.Table) -> None:
        """Notes which schedd the jobs are from, and whether an extract has removed jobs."""
        extent, ids = self._extent, jobs["gracc_id"].drop_null()
        if extent.form == "extract" and not extent.has_removed_jobs:
            # One that was removed after it completed has a CompletionDate, and is in any extract.
            left_at_once = pc.equal(jobs["end_time"], jobs["left_queue_time"])
            statuses = pc.unique(jobs["status"].filter(left_at_once).cast(pa.string()))
            extent.has_removed_jobs = "removed" in statuses.to_pylist()
        if not len(ids):
            return
        if extent.schedd is None:
            # After a schedd is renamed, jobs that were queued still have its old name.
            sample = ids.take(np.linspace(0, len(ids) - 1, 9, dtype=int)).to_pylist()
            extent.schedd = mode(map(_schedd_in, sample))
        if extent.schedd and extent.form != "log":  # It may hold several schedds' jobs.
            scheduler = registry.of_id(ids[0].as_py())
            origin = scheduler and scheduler.ids.origin(extent.schedd)
            if not (origin and pc.all(pc.starts_with(ids, origin)).as_py()):
                extent.schedd = ""

    def _as_written(self, written: Floats, left: Floats) -> Ints:
        """When each record was written, leaving out implausible times.

        A job that may have stayed in the queue was written no earlier than the one before it.
        """
        extent, is_sure = self._extent, is_plausible(written)
        if extent.form == "log" and not is_sure.all():
            last = extent.closing[-1] if extent.sure_from else np.nan
            numbers = np.maximum.accumulate(np.where(is_sure, np.arange(1, len(left) + 1), 0))
            last_sure = np.append(last, written)[numbers]
            left = np.where(is_plausible(left), np.fmax(left, last_sure), left)
        if is_sure.any() and not extent.sure_from:
            extent.sure_from = int(written[is_sure.argmax()])
        times = tables.first_known(written, left)
        return times[is_plausible(times)].astype(np.int64)

    def _add_times(self, times: Ints) -> None:
        extent = self._extent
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
        self._times.append(minute_ends(times))
        if sum(map(len, self._times[1:])) > _MOST_TIMES_HELD:
            self._times = [minute_ends(np.concatenate(self._times))]

    def finish(self) -> Extent:
        """Returns the extent of all that has been added. More may be added after that."""
        self._settle()
        if self._extent.form == "log":
            self._resume()
        return deepcopy(self._extent)

    def _settle(self) -> None:
        """Turns the times that have been added into spans of the extent."""
        if not self._extent.opening:
            return
        times = minute_ends(np.concatenate(self._times))
        if ends := self._ends_as_written():
            self._from_first_to_last(times, *ends)
        else:  # Records in no order vouch only for the ordinary pauses between them.
            self._cover(runs.of(times, self._longest_pause(times)), bridged_from=np.inf)

    def _ends_as_written(self) -> tuple[list[int], list[int]] | None:
        """The times of the oldest few and the newest few records; None if their order says nothing."""
        extent, is_log = self._extent, self._extent.form == "log"
        oldest, newest = extent.opening, extent.closing
        falls_by_chance = _END_RECORDS if is_log else 0
        is_newest_first = self._falls > max(3 * self._rises, falls_by_chance)
        if is_newest_first and not extent.runs:
            oldest, newest = newest[::-1], oldest[::-1]
        if is_log:  # Unless it is several, joined with the newest first.
            return (oldest, newest) if extent.runs or max(newest) >= min(oldest) else None
        is_sorted = is_newest_first or self._rises >= 3 * self._falls
        is_one_query = max(newest) >= extent.reached - HOUR_MS
        return (oldest, newest) if extent.form == "extract" and is_sorted and is_one_query else None

    def _from_first_to_last(self, times: Ints, oldest: list[int], newest: list[int]) -> None:
        """Covers the time between a file's ends, but for a few records that stand apart there."""
        extent, first = self._extent, median_high(oldest)
        last = max(extent.reached, first)
        before = [time for time in oldest[: _END_RECORDS // 2] if time < first and not extent.runs]
        after = np.array(sorted(time for time in newest if time > last), np.int64)
        inside = times[(times >= first) & (times > self._counted_to) & (times <= last)]
        last_counted = np.array([self._counted_to] if extent.runs else [], np.int64)
        longest = self._longest_pause(np.append(last_counted, inside))
        if not (extent.pauses or self._source_pauses):  # No pause has been measured to judge by.
            longest = np.inf

        settled = runs.of(
            np.append(np.array(sorted(before), np.int64), inside), longest, extent.runs
        )
        if len(oldest) == _END_RECORDS and extent.form == "log":
            extent.runs, extent.reached = [list(run) for run in settled], last
        found = runs.of(after, longest, settled)
        # If every run is small, and the source's pauses are not known, no run stands out as odd.
        is_sparse = not self._source_pauses and all(
            run.records <= runs.most_apart(found) for run in found
        )
        kept = found if is_sparse else runs.without_strays(found)
        sure_from = extent.sure_from if extent.form == "log" else 1
        apart = []
        if kept[-1] != found[-1]:
            apart.append((kept[-1].last, found[-1].last + 1))
        if kept[0] != found[0] and 0 < sure_from <= found[0].first:
            apart.append((found[0].first, kept[0].first))
        # However many jobs that stayed in the queue open the file, it may be younger than they are.
        while len(kept) > 1 and kept[0].last < sure_from <= kept[-1].last:
            apart.append((kept[0].first, kept[0].last + 1))
            kept = kept[1:]
        extent.unconfirmed = spans.union([*extent.unconfirmed, *apart])
        self._cover(kept, bridged_from=sure_from or np.inf)

    def _cover(self, found: Sequence[Run], bridged_from: float) -> None:
        """Adds runs to the extent, with the silences between them from `bridged_from` on.

        A long silence counts as read only after a record whose time of writing is sure, and only in
        a scheduler's own log. In any other file it is idle time.
        """
        extent = self._extent
        covered = [(run.first, run.last + 1) for run in found]
        silences = [(a.last, b.first) for a, b in pairwise(found)]
        silences = [silence for silence in silences if silence[0] >= bridged_from]
        if extent.form == "log" and extent.is_original:
            covered += silences
        else:
            extent.idle = spans.union([*extent.idle, *silences])
        extent.spans = spans.union([*extent.spans, *covered])

    def _longest_pause(self, times: Ints) -> float:
        """Notes the pauses between these sorted times, and returns the longest ordinary one."""
        lengths = np.diff(times)
        counts = (lengths > 0) & (lengths < DAY_MS)
        days, lengths = times[1:][counts] // DAY_MS, lengths[counts]
        if len(days):
            firsts = np.flatnonzero(np.append(True, np.diff(days) > 0))
            longest = np.maximum.reduceat(lengths, firsts).tolist()
            found = dict(zip(map(str, days[firsts].tolist()), longest, strict=True))
            self._extent.pauses = pauses.merged(self._extent.pauses, found)
        known = pauses.merged(self._source_pauses, self._extent.pauses)
        return pauses.longest_ordinary(known, self._extent.closing[-1])


def minute_ends(times: Ints) -> Ints:
    """Sorts times and keeps the first and last of each minute, which keeps every pause that counts."""
    times = np.sort(times, kind="stable")
    changes = np.diff(times // pauses.SHORTEST_MS) > 0
    kept: Ints = times[np.append(True, changes) | np.append(changes, True)]
    return kept


def _schedd_in(gracc_id: str) -> str:
    scheduler = registry.of_id(gracc_id)
    return scheduler.ids.schedd_in(gracc_id) if scheduler else ""
