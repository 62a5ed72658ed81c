"""Adds up the increments of `reporting`, in whatever order they were read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corehours.core.tables import floats
from corehours.schedulers.gridengine.record import CLOCK_SLACK_MS

_SHORTEST_DAY_MS = 22.5 * 3_600_000
"""From one interim record to the next, when summer time begins."""

Ending = tuple[str, float]
"""A run's name and an end time, which together tell a rerun or a reused number from the first."""


class _Increment(NamedTuple):
    row: int
    start: float
    cpu_seconds: float


@dataclass
class Total:
    """What is known of a job that has ended. Times are epoch milliseconds; NaN is unknown."""

    ending: Ending
    rows: list[int]
    """The increments that it is made of."""
    last_start: float
    """The start that its final record gives."""
    start: float
    cpu_seconds: float
    has_run_time: bool
    """Whether the final record holds the whole run time. If not, the start says it."""
    is_whole: bool


def totals(increments: pa.Table) -> Iterator[Total]:
    """One for each final record. Each increment starts where the one before it ends."""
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
