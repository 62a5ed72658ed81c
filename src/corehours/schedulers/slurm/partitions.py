"""The partitions as they are now, from `sinfo` and `squeue`."""

import math
import re
from collections import Counter
from collections.abc import Iterator

import pyarrow as pa

from corehours.config import Source
from corehours.schedulers.queues import Queue, Request, add_waiting
from corehours.schedulers.slurm import access, daemons, values
from corehours.schedulers.slurm.programs import Programs

_IN_NOBODYS_WAY = re.compile(
    r"Dependency|BeginTime|JobArrayTaskLimit|Invalid|Reservation|Assoc|QOS|Max|AccountNotAllowed"
)
"""The reasons of jobs that would not start on free cores: they wait for a time, a job or a limit."""
_UNCONFIGURED_MEMORY_MB = 1


def live_queues(source: Source) -> list[Queue]:
    """Each partition's size, limits and backlog. Run times and waits have to come from history."""
    programs = Programs(source, otherwise="give --queues")
    cluster = [f"--clusters={source.slurm}"] if source.slurm else ["--local"]
    queues = _partitions(programs, cluster)
    # With only this user's jobs in sight, every backlog would look short.
    if access.sees_every_job(programs, daemons.controller_settings(programs, *cluster)):
        _add_waiting_jobs(programs, cluster, queues)
    return queues


def _rows(programs: Programs, fields: list[str], *command: str) -> Iterator[list[str]]:
    """No field that users write is asked for, so each row is a line."""
    text = programs.text(*command, "--noheader", f"--format={'|'.join(fields)}")
    rows = (line.split("|", len(fields) - 1) for line in text.splitlines())
    return (row for row in rows if len(row) == len(fields))  # Not the line that names the cluster.


def _seconds(limit: str) -> float:
    """0 for no limit."""
    [seconds] = values.durations(pa.array([limit.encode()]))
    return 0 if math.isnan(seconds) else float(seconds)


def _partitions(programs: Programs, cluster: list[str]) -> list[Queue]:
    queues: dict[str, Queue] = {}
    # With --exact, a partition has a row for each size of node.
    rows = _rows(programs, ["%R", "%a", "%l", "%C", "%m"], "sinfo", *cluster, "--exact")
    for name, availability, limit, cpus, memory in rows:
        empty = Queue(name, 0, _seconds(limit) or math.inf, max_memory_mb=0, free_cores=0)
        queue = queues.setdefault(name, empty)
        used, free = map(int, cpus.split("/")[:2])
        if availability == "up" and used + free:
            queue.cpus, queue.free_cores = queue.cpus + used + free, (queue.free_cores or 0) + free
            node_mb = int(memory) if int(memory) > _UNCONFIGURED_MEMORY_MB else math.inf
            queue.max_memory_mb = max(queue.max_memory_mb, node_mb)
    return list(queues.values())


def _add_waiting_jobs(programs: Programs, cluster: list[str], queues: list[Queue]) -> None:
    for queue in queues:
        queue.waiting_jobs = queue.waiting_cores = 0
    pending = "squeue", *cluster, "--all", "--array", "--states=PENDING"
    alike = Counter(
        (partitions, int(cores), limit)
        for partitions, cores, limit, priority, reason in _rows(
            programs, ["%P", "%C", "%l", "%Q", "%r"], *pending
        )
        if priority != "0" and not _IN_NOBODYS_WAY.match(reason)  # A held job has priority 0.
    )
    for (partitions, cores, limit), count in alike.items():
        job = Request(_seconds(limit), cores)
        takers = [q for q in queues if q.name in partitions.split(",") and not q.objection(job)]
        add_waiting(takers, cores, count)
