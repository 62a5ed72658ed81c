"""Which queue a job should go to. `advise` and `replay` both use this."""

import math
from collections.abc import Sequence
from typing import ClassVar

from corehours.schedulers.queues import Queue, Request


class Rotation:
    """Each fitting queue in turn. The other policies add a score, and fall back on this."""

    name: ClassVar[str] = "rotation"

    def __init__(self, queues: Sequence[Queue]) -> None:
        self.queues = queues
        self._fitting: dict[Request, list[int]] = {}
        self._turns, self._placed = [0] * len(queues), 0
        self.refresh()

    def replace_queues(self, queues: Sequence[Queue]) -> None:
        """Takes newly read queues, and remembers when each was last chosen."""
        turns = {queue.name: turn for queue, turn in zip(self.queues, self._turns, strict=True)}
        self.queues, self._fitting = queues, {}
        self._turns = [turns.get(queue.name, 0) for queue in queues]
        self.refresh()

    def refresh(self) -> None:
        """Call when the queues' monitoring data is new, and so includes the jobs placed so far."""

    def score(self, queue: int, job: Request) -> float:
        """How good a queue is for a job. Lower is better; infinite where there is no data."""
        return math.inf

    def add_load(self, queue: int, job: Request) -> None:
        """Counts a job that was just placed, which the monitoring data does not show yet."""

    def fitting(self, job: Request) -> list[int]:
        """The numbers of the queues whose limits allow the job."""
        if (found := self._fitting.get(job)) is None:
            found = self._fitting[job] = [
                n for n, q in enumerate(self.queues) if not q.objection(job)
            ]
        return found

    def place(self, job: Request) -> tuple[int, float]:
        """Chooses a queue, and returns its number (-1 if none fits) and its score.

        Of queues with equal scores, it takes the one that was chosen longest ago.
        """
        best, lowest, turns = -1, math.inf, self._turns
        for queue in self.fitting(job):
            score = self.score(queue, job)
            if best < 0 or score < lowest or (score == lowest and turns[queue] < turns[best]):
                best, lowest = queue, score
        if best >= 0:
            self._placed += 1
            turns[best] = self._placed
            self.add_load(best, job)
        return best, lowest


class Star(Rotation):
    """The STAR experiment's policy: estimated wait + waiting jobs x mean run time / CPUs."""

    name = "star"

    def refresh(self) -> None:
        """Works out each queue's load from its monitoring data."""
        self._loads = [self._load(queue) for queue in self.queues]

    @staticmethod
    def _load(queue: Queue) -> float:
        wait, run = queue.estimated_wait_seconds, queue.mean_run_seconds
        if wait is None or run is None or queue.waiting_jobs is None or queue.cpus <= 0:
            return math.inf
        return float(int(wait + queue.waiting_jobs * run / queue.cpus))

    def score(self, queue: int, job: Request) -> float:
        """The queue's load, in whole seconds."""
        load = self._loads[queue]
        return load if load == math.inf else int(load)

    def add_load(self, queue: int, job: Request) -> None:
        """Adds the job's length, shared among the queue's CPUs."""
        chosen = self.queues[queue]
        self._loads[queue] += (job.seconds or chosen.mean_run_seconds or 0) / chosen.cpus


class FreeCores(Rotation):
    """Chooses by how long it takes until enough cores are free for the waiting jobs and this one."""

    name = "free-cores"

    def refresh(self) -> None:
        """Works out how many cores each queue is short of, and how fast they come free."""
        self._shortfalls = [
            math.inf
            if q.free_cores is None or q.waiting_jobs is None
            else (q.waiting_jobs if q.waiting_cores is None else q.waiting_cores) - q.free_cores
            for q in self.queues
        ]
        # Where a job can start at once, it leaves the queues with longer limits to longer jobs.
        limits = sorted({q.max_seconds for q in self.queues})
        self._ranks = [limits.index(q.max_seconds) / len(limits) for q in self.queues]
        self._paces = [(q.mean_run_seconds or 3600) / max(q.cpus, 1) for q in self.queues]

    def score(self, queue: int, job: Request) -> float:
        """Below 1 if the job can start at once; else 1 + the seconds until it can."""
        shortfall = self._shortfalls[queue] + job.cores
        return self._ranks[queue] if shortfall <= 0 else 1 + shortfall * self._paces[queue]

    def add_load(self, queue: int, job: Request) -> None:
        """Adds the job's cores to those that the queue is short of."""
        self._shortfalls[queue] += job.cores


POLICIES = {policy.name: policy for policy in (Rotation, Star, FreeCores)}
