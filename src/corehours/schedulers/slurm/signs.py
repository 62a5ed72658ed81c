"""What a dump's rows show of the options that it was made with."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Floats, first_known, mask
from corehours.schedulers.slurm import values
from corehours.schedulers.slurm.command import COMMAND
from corehours.schedulers.slurm.fields import Fields
from corehours.schedulers.slurm.runs import Runs

_FEWEST_JOBS = 3
_NEIGHBOURS = 3


def is_truncated(runs: Runs) -> bool:
    """Whether unrelated jobs all start on one whole minute, and others all end on one."""
    started = runs.wall > 0
    start, end = runs.start[started], runs.end[started]
    if len(start) < 2 * _FEWEST_JOBS or not (start.min() % 60 == 0 == end.max() % 60):
        return False
    at_first, at_last = start == start.min(), end == end.max()
    others = np.append(start[~at_first], end[~at_last])
    is_natural = len(others) >= _FEWEST_JOBS and np.mean(others % 60 == 0) < 0.2
    submitted = first_known(runs.submit[started], end)
    are_unrelated = len({*submitted[at_first]}) > 1 and len({*start[at_last]}) > 1
    return bool(is_natural and are_unrelated and min(at_first.sum(), at_last.sum()) >= _FEWEST_JOBS)


def count(fields: Fields, runs: Runs, unfinished: int) -> Counter[str]:
    """The signs in one chunk, for `warnings`."""
    signs = Counter(unfinished=unfinished, resized_twice=runs.resized_twice)
    ids = fields.cells("jobid" if fields.has("jobid") else "jobidraw")
    resized = ids.filter(runs.is_in("RESIZING"))  # sacct gives these rows with or without -D.
    is_plain = mask(pc.ascii_is_decimal(ids.view(pa.string()))) & ~mask(pc.is_in(ids, resized))
    numbers = values.counts(ids.filter(is_plain))
    order = np.argsort(numbers, kind="stable")
    signs["earlier_runs"] = int((np.diff(numbers[order]) == 0).sum())
    first_end = float(np.fmin.reduce(runs.end, initial=np.inf))
    signs["later_runs"] = _later_runs(runs.submit[is_plain][order], first_end)
    return signs


def _later_runs(submitted: Floats, first_end: float) -> int:
    """How many jobs, in the order of their numbers, have a later Submit than the jobs around them.

    A requeue gives the job a new Submit. If that is after `first_end`, the run before
    it ended in the dump's window.
    """
    if len(submitted) <= 2 * _NEIGHBOURS:
        return 0
    windows = np.lib.stride_tricks.sliding_window_view(submitted, 2 * _NEIGHBOURS + 1)
    before, after = windows[:, :_NEIGHBOURS].min(axis=1), windows[:, _NEIGHBOURS + 1 :].min(axis=1)
    own = windows[:, _NEIGHBOURS]
    late = (before <= after) & (own > after + 2) & (own >= first_end)
    # Numbers that do not follow the order of submission at all say nothing.
    return int(late.sum()) if np.mean(np.diff(submitted) < 0) < 0.15 else 0


def warnings(signs: Counter[str]) -> Iterator[str]:
    """What to tell the user of a whole dump. Each follows the file's name."""
    if signs["later_runs"] and not signs["earlier_runs"]:
        yield (
            f"seems to have been dumped without -D: {signs['later_runs']:,} of its jobs were requeued, "
            f"and the hours of their earlier runs are missing. Dump it with `{COMMAND}`."
        )
    if signs["unfinished"]:
        yield (
            f"has jobs that had not ended: {signs['unfinished']:,}. They land once a later dump "
            "has their end."
        )
    if signs["resized_twice"]:
        yield (
            f"has resized jobs whose earlier time Slurm repeats: {signs['resized_twice']:,}. That "
            "time is counted once here, and twice by sreport."
        )
