"""The schedulers that corehours knows. Code outside this folder asks here, and never names one."""

from collections.abc import Callable

from corehours.config import Source
from corehours.core.errors import CorehoursError
from corehours.core.schema import REJECT_KEY, RecordKey
from corehours.schedulers.gridengine.scheduler import GridEngine
from corehours.schedulers.htcondor.scheduler import HTCondor, HTCondorTable
from corehours.schedulers.queues import Queue
from corehours.schedulers.scheduler import Scheduler
from corehours.schedulers.slurm.scheduler import Slurm

ENTRYPOINT = HTCondor()
"""What every entrypoint runs, whatever cluster is behind it."""

SCHEDULERS: dict[str, Scheduler] = {
    scheduler.name: scheduler for scheduler in (ENTRYPOINT, HTCondorTable(), GridEngine(), Slurm())
}


def register(scheduler: Scheduler) -> None:
    """Adds a scheduler from outside the package, for this process."""
    SCHEDULERS[scheduler.name] = scheduler


def every() -> list[Scheduler]:
    """All of them, in the order in which they were added."""
    return list(SCHEDULERS.values())


def of(kind: str) -> Scheduler:
    """The scheduler of a source or a reader. A source that holds nothing yet has one without traits."""
    if kind and kind not in SCHEDULERS:
        raise CorehoursError(
            f"The lake holds jobs of {kind!r}, a scheduler that this corehours does not know. "
            "Use the version that ingested them."
        )
    return SCHEDULERS.get(kind) or Scheduler()


def of_id(gracc_id: str) -> Scheduler | None:
    """The scheduler whose probe gives such an id."""
    return next((each for each in every() if gracc_id.startswith(each.ids.prefix)), None)


def of_live(source: Source) -> Scheduler | None:
    """The scheduler whose running server the source is read from; None for files."""
    return next((each for each in every() if each.live_address(source)), None)


def live_address(source: Source) -> str:
    """That server's address; empty for a source that is read from files."""
    return scheduler.live_address(source) if (scheduler := of_live(source)) else ""


def key_of(table: str, kind: str) -> RecordKey:
    """What makes two jobs, or two rejects, of such a source the same record."""
    return of(kind).key if table == "jobs" else REJECT_KEY


def queue_monitor(source: Source, only: Scheduler | None) -> Callable[[], list[Queue]] | None:
    """What gives the queues as they are now, if any scheduler's commands run here, or `only`'s."""
    schedulers = [only] if only else every()
    return next(filter(None, (each.queue_monitor(source) for each in schedulers)), None)


def is_entrypoint_probe(probe: str) -> bool:
    """Whether a ProbeName is that of an entrypoint."""
    return probe.startswith(ENTRYPOINT.entrypoint_probe)
