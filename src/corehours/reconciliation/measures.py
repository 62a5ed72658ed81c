"""From a day's books to its totals, and to the figures that the expectation suites test."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal

from corehours.core import periods, spans
from corehours.core.periods import Period
from corehours.core.verdicts import CAUSES, Share, Totals, percent
from corehours.lake.query import Row, rows
from corehours.reconciliation import sums
from corehours.reconciliation.workspace import Workspace

SUMMARY_CATCHES_UP = timedelta(hours=48)
_SUMMARY_IS_REDONE_FOR = timedelta(days=365)


@dataclass
class DayBooks:
    """One day's totals on both sides, and what makes up the difference between them."""

    day: date
    local: Totals
    gracc: Totals
    causes: dict[str, Share]
    unexplained_core_hours: float
    whole_core_hours: float
    """The larger side, less what is not for GRACC."""
    whole_jobs: float
    unpaired_core_hours: float
    """The larger side of what pairing by times left to totals."""
    measures: dict[str, float]
    """The figures that suites on the table `days` can test, by name."""
    summary_core_hours: float | None = None
    unpaired_percent: float | None = None

    @property
    def unexplained_percent(self) -> float:
        """All that drifts, job by job and by totals."""
        return percent(self.unexplained_core_hours, self.whole_core_hours)


def hours(core_seconds: Decimal | float) -> float:
    """Core-seconds as core-hours."""
    return float(core_seconds) / 3600


def day_books(work: Workspace, now: datetime) -> list[DayBooks]:
    """The totals and figures of each day of the period, once its jobs have been matched."""
    plan, by_day = work.plan, defaultdict(list)
    by_totals = plan.compares == "totals"
    with work.lake.reading():
        for row in rows(work.run("day_causes")):
            by_day[row["day"]].append(row)
    rejects = {day: amounts for day, *amounts in work.run("day_rejects").fetchall()}
    totals, leeways, with_local_users, other_vos = {}, {}, [], {}
    if by_totals:
        totals = {row["day"]: row for row in work.rows("gracc_totals")}
        # Only these can be timed by another's clock.
        is_hosted_pool = plan.is_hosted_pool
        if work.is_cluster or is_hosted_pool:
            with work.lake.reading():
                leeways = {row["day"]: row for row in rows(work.run("clock_leeway"))}
                if is_hosted_pool:
                    other_vos = {row["day"]: row for row in rows(work.run("hosted_vos"))}
                if work.may_have_local_users:
                    with_local_users = work.column(
                        "days_with_local_users", is_hosted_pool=is_hosted_pool
                    )
    summaries = {row["day"]: row for row in rows(work.run("day_summary"))}
    with work.lake.reading():
        lacking = dict(work.run("summary_vos").fetchall()) if summaries else {}
    days = []
    for day in work.period.days:
        age = now - Period(day, day).end
        rejected, unread = rejects.get(day, (0, 0))
        measures = {
            "rejected_records": rejected,
            "unknown_vo_in_totals": totals[day]["unknown_vo"] if day in totals else 0,
            "hours_left": max(-age.total_seconds() / 3600, 0),
            "lacks_removed_jobs": int(work.coverage.lacks_removed_jobs(day)),
            "gap_seconds": work.coverage.gap_seconds(day),
            "outside_seconds": work.coverage.outside_seconds(day) if age >= timedelta() else 0,
        }
        if by_totals:
            is_recent = age < timedelta(hours=work.settings.gracc.lag_hours)
            doubts = ("gap_seconds", "outside_seconds", "rejected_records")
            is_covered = not any(measures[name] for name in doubts)
            # An entrypoint reports all the runs of a job together, and earlier ones may be unread.
            start, end = Period(day, day).milliseconds
            is_covered &= not spans.within(work.coverage.unread, (start - 31 * periods.DAY_MS, end))
            actual = totals.get(day, defaultdict(int))
            clocks = [leeways.get(each, defaultdict(int)) for each in (day - periods.DAY, day)]
            by_day[day] += sums.remainder(
                by_day[day],
                actual,
                clocks,
                is_recent=is_recent,
                is_covered=is_covered,
                has_local_users=day in with_local_users,
            )
            by_day[day] += sums.misnamed(defaultdict(int, actual | other_vos.get(day, {})))
        books = _books(day, by_day[day])
        if day in totals:
            books.gracc.first_end, books.gracc.last_end = (
                periods.from_ms(totals[day][f"{end}_end_ms"]) for end in ("first", "last")
            )
        measures["rejected_percent"] = max(
            percent(rejected, rejected + books.local.jobs),
            percent(unread, unread + books.local.core_hours),
        )
        books.measures |= measures
        _add_summary(books, summaries.get(day), lacking.get(day, 0), age)
        days.append(books)
    return days


def _add_summary(
    books: DayBooks, summary: Row | None, lacking_by_vo: float, age: timedelta
) -> None:
    """Sites are credited from the summary, so hours that do not reach it are unexplained too."""
    books.summary_core_hours = summary["credited"] if summary else None
    summary = summary or defaultdict(int)
    should_be_whole = SUMMARY_CATCHES_UP <= age <= _SUMMARY_IS_REDONE_FOR
    short = summary["short"] * should_be_whole
    # Within the hour, the summary has not even been made.
    differs = (summary["differs"] - short) * (age > timedelta(hours=1))
    other_vo = max(lacking_by_vo - max(summary["raw"] - summary["credited"], 0), 0)
    books.measures |= {
        "summary_other_vo_percent": percent(other_vo, summary["raw"]) if summary["raw"] else 0,
        "summary_short_percent": percent(short, summary["raw"]),
        "summary_other_site_percent": percent(summary["other_site"], summary["raw"]),
        "summary_differs_percent": percent(differs, max(summary["credited"], summary["raw"])),
    }
    if (lost := short + summary["other_site"]) > hours(sums.ROUNDING_SECONDS):
        books.unexplained_core_hours += lost
        books.measures["unexplained_percent"] += percent(lost, books.whole_core_hours)


def _books(day: date, causes: Sequence[Row]) -> DayBooks:
    def total(column: str, counts_as: str) -> float:
        return float(
            sum(row[column] for row in causes if CAUSES[row["cause"]].counts_as == counts_as)
        )

    reported = [row for row in causes if row["cause"] != "not_reported"]

    def larger_side(measure: str, of: Sequence[Row] = reported) -> float:
        return float(
            max(sum(row[f"{side}_{measure}"] for row in of) for side in ("local", "gracc"))
        )

    shares = {row["cause"]: Share(row["jobs"], hours(row["difference"])) for row in causes}
    return DayBooks(
        day,
        _totals(causes, "local"),
        _totals(causes, "gracc"),
        {cause: shares[cause] for cause in CAUSES if cause in shares},
        hours(total("at_stake", "drift")),
        hours(larger_side("seconds")),
        larger_side("jobs"),
        hours(larger_side("seconds", [row for row in causes if row["cause"] == "unpaired"])),
        {
            "unpaired_drift_percent": 0,
            "unpaired_doubt_percent": 0,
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
