"""Judges by totals the jobs and documents that stayed unpaired behind a hosted entrypoint."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from itertools import groupby
from typing import NamedTuple

from corehours.lake.query import Row, rows
from corehours.reconciliation.sums import ROUNDING_SECONDS
from corehours.reconciliation.workspace import Workspace


class Difference(NamedTuple):
    """What one side of a pool has too much of."""

    cause: str
    jobs: int
    seconds: float
    """Core-seconds, GRACC minus local."""


def differences(work: Workspace) -> defaultdict[date, list[Difference]]:
    """For each day, what neither the entrypoint's clock nor midnight explains."""
    with_local_users = []
    if work.may_have_local_users:
        with_local_users = work.column("days_with_local_users", is_hosted_pool=False)
    found: defaultdict[date, list[Difference]] = defaultdict(list)
    sides = rows(work.run("unpaired_totals"))
    for (day, owner, _), pool in groupby(sides, lambda s: (s["day"], s["owner"], s["fits_any"])):
        by_side = {side["is_document"]: side for side in pool}
        local, gracc = (by_side.get(side, defaultdict(int)) for side in (False, True))
        shortfall = "maybe_local" if day in with_local_users and not owner else "missing_in_gracc"
        found[day] += _of_pool(local, gracc, work.source.clock_tolerance_seconds, shortfall)
    return found


def _of_pool(local: Row, gracc: Row, tolerance: float, shortfall: str) -> Iterator[Difference]:
    def surplus(name: str, less: float = 0, more: float = 0) -> float:
        """GRACC's, beyond what either side can spare."""
        difference: float = gracc[name] - local[name]
        least, most = -local[f"spare_{name}"] - less, gracc[f"spare_{name}"] + more
        return difference - float(min(max(difference, least), most))

    jobs, cores = int(surplus("jobs")), surplus("cores")
    clock = tolerance * min(local["cores"], gracc["cores"])
    seconds = surplus("seconds", clock, clock + local["suspended_seconds"])
    # Among short jobs the clock could hide a lost one, so cores that are lacking count too.
    larger = gracc if cores > 0 else local
    by_cores = cores * larger["seconds"] / larger["cores"] if larger["cores"] else 0
    whole = gracc["seconds"] - local["seconds"]
    by_cores = min(max(by_cores, min(whole, 0)), max(whole, 0))
    seconds = max(seconds, by_cores, key=abs)
    if abs(seconds) < ROUNDING_SECONDS:
        seconds = 0
    if jobs * seconds < 0:  # Fewer jobs and more hours, or the reverse.
        yield from _with_doubts(local, gracc, shortfall, jobs, 0)
        jobs = 0
    if jobs:
        yield from _with_doubts(local, gracc, shortfall, jobs, seconds)
    elif seconds and min(local["jobs"], gracc["jobs"]) and not _doubts(local, gracc, seconds):
        yield Difference("cores_differ" if cores else "wall_differs", 0, seconds)
    elif seconds:
        yield from _with_doubts(local, gracc, shortfall, 0, seconds)


def _doubts(local: Row, gracc: Row, surplus: float) -> int:
    return int((gracc if surplus > 0 else local)["doubtful_jobs"])


def _with_doubts(
    local: Row, gracc: Row, shortfall: str, jobs: int, seconds: float
) -> Iterator[Difference]:
    """A surplus or a shortfall, less the part whose other side may still turn up."""
    is_surplus = (jobs or seconds) > 0
    side, sign = (gracc, 1) if is_surplus else (local, -1)
    unsure, sure = ("outside_history", "missing_locally") if is_surplus else ("pending", shortfall)
    unsure_jobs = min(abs(jobs), side["doubtful_jobs"])
    unsure_seconds = sign * min(abs(seconds), side["doubtful_seconds"])
    for part in (
        Difference(unsure, unsure_jobs, unsure_seconds),
        Difference(sure, abs(jobs) - unsure_jobs, seconds - unsure_seconds),
    ):
        if part.jobs or abs(part.seconds) >= ROUNDING_SECONDS:
            yield part
