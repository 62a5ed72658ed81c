"""Tells a dump that was made with --truncate, which cuts each job's start and end to fit the window.

Unrelated jobs then all start on one whole minute, and others all end on one, or a second before it.
The two kinds can be far apart in the file.
"""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Mask, first_known, floats, mask
from corehours.schedulers.reader import Signs, UnusableError
from corehours.schedulers.slurm import times
from corehours.schedulers.slurm.command import refusal
from corehours.schedulers.slurm.fields import Fields
from corehours.schedulers.slurm.runs import Runs

_FEWEST_JOBS = 3


def count_running(fields: Fields, has_ended: Mask) -> Signs:
    """The other sign of it: jobs that are still running, and yet have an end."""
    unfinished = fields.of_rows(np.flatnonzero(~has_ended))
    is_running = mask(pc.equal(unfinished.cells("state"), b"RUNNING"))
    has_end = ~np.isnan(times.read(unfinished.cells("end")).seconds)
    return Counter(running_with_an_end=int((is_running & has_end).sum()))


def count(runs: Runs) -> Signs:
    """How many unrelated jobs share a chunk's first start, and its last end."""
    started = (runs.wall > 0) & (runs.start > 0) & (runs.end > 0)
    start, end = runs.start[started], runs.end[started]
    if not len(start):
        return Counter()
    at_first, at_last = start == start.min(), end == end.max()
    others = np.append(start[~at_first], end[~at_last])
    signs: Signs = Counter(others=len(others), whole_minutes=int((others % 60 == 0).sum()))
    signs["start", start.min()] = len({*first_known(runs.submit[started], end)[at_first]})
    signs["end", end.max()] = len({*start[at_last]})
    return signs


def objection(signs: Signs) -> UnusableError | None:
    """The refusal, if the signs show it."""
    edges = [key for key in signs if isinstance(key, tuple)]
    first = min((time for kind, time in edges if kind == "start"), default=np.nan)
    last = max((time for kind, time in edges if kind == "end"), default=np.nan)
    is_cut = signs["start", first] >= _FEWEST_JOBS and signs["end", last] > 1
    is_round = first % 60 == 0 and last % 60 in (0, 59)
    is_by_chance = signs["others"] < _FEWEST_JOBS or signs["whole_minutes"] > 0.2 * signs["others"]
    if not (signs["running_with_an_end"] or (is_cut and is_round and not is_by_chance)):
        return None

    def was_cut(rows: pa.Table) -> Mask:
        start, end = floats(rows["start_time"]), floats(rows["end_time"])
        return np.asarray((start == first * 1000) | (end == last * 1000))

    error = refusal("was dumped with --truncate, which cuts each job's time to fit the window")
    error.is_spoilt = was_cut
    return error
