"""Seeded, realistic jobs, before any scheduler has written them down."""

import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal, NamedTuple

from corehours.core.periods import Period

Fate = Literal[
    "completed", "removed", "cancelled", "never started", "dagman", "routed source", "task"
]


@dataclass(slots=True)
class Job:
    """A made-up job, for any scheduler. Times are epoch seconds."""

    number: int
    index: int
    """HTCondor's ProcId, or Grid Engine's task number."""
    owner: str
    project: str
    command: str
    queue: str
    host: str
    submit: int
    start: int
    end: int
    wall: int
    cores: int
    cpu: float
    requested_seconds: int
    requested_mb: int
    used_kb: int
    fate: Fate = "completed"
    exit_code: int = 0
    evicted: int = 0
    """Seconds of `wall` in a run that was thrown away."""
    gpus: int = 0
    is_payload: bool = False
    task: int = 0
    """The number of a parallel job's task line."""


class _User(NamedTuple):
    name: str
    project: str
    commands: tuple[str, ...]
    cores: tuple[int, ...]
    minutes: float
    efficiency: float
    memory_mb: int
    weight: int


_USERS = (
    _User("osg01", "glow", ("glidein_startup.sh",), (8,), 400, 0.82, 2500, 14),
    _User("osg02", "icecube", ("glidein_startup.sh",), (1,), 180, 0.9, 4000, 26),
    _User("osg03", "ligo", ("inspiral", "coincidence"), (1, 1, 2), 45, 0.95, 2048, 20),
    _User("osg04", "dune", ("reco.sh", "simulate.sh"), (1, 4), 120, 0.7, 3000, 12),
    _User("chem01", "chemistry", ("orca", "md_run.sh"), (4, 8, 16), 240, 0.88, 2000, 5),
    _User("bio01", "genomics", ("align.sh", "call.sh", "qc.sh"), (1, 2, 8), 20, 0.35, 8000, 15),
    _User("astro01", "astronomy", ("fit.py",), (1,), 8, 0.97, 1024, 7),
    _User("ml01", "vision", ("train.py",), (4,), 150, 0.5, 6000, 1),
)
_QUEUES = (("short.q", 1800, 40), ("all.q", 8 * 3600, 240), ("long.q", 72 * 3600, 900))
_HOSTS = 120
_FAILING_HOST = "node017"


def make_jobs(
    seed: int, first_day: date, days: int, per_day: int, first_number: int = 1000
) -> Iterator[Job]:
    """Yields exactly `per_day` jobs that end on each day, in the order in which they end."""
    rng, numbers = random.Random(seed), itertools.count(first_number)
    midnight = Period(first_day, first_day).milliseconds[0] // 1000
    for day in range(days):
        jobs: list[Job] = []
        while len(jobs) < per_day:
            jobs += _submission(rng, next(numbers), midnight + day * 86400)
        yield from sorted(jobs[:per_day], key=lambda job: job.end)


def _submission(rng: random.Random, number: int, midnight: int) -> list[Job]:
    """One cluster, or array, of jobs that all end on one day."""
    [user] = rng.choices(_USERS, [user.weight for user in _USERS])
    cores, command = rng.choice(user.cores), rng.choice(user.commands)
    typical = min(user.minutes * 60 * rng.lognormvariate(0, 0.6), 16 * 3600)
    queue, limit, usual_wait = next(q for q in _QUEUES if q[1] > 2 * typical)
    submit = int(midnight + rng.triangular(0, 86399, 54000) - typical - usual_wait)
    size = rng.choice((1, 1, 1, 1, 5, 10, 25))
    jobs = []
    for index in range(size):
        wall = max(1, min(int(typical * rng.lognormvariate(0, 0.2)), limit))
        end = submit + 1 + int(usual_wait * cores**0.5 * rng.expovariate(1)) + wall
        host = f"node{rng.randrange(_HOSTS):03}"
        job = Job(
            number, index + (size > 1), user.name, user.project, command, queue, host,
            submit, end - wall, end, wall, cores,
            cpu=round(wall * cores * user.efficiency * rng.uniform(0.85, 1.02), 3),
            requested_seconds=limit,
            requested_mb=user.memory_mb * cores,
            used_kb=int(user.memory_mb * cores * 1024 * user.efficiency * rng.uniform(0.2, 0.9)),
            exit_code=int(rng.random() < (0.6 if host == _FAILING_HOST else 0.04)),
            gpus=int(user.name == "ml01"),
            is_payload=user.name == "osg03",
        )  # fmt: skip
        if midnight <= end < midnight + 86400:
            jobs.append(_with_mishap(rng, job))
    return jobs


def _with_mishap(rng: random.Random, job: Job) -> Job:
    luck = rng.random()
    if luck < 0.005:
        return replace(job, fate="never started", start=0, wall=0, cpu=0, used_kb=0)
    if luck < 0.02:
        return replace(job, fate="removed")
    if luck < 0.06:
        return replace(job, evicted=job.wall // 3)
    return job
