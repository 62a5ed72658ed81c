"""Adds up the increments of `reporting`, in whatever order they were read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core import tables
from corehours.core.tables import Mask, floats, mask
from corehours.schedulers.gridengine.record import CLOCK_SLACK_MS, core_hours
from corehours.schedulers.gridengine.reporting import run_names
from corehours.schedulers.reader import Ending, Totals, with_columns

_SHORTEST_DAY_MS = 22.5 * 3_600_000
"""From one interim record to the next, when summer time begins."""


class _Increment(NamedTuple):
    row: int
    start: float
    cpu_seconds: float


@dataclass
class Total:
    """What is known of a job that has ended. Times are epoch milliseconds; NaN is unknown."""

    ending: Ending
    rows: list[int]
    """The row numbers of the increments that it is made of."""
    last_start: float
    """The start that its final record gives."""
    start: float
    cpu_seconds: float
    has_run_time: bool
    """Whether the final record gives the whole run time. If not, that is the end less the start."""
    is_whole: bool
    """Whether its increments reach back to its start, so that none is still to come."""


class ReportingTotals(Totals):
    """The usage of each job whose final record is among these increments of `reporting`."""

    def __init__(self, increments: pa.Table) -> None:
        self._found = {total.ending: total for total in _totals(increments)}
        self.endings = list(self._found)
        self._runs = pa.array([run for run, _ in self.endings], pa.string())

    def endings_of(self, jobs: pa.Table) -> list[Ending]:
        ends = floats(jobs["end_time"]).tolist()
        return list(zip(run_names(jobs).to_pylist(), ends, strict=True))

    def own_rows(self, jobs: pa.Table) -> pa.Table:
        named = jobs.filter(pc.is_in(run_names(jobs), self._runs))
        return named.filter(np.array([e in self._found for e in self.endings_of(named)], bool))

    def learn_from(self, landed: pa.Table) -> Mask:
        starts, cpu = floats(landed["start_time"]), floats(landed["cpu_seconds"])
        own = [self._found[ending] for ending in self.endings_of(landed)]
        is_finished: Mask = ~np.isnan(cpu) & (starts != [total.last_start for total in own])
        for row in np.flatnonzero(is_finished).tolist():
            own[row].start, own[row].cpu_seconds, own[row].is_whole = starts[row], cpu[row], True
        return is_finished

    def applied_to(self, jobs: pa.Table) -> pa.Table:
        own = [self._found[ending] for ending in self.endings_of(jobs)]
        start = np.array([total.start for total in own], float)
        is_longer = [not total.has_run_time and total.start != total.last_start for total in own]
        life = (floats(jobs["end_time"]) - start) / 1000
        wall = np.where(is_longer, life, floats(jobs["wall_seconds"]))
        hours = core_hours(wall, floats(jobs["cores"]), mask(jobs["pe_task"].is_valid()))
        columns = {
            "start_time": start,
            "cpu_seconds": np.array([total.cpu_seconds for total in own], float),
            "wall_seconds": wall,
            "core_hours": hours,
            "allocated_core_hours": hours,
        }
        mended = tables.build(tables.JOBS, columns, len(own))
        return with_columns(jobs, {name: mended[name] for name in columns})

    def used_up(self) -> list[int]:
        return [row for total in self._found.values() if total.is_whole for row in total.rows]


def _totals(increments: pa.Table) -> Iterator[Total]:
    """A total for each final record. Each increment starts where the one before it ends."""
    names = ("start_time", "end_time", "cpu_seconds", "started_from", "started_by")
    starts, ends, cpu, earliest, latest = (floats(increments[name]).tolist() for name in names)
    endings = list(zip(increments["run"].to_pylist(), ends, strict=True))
    is_final = increments["is_final"].to_numpy()
    interim = {
        endings[row]: _Increment(row, starts[row], cpu[row])
        for row in np.flatnonzero(~is_final).tolist()
    }
    for row in np.flatnonzero(is_final).tolist():
        chain = [_Increment(row, starts[row], cpu[row])]
        while before := interim.pop((endings[row][0], chain[-1].start), None):
            chain.append(before)
        yield _total(endings[row], chain, earliest[row], latest[row])


def _total(ending: Ending, chain: list[_Increment], earliest: float, latest: float) -> Total:
    """Adds up one job's increments, the final one first. It started between `earliest` and `latest`."""
    first, has_run_time = chain[-1].start, not np.isnan(latest)
    if has_run_time:
        is_whole = len(chain) > 1 and first <= latest + CLOCK_SLACK_MS
        # The first increment starts when the master sent the job, which is a little too early.
        start = first if is_whole and earliest <= first <= latest else latest
    else:
        is_whole = len(chain) > 1 and chain[-2].start - first < _SHORTEST_DAY_MS
        start = first
    cpu = sum(each.cpu_seconds for each in chain)
    cpu = round(cpu, 6) if len(chain) > 1 else cpu  # As `accounting` writes it.
    is_known = is_whole or (len(chain) == 1 and not has_run_time)
    rows = [each.row for each in chain]
    return Total(
        ending, rows, chain[0].start, start, cpu if is_known else np.nan, has_run_time, is_whole
    )
