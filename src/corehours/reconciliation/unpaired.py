"""Judges by totals the jobs and documents that stayed unpaired behind a hosted entrypoint."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import groupby
from typing import NamedTuple

from corehours.core.verdicts import CAUSES, Share, percent
from corehours.lake.query import Row, rows
from corehours.reconciliation.measures import DayBooks, hours
from corehours.reconciliation.sums import ROUNDING_SECONDS
from corehours.reconciliation.workspace import Workspace


class Difference(NamedTuple):
    """What one side of a pool has too much of."""

    cause: str
    jobs: int
    seconds: float
    """Core-seconds, GRACC minus local."""


def add_to(work: Workspace, days: Sequence[DayBooks]) -> None:
    """Moves what differs by totals from `unpaired` to its cause, and gives the suites its share."""
    by_day = _differences(work)
    for books in days:
        _add(books, by_day[books.day])


def _add(books: DayBooks, differences: Sequence[Difference]) -> None:
    def weight(*counts_as: str) -> tuple[float, float]:
        own = [each for each in differences if CAUSES[each.cause].counts_as in counts_as]
        lost, jobs = sum(hours(abs(each.seconds)) for each in own), sum(each.jobs for each in own)
        return lost, max(percent(lost, books.whole_core_hours), percent(jobs, books.whole_jobs))

    shares = defaultdict(lambda: Share(0, 0), books.causes)
    for cause, jobs, seconds in differences:
        shares[cause].jobs += jobs
        shares[cause].core_hours += hours(seconds)
        shares["unpaired"].core_hours -= hours(seconds)
    books.causes = {cause: shares[cause] for cause in CAUSES if cause in shares}
    books.unpaired_percent = round(percent(books.unpaired_core_hours, books.whole_core_hours), 6)
    lost, books.measures["unpaired_drift_percent"] = weight("drift")
    books.unexplained_core_hours += lost
    if any(weight("incomplete")):
        _, books.measures["unpaired_doubt_percent"] = weight("drift", "incomplete")


def _differences(work: Workspace) -> defaultdict[date, list[Difference]]:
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
    jobs, cores, seconds = _surplus(local, gracc, tolerance)
    is_in_doubt = (gracc if seconds > 0 else local)["doubtful_jobs"]
    if jobs * seconds < 0:  # Fewer jobs and more hours, or the reverse.
        yield from _with_doubts(local, gracc, shortfall, jobs, 0)
        jobs = 0
    if seconds and not jobs and local["jobs"] and gracc["jobs"] and not is_in_doubt:
        yield Difference("cores_differ" if cores else "wall_differs", 0, seconds)
    else:
        yield from _with_doubts(local, gracc, shortfall, jobs, seconds)


def _surplus(local: Row, gracc: Row, tolerance: float) -> tuple[int, float, float]:
    """GRACC's jobs, cores and core-seconds less the local ones, beyond what either side can spare."""

    def beyond(name: str, less: float = 0, more: float = 0) -> float:
        difference = float(gracc[name] - local[name])
        least, most = -local[f"spare_{name}"] - less, gracc[f"spare_{name}"] + more
        return difference - _within(difference, least, most)

    clock = tolerance * min(local["cores"], gracc["cores"])
    by_time = beyond("seconds", clock, clock + local["suspended_seconds"])
    # Among short jobs the clock could hide a lost one, so each core counts with the mean wall time.
    cores = beyond("cores")
    larger = gracc if cores > 0 else local
    by_cores = cores * larger["seconds"] / larger["cores"] if larger["cores"] else 0
    by_cores = _within(by_cores, *sorted((0, gracc["seconds"] - local["seconds"])))
    seconds = max(by_time, by_cores, key=abs)
    return int(beyond("jobs")), cores, seconds if abs(seconds) >= ROUNDING_SECONDS else 0


def _within(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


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
