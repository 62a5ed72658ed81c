"""An event simulation of a site's queues: first come first served, or EASY backfilling."""

import math
import statistics
from bisect import bisect_left, insort
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from heapq import heappop, heappush

import numpy as np

from corehours.core.tables import Floats, Ints
from corehours.schedulers.queues import Queue, Request
from corehours.scheduling.policy import Rotation
from corehours.scheduling.workload import Workload

_RECENT = 100
"""Monitoring looks at this many of a queue's latest starts and ends."""


class _Jobs:
    """Plain lists, which Python reads faster than arrays."""

    def __init__(self, workload: Workload) -> None:
        # The scheduler plans with the request. Without one it must assume the worst, and a job
        # that overran its request was evidently allowed to.
        limits = np.where(
            workload.requested_seconds > 0, workload.requested_seconds, workload.run.max()
        )
        self.estimate: list[float] = np.maximum(limits, workload.run).tolist()
        self.submit: list[float] = workload.submit.tolist()
        self.run: list[float] = workload.run.tolist()
        self.cores: list[int] = workload.cores.tolist()
        self.start = [math.nan] * len(self.run)
        self.ends: list[tuple[float, int, int]] = []


class _Machine:
    """One queue's cores, and the jobs that wait for them."""

    def __init__(self, number: int, queue: Queue, jobs: _Jobs, *, backfills: bool) -> None:
        self.number, self.queue, self.jobs, self.backfills = number, queue, jobs, backfills
        self.free, self.waiting_jobs, self.waiting_cores = queue.cpus, 0, 0
        self.line: deque[int] = deque()
        """In order of arrival. A job that was backfilled is dropped when it reaches the front."""
        self.alike: dict[tuple[int, float], deque[int]] = {}
        """The same jobs by width and estimate, so that a long line need not be walked."""
        self.planned_ends: list[tuple[float, int]] = []
        self.waits: deque[float] = deque(maxlen=_RECENT)
        self.runs: deque[float] = deque(maxlen=_RECENT)

    def arrive(self, job: int, now: float) -> None:
        cores = self.jobs.cores[job]
        if not self.waiting_jobs and cores <= self.free:
            self._start(job, now)
            return
        self.line.append(job)
        self.alike.setdefault((cores, self.jobs.estimate[job]), deque()).append(job)
        self.waiting_jobs += 1
        self.waiting_cores += cores
        if self.backfills and cores <= self.free:
            self._backfill(now)

    def finish(self, job: int) -> None:
        jobs = self.jobs
        self.free += jobs.cores[job]
        self.runs.append(jobs.run[job])
        if self.backfills:
            planned = (jobs.start[job] + jobs.estimate[job], job)
            del self.planned_ends[bisect_left(self.planned_ends, planned)]

    def schedule(self, now: float) -> None:
        line, cores, start = self.line, self.jobs.cores, self.jobs.start
        while line:
            if start[line[0]] <= now:
                line.popleft()
            elif cores[line[0]] <= self.free:
                self._start_waiting(line.popleft(), now)
            else:
                if self.backfills and self.free:
                    self._backfill(now)
                return

    def _backfill(self, now: float) -> None:
        """Starts, oldest first, any job that cannot delay the first in line."""
        cores = self.jobs.cores
        spare, reserved_at = self.free - cores[self.line[0]], now
        for end, job in self.planned_ends:
            if spare >= 0 and end > reserved_at:
                break
            spare, reserved_at = spare + cores[job], end
        while free := self.free:
            room = reserved_at - now
            fitting = [
                jobs[0]
                for (width, estimate), jobs in self.alike.items()
                if width <= free and (estimate <= room or width <= spare)
            ]
            if not fitting:
                return
            self._start_waiting(job := min(fitting), now)
            if self.jobs.estimate[job] > room:
                spare -= cores[job]

    def _start_waiting(self, job: int, now: float) -> None:
        kind = (self.jobs.cores[job], self.jobs.estimate[job])
        self.alike[kind].popleft()
        if not self.alike[kind]:
            del self.alike[kind]
        self.waiting_jobs -= 1
        self.waiting_cores -= kind[0]
        self._start(job, now)

    def _start(self, job: int, now: float) -> None:
        jobs = self.jobs
        self.free -= jobs.cores[job]
        jobs.start[job] = now
        self.waits.append(now - jobs.submit[job])
        heappush(jobs.ends, (now + jobs.run[job], job, self.number))
        if self.backfills:
            insort(self.planned_ends, (now + jobs.estimate[job], job))

    def monitor(self) -> None:
        """A queue that has not run anything yet has, so far, made nobody wait."""
        queue = self.queue
        queue.waiting_jobs, queue.waiting_cores = self.waiting_jobs, self.waiting_cores
        queue.free_cores = self.free
        queue.estimated_wait_seconds = statistics.median(self.waits) if self.waits else 0
        queue.mean_run_seconds = sum(self.runs) / len(self.runs) if self.runs else 0


def simulate(
    workload: Workload,
    queues: Sequence[Queue],
    policy_type: type[Rotation] | None,
    *,
    backfills: bool,
    refresh_seconds: float,
) -> tuple[Floats, Ints]:
    """Returns each job's start and queue, or NaN and -1. Without a policy, jobs keep their queue."""
    jobs, queues = _Jobs(workload), [replace(queue) for queue in queues]
    machines = [_Machine(n, queue, jobs, backfills=backfills) for n, queue in enumerate(queues)]
    numbers = {queue.name: n for n, queue in enumerate(queues)}
    recorded = np.array([numbers.get(name, -1) for name in workload.queue_names])
    placed = recorded[workload.queue].tolist()
    asked = (
        np.nan_to_num(values).tolist()
        for values in (workload.requested_seconds, workload.memory_mb)
    )
    policy = policy_type(queues) if policy_type else None
    refreshed, ends = -math.inf, jobs.ends

    def run_until(moment: float) -> None:
        while ends and ends[0][0] <= moment:
            now, job, number = heappop(ends)
            machines[number].finish(job)
            freed = [number]
            while ends and ends[0][0] == now:  # All that end together free their cores together.
                _, job, number = heappop(ends)
                machines[number].finish(job)
                freed.append(number)
            for number in set(freed):
                if machines[number].line:
                    machines[number].schedule(now)

    for job, (now, cores, seconds, memory) in enumerate(
        zip(jobs.submit, jobs.cores, *asked, strict=True)
    ):
        if ends and ends[0][0] <= now:
            run_until(now)
        if policy:
            if now - refreshed >= refresh_seconds:
                for machine in machines:
                    machine.monitor()
                policy.refresh()
                refreshed = now
            placed[job] = policy.place(Request(seconds, cores, memory))[0]
        elif placed[job] >= 0 and cores > queues[placed[job]].cpus:
            placed[job] = -1
        if placed[job] >= 0:
            machines[placed[job]].arrive(job, now)
    run_until(math.inf)
    return np.array(jobs.start), np.array(placed)
