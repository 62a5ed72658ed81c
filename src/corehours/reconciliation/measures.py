"""From a day's books to its totals, and to the figures that the expectation suites test."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from corehours import periods
from corehours.lake.query import Row, rows
from corehours.periods import Period
from corehours.reconciliation.workspace import Workspace
from corehours.verdicts import CAUSES, Share, Totals, percent

_COUNTED = (
    "rejected_records ends_before_start negative_durations absurd_durations unknown_core_hours "
    "reused_ids other_resource_types site_differs unknown_vo gpus_differ"
).split()
_ROUNDING_SECONDS = 0.5
"""GRACC adds up its core-hours in floating point."""


@dataclass
class DayBooks:
    day: date
    local: Totals
    gracc: Totals
    causes: dict[str, Share]
    unexplained_core_hours: float
    measures: dict[str, float]
    summary_core_hours: float | None = None


def hours(core_seconds: Decimal | float) -> float:
    return float(core_seconds) / 3600


def day_books(work: Workspace, now: datetime, clock_tolerance: float) -> list[DayBooks]:
    """`clock_tolerance` is for totals: the seconds by which each job may have been timed otherwise."""
    by_totals, by_day = work.has_table("gracc_totals"), defaultdict(list)
    with work.lake.reading():
        for row in rows(work.run("expected_totals" if by_totals else "day_causes")):
            by_day[row["day"]].append(row)
        counts = work.run("day_health").fetchall()
    if by_totals:
        totals = {row["day"]: row for row in rows(work.database.execute("FROM gracc_totals"))}
        raw_hours = {day: total["core_hours"] for day, total in totals.items()}
    else:
        counts += work.run("day_credit").fetchall()
        raw_hours = dict(work.run("day_own_hours").fetchall())
    counted = {(day, sign): count for day, sign, count in counts}
    summary = {day: sums for day, *sums in work.run("day_summary").fetchall()}
    [[has_summary]] = work.database.sql("FROM has_summary").fetchall()
    days = []
    for day in work.period.days:
        hours_left = (Period(day, day).end - now).total_seconds() / 3600
        if by_totals:
            is_recent = hours_left > -work.settings.gracc.lag_hours
            by_day[day] += _remainder(
                by_day[day],
                totals.get(day),
                is_recent,
                work.coverage.encloses(day),
                clock_tolerance,
            )
        books = _books(day, by_day[day])
        if by_totals and day in totals:
            books.gracc.first_end, books.gracc.last_end = (
                periods.from_ms(totals[day][f"{end}_end_ms"]) for end in ("first", "last")
            )
        credited, elsewhere = summary.get(day, (0, 0))
        books.summary_core_hours = credited if has_summary else None
        raw = raw_hours.get(day, 0) if has_summary and hours_left < -1 else credited
        books.measures |= {sign: counted.get((day, sign), 0) for sign in _COUNTED}
        rejected = books.measures["rejected_records"]
        is_empty = not (books.local.jobs or books.gracc.jobs)
        books.measures |= {
            "rejected_percent": percent(rejected, rejected + books.local.jobs),
            "hours_left": max(hours_left, 0),
            "gap_seconds": work.coverage.gap_seconds(day),
            "empty_outside_history": int(is_empty and not work.coverage.encloses(day)),
            "summary_differs_percent": percent(abs(credited - raw), max(credited, raw)),
            "summary_other_site_hours": elsewhere,
        }
        days.append(books)
    return days


def _remainder(
    expected: Sequence[Row],
    actual: Row | None,
    is_recent: bool,
    is_covered: bool,
    clock_tolerance: float,
) -> list[Row]:
    """By how much GRACC's totals differ from the expected ones, as one more cause."""
    sent_jobs, sent_wall, sent_seconds = (
        sum(row[f"gracc_{name}"] for row in expected) for name in ("jobs", "wall", "seconds")
    )
    actual = actual or defaultdict(int)
    jobs = actual["jobs"] - sent_jobs
    wall = Decimal(actual["wall_seconds"]) - sent_wall
    seconds = Decimal(actual["core_hours"] * 3600) - sent_seconds
    hours_agree = abs(seconds) < _ROUNDING_SECONDS
    if not jobs and hours_agree:
        return []
    # Each job's clock may be off by the tolerance, on the mean number of cores.
    leeway = Decimal(clock_tolerance) * sent_jobs * sent_seconds / sent_wall if sent_wall > 0 else 0
    if not jobs and abs(seconds) <= leeway:
        cause = "clock_differs"
    elif (jobs if hours_agree else seconds) < 0:
        cause = "pending" if is_recent else "missing_in_gracc"
    else:
        cause = "missing_locally" if is_covered else "outside_history"
    for row in expected:
        if row["cause"] == "matched":
            row["jobs"] = max(row["jobs"] + min(jobs, 0), 0)
    amounts = {"jobs": abs(jobs), "difference": seconds, "at_stake": abs(seconds)}
    gracc_side = {"gracc_jobs": jobs, "gracc_wall": wall, "gracc_seconds": seconds}
    return [defaultdict(int, {"cause": cause, **amounts, **gracc_side})]


def _books(day: date, causes: Sequence[Row]) -> DayBooks:
    def total(column: str, counts_as: str) -> float:
        return float(
            sum(row[column] for row in causes if CAUSES[row["cause"]].counts_as == counts_as)
        )

    def larger_side(measure: str) -> float:
        reported = [row for row in causes if row["cause"] != "not_reported"]
        return float(
            max(sum(row[f"{side}_{measure}"] for row in reported) for side in ("local", "gracc"))
        )

    shares = {row["cause"]: Share(row["jobs"], hours(row["difference"])) for row in causes}
    return DayBooks(
        day,
        _totals(causes, "local"),
        _totals(causes, "gracc"),
        {cause: shares[cause] for cause in CAUSES if cause in shares},
        hours(total("at_stake", "drift")),
        {
            "unexplained_percent": percent(total("at_stake", "drift"), larger_side("seconds")),
            "drifting_jobs_percent": percent(total("jobs", "drift"), larger_side("jobs")),
            "incomplete_percent": percent(total("at_stake", "incomplete"), larger_side("seconds")),
            "incomplete_jobs_percent": percent(total("jobs", "incomplete"), larger_side("jobs")),
        },
    )


def _totals(causes: Sequence[Row], side: str) -> Totals:
    ends = [row[name] for row in causes for name in (f"{side}_first", f"{side}_last") if row[name]]
    return Totals(
        sum(row[f"{side}_jobs"] for row in causes),
        float(sum(row[f"{side}_wall"] for row in causes)),
        hours(sum(row[f"{side}_seconds"] for row in causes)),
        periods.from_ms(min(ends)) if ends else None,
        periods.from_ms(max(ends)) if ends else None,
    )
