"""What a dump's rows show that its user should know, such as that it lacks earlier runs."""

import os
import pwd
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Floats, mask
from corehours.schedulers.reader import Signs
from corehours.schedulers.slurm import values
from corehours.schedulers.slurm.command import COMMAND
from corehours.schedulers.slurm.fields import Fields
from corehours.schedulers.slurm.runs import Runs

_NEIGHBOURS = 3


def count(fields: Fields, runs: Runs, unfinished: int) -> Signs:
    """The signs in one chunk, for `warnings`."""
    ids = fields.cells("jobid" if fields.has("jobid") else "jobidraw").view(pa.string())
    # sacct gives the rows of a resized job with or without -D.
    is_telling = ~mask(pc.is_in(ids, ids.filter(runs.is_in("RESIZING"))))
    ids, submitted = ids.filter(is_telling), runs.submit[is_telling]
    first_end = float(np.fmin.reduce(runs.end, initial=np.inf))
    is_plain, is_task = mask(pc.ascii_is_decimal(ids)), mask(pc.match_substring(ids, "_"))
    order = np.argsort(values.counts(ids.filter(is_plain).view(pa.binary())), kind="stable")
    later_runs = _later_runs(submitted[is_plain][order], first_end)
    later_runs += _later_tasks(ids.filter(is_task), submitted[is_task], first_end)
    own = mask(pc.equal(fields.cells("user"), _reader()))
    return Counter(
        readers_jobs=int(own.sum()),
        others_jobs=int((~own).sum()),
        unfinished=unfinished,
        resized_twice=runs.resized_twice,
        earlier_runs=len(ids) - len(ids.unique()),
        later_runs=later_runs,
    )


def _reader() -> bytes:
    """The user who runs corehours, and so most likely ran sacct; nobody if that is root, who sees all."""
    with suppress(KeyError):
        return os.fsencode(pwd.getpwuid(os.getuid()).pw_name) if os.getuid() else b"-"
    return b"-"


def _later_tasks(ids: pa.Array, submitted: Floats, first_end: float) -> int:
    """How many tasks have a later Submit than the rest of their array."""
    arrays = pc.list_element(pc.split_pattern(ids, "_"), 0).dictionary_encode().indices.to_numpy()
    first = np.full(len(ids), np.inf)
    np.fmin.at(first, arrays, submitted)
    return int(((submitted > first[arrays] + 2) & (submitted >= first_end)).sum())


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


def warnings(signs: Signs) -> Iterator[str]:
    """What to tell the user of a whole dump. Each follows the file's name."""
    if signs["later_runs"] and not signs["earlier_runs"]:
        yield (
            f"seems to have been dumped without -D: {signs['later_runs']:,} of its jobs were requeued, "
            f"and the hours of their earlier runs are missing. Dump it with `{COMMAND}`."
        )
    if signs["readers_jobs"] and not signs["others_jobs"]:
        yield (
            "has only your own jobs. sacct gives no others without -a, nor with PrivateData=jobs "
            "unless you are root or an operator."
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
