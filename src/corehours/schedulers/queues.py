"""A queue's limits and load, and what a job asks of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

UNKNOWN = 0
"""Stands for a job's run time or memory where that is not known."""


class Request(NamedTuple):
    """What is known of a job when it is submitted."""

    seconds: float = UNKNOWN
    cores: int = 1
    memory_mb: float = UNKNOWN


@dataclass(slots=True)
class Queue:
    """A queue's size and limits and, where it is monitored, its load."""

    name: str
    cpus: int
    max_seconds: float = math.inf
    max_memory_mb: float = math.inf
    max_cores: float = math.inf
    # Monitoring data, which may be lacking.
    waiting_jobs: float | None = None
    mean_run_seconds: float | None = None
    estimated_wait_seconds: float | None = None
    free_cores: float | None = None
    waiting_cores: float | None = None

    def objection(self, job: Request) -> str | None:
        """Why the queue cannot take the job; None if it can."""
        if self.cpus <= 0:
            return "it has no CPUs"
        if job.seconds > self.max_seconds:
            return f"{job.seconds:,.0f} s is over its limit of {self.max_seconds:,.0f} s"
        if job.memory_mb > self.max_memory_mb:
            return f"{job.memory_mb:,.0f} MB is over its limit of {self.max_memory_mb:,.0f} MB"
        if job.cores > (most := min(self.max_cores, self.cpus)):
            return f"{job.cores:,} cores is over its limit of {most:,.0f}"
        return None


def add_waiting(takers: Sequence[Queue], cores: int, jobs: int = 1) -> None:
    """Counts waiting jobs. They have no queue yet, so they are shared among those that could take them."""
    for queue in takers:
        queue.waiting_jobs = (queue.waiting_jobs or 0) + jobs / len(takers)
        queue.waiting_cores = (queue.waiting_cores or 0) + jobs * cores / len(takers)
