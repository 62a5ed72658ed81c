"""From a day's books to its totals, and to the figures that the expectation suites test."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from corehours import periods
from corehours.lake.query import Row, rows
from corehours.periods import Period
from corehours.reconciliation.matching import Matching
from corehours.verdicts import CAUSES, Share, Totals, percent

_HEALTH = (
    "rejected_records",
    "ends_before_start",
    "negative_durations",
    "absurd_durations",
    "unknown_core_hours",
    "reused_ids",
    "other_resource_types",
)


@dataclass
class DayBooks:
    day: date
    local: Totals
    gracc: Totals
    causes: dict[str, Share]
    unexplained_core_hours: float
    measures: dict[str, float]


def hours(core_seconds: Decimal | float) -> float:
    return float(core_seconds) / 3600


def day_books(matching: Matching, now: datetime) -> list[DayBooks]:
    by_day = defaultdict(list)
    for row in rows(matching.run("day_causes")):
        by_day[row["day"]].append(row)
    with matching.lake.reading():
        health = {(day, sign): count for day, sign, count in matching.run("day_health").fetchall()}
    days = []
    for day in matching.period.days:
        books = _books(day, by_day[day])
        books.measures |= {sign: health.get((day, sign), 0) for sign in _HEALTH}
        rejected = books.measures["rejected_records"]
        is_empty = not (books.local.jobs or books.gracc.jobs)
        books.measures |= {
            "rejected_percent": percent(rejected, rejected + books.local.jobs),
            "hours_left": max((Period(day, day).end - now).total_seconds(), 0) / 3600,
            "gap_seconds": matching.coverage.gap_seconds(day),
            "empty_outside_history": int(is_empty and not matching.coverage.encloses(day)),
        }
        days.append(books)
    return days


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
