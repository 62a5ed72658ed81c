"""Replays a workload under several policies, and measures each schedule."""

import gc
import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from corehours.core.errors import CorehoursError
from corehours.core.tables import Floats, Ints
from corehours.core.workers import WORKERS
from corehours.lake.query import Row
from corehours.schedulers.queues import Queue
from corehours.scheduling.policy import POLICIES
from corehours.scheduling.simulation import simulate
from corehours.scheduling.workload import Workload

RECORDED, ACTUAL = "recorded", "actual"

_SHORTEST_RUN_SECONDS = 10
"""Bounded slowdown takes shorter runs as this long, lest they swamp the mean."""
_JOBS_WORTH_A_PROCESS = 50_000


@dataclass
class Schedule:
    """Each job's start and queue under one policy. NaN and -1 for a job that fits nowhere."""

    policy: str
    start: Floats
    queue: Ints


def replay(
    workload: Workload,
    queues: Sequence[Queue],
    policies: Sequence[str],
    *,
    backfills: bool,
    refresh_seconds: float,
) -> list[Schedule]:
    """Returns the schedule that really happened, if the workload has it, and one for each policy."""
    unknown = sorted(set(workload.queue_names) - {queue.name for queue in queues})
    if unknown and RECORDED in policies:
        raise CorehoursError(
            f"Jobs ran in {', '.join(map(repr, unknown[:5]))}, which --queues does not list. "
            "Add a row for each, or choose other policies than `recorded` with --policy."
        )
    one = partial(_schedule, workload, queues, backfills, refresh_seconds)
    if len(workload.run) < _JOBS_WORTH_A_PROCESS or min(WORKERS, len(policies)) < 2:
        schedules = list(map(one, policies))
    else:
        with ProcessPoolExecutor(WORKERS, multiprocessing.get_context("spawn"), gc.disable) as pool:
            schedules = list(pool.map(one, policies))
    if np.isnan(workload.start).all():
        return schedules
    return [Schedule(ACTUAL, workload.start, workload.queue), *schedules]


def _schedule(
    workload: Workload,
    queues: Sequence[Queue],
    backfills: bool,
    refresh_seconds: float,
    policy: str,
) -> Schedule:
    start, queue = simulate(
        workload, queues, POLICIES.get(policy), backfills=backfills, refresh_seconds=refresh_seconds
    )
    return Schedule(policy, start, queue)


def measures(workload: Workload, schedule: Schedule, cpus: int) -> Row:
    """A schedule's waits, slowdown and utilisation, as a row of `replay`'s table."""
    ran = ~np.isnan(schedule.start)
    row: Row = {"policy": schedule.policy, "jobs": int(ran.sum()), "unplaced": int((~ran).sum())}
    names = (
        "mean_wait_seconds",
        "p95_wait_seconds",
        "bounded_slowdown",
        "percent_utilisation",
        "start_error_seconds",
    )
    if not ran.any():
        return row | dict.fromkeys(names)
    wait, run = (schedule.start - workload.submit)[ran], workload.run[ran]
    span = (schedule.start[ran] + run).max() - workload.submit[0]
    error = np.abs(schedule.start - workload.start)
    figures = (
        wait.mean(),
        np.quantile(wait, 0.95),
        np.maximum((wait + run) / np.maximum(run, _SHORTEST_RUN_SECONDS), 1).mean(),
        100 * (run * workload.cores[ran]).sum() / (cpus * span) if span and cpus else None,
        np.nanmean(error) if schedule.policy == RECORDED and not np.isnan(error).all() else None,
    )
    return row | {
        name: None if x is None else float(x) for name, x in zip(names, figures, strict=True)
    }


def over_time(workload: Workload, schedule: Schedule, moments: Floats) -> tuple[Floats, Floats]:
    """The jobs waiting and the cores in use, at each moment."""
    ran = ~np.isnan(schedule.start)

    def so_far(times: Floats, weights: Ints | None = None) -> Floats:
        slots = np.searchsorted(moments, times[ran])
        counts = np.bincount(slots, None if weights is None else weights[ran], len(moments) + 1)
        return np.cumsum(counts, dtype=float)[:-1]

    start, end = schedule.start, schedule.start + workload.run
    waiting = so_far(workload.submit) - so_far(start)
    return waiting, so_far(start, workload.cores) - so_far(end, workload.cores)
