"""`advise`: a queue for each job, from a file of queues, from the scheduler, or from history alone."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress

from corehours.config import Settings
from corehours.core.errors import CorehoursError
from corehours.core.periods import DAY, Period, from_ms
from corehours.lake import query, views
from corehours.lake.layout import Lake, NoLakeError
from corehours.lake.query import Row
from corehours.lake.sources import chosen_names, read_state
from corehours.schedulers import registry
from corehours.schedulers.queues import Queue, Request
from corehours.scheduling import files
from corehours.scheduling.policy import Rotation

Monitor = Callable[[], list[Queue]]

_HISTORY_DAYS = 14
OBSERVED = ("wait_p50_seconds", "wait_p95_seconds")


def queue_history(lake: Lake, source: str | None) -> dict[str, Row]:
    """Each queue's size, run times and waits, over the last two weeks that the lake holds."""
    # Kinds of job stand in for queues only where no scheduler has real ones.
    clusters = [name for name in lake.source_names() if read_state(lake, name).scheduler.has_queues]
    names = chosen_names(lake, source) if source else clusters or lake.source_names()
    times = [moment for name in names for moment in read_state(lake, name).times]
    if not times:
        return {}
    last = from_ms(max(times)).date()
    with query.scratch_database() as database, lake.reading():
        views.define(database, lake, "jobs", names, Period(last - _HISTORY_DAYS * DAY, last))
        return {
            row["queue"]: row
            for row in query.rows(query.run(database, "lake/queue_history", sources=names))
        }


def live_monitor(settings: Settings, name: str | None) -> Monitor | None:
    """What asks the scheduler for its queues: that of the named source, or else any that is here."""
    source = settings.source(name or "")
    scheduler = registry.of_live(source)
    if name and not scheduler:
        with suppress(NoLakeError):
            scheduler = read_state(Lake(settings.lake), name).scheduler
    has_own = scheduler and scheduler.name and scheduler.has_queues
    return registry.queue_monitor(source, scheduler if has_own else None)


def queue_reader(
    queue_file: str | None,
    live_queues: Monitor | None,
    history: Mapping[str, Row],
    warn: files.Warn,
) -> Monitor:
    """A function that reads the queues: from the file, else from the scheduler, else from history."""
    if queue_file:
        return lambda: files.read_queues(queue_file, warn)
    if live_queues:
        return lambda: with_history(live_queues(), history)
    if not history:
        raise CorehoursError(
            "No queues are known. "
            "Give --queues FILE, run this where the scheduler's commands work, or ingest its history."
        )
    warn(
        "This is from history alone, which cannot see the jobs waiting now. "
        "Give --queues, or run this where the scheduler's commands work."
    )
    return lambda: from_history(history)


def from_history(history: Mapping[str, Row]) -> list[Queue]:
    """The queues as history shows them, taken to have no job waiting."""
    queues = [
        Queue(name, row["cpus"], row["max_seconds"], waiting_jobs=0)
        for name, row in history.items()
    ]
    return with_history(queues, history)


def with_history(queues: list[Queue], history: Mapping[str, Row]) -> list[Queue]:
    """Gives each queue the mean run time and the wait that its history shows, and returns them."""
    for queue in queues:
        if past := history.get(queue.name):
            queue.mean_run_seconds = past["mean_run_seconds"]
            queue.estimated_wait_seconds = past["estimated_wait_seconds"]
    return queues


def advise(
    jobs: Iterable[tuple[str, Request]],
    monitor: Monitor,
    policy_type: type[Rotation],
    history: Mapping[str, Row],
    refresh_seconds: float = 0,
    *,
    why: bool = False,
) -> Iterator[Row]:
    """Places the jobs one by one, and yields each one's queue and score.

    `monitor` reads the queues: at the start, and then every `refresh_seconds`.
    """
    policy, refreshed = policy_type(monitor()), time.monotonic()
    for name, job in jobs:
        if refresh_seconds and time.monotonic() - refreshed >= refresh_seconds:
            policy.replace_queues(monitor())
            refreshed = time.monotonic()
        reasons = {
            queue.name: queue.objection(job)
            or _finite(policy.score(number, job), "no monitoring data")
            for number, queue in enumerate(policy.queues if why else ())
        }
        number, score = policy.place(job)
        queue = policy.queues[number].name if number >= 0 else None
        yield {
            "job_id": name,
            "queue": queue,
            "score": _finite(score),
            "score_after": _finite(policy.score(number, job)) if queue else None,
            **{column: history.get(queue or "", {}).get(column) for column in OBSERVED},
            **({"why": reasons} if why else {}),
        }


def _finite(score: float, otherwise: str | None = None) -> float | str | None:
    return otherwise if math.isinf(score) else score
