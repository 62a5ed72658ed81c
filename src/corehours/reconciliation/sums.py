"""The causes that can be told from a day's totals alone. Each is a row like those of day_causes.sql."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from corehours.lake.query import Row

ROUNDING_SECONDS = 0.5
"""GRACC adds up its core-hours in floating point."""


def remainder(
    expected: Sequence[Row],
    actual: Row,
    clocks: Sequence[Row],
    *,
    is_recent: bool,
    is_covered: bool,
    has_local_users: bool,
) -> list[Row]:
    """By how much GRACC's totals differ from the expected ones, as one more cause.

    `clocks` has the rows of clock_leeway.sql for the day before, and for this one.
    """
    sent_jobs, sent_wall, sent_seconds = (
        sum(row[f"gracc_{name}"] for row in expected) for name in ("jobs", "wall", "seconds")
    )
    jobs = actual["jobs"] - sent_jobs
    wall = Decimal(actual["wall_seconds"]) - sent_wall
    seconds = Decimal(actual["core_hours"] * 3600) - sent_seconds
    hours_agree = abs(seconds) < ROUNDING_SECONDS
    if not jobs and hours_agree:
        return []
    if _is_only_the_clock(jobs, float(wall), float(seconds), *clocks):
        cause = "clock_differs"
    elif not jobs and abs(wall) < 1:
        cause = "cores_differ"
    elif (jobs if hours_agree else seconds) < 0:
        cause = "pending" if is_recent else "maybe_local" if has_local_users else "missing_in_gracc"
    else:
        cause = "missing_locally" if is_covered else "outside_history"
    for row in expected:
        if row["cause"] == "matched":
            row["jobs"] = max(row["jobs"] + min(jobs, 0), 0)
    amounts = {"jobs": abs(jobs), "difference": seconds, "at_stake": abs(seconds)}
    gracc_side = {"gracc_jobs": jobs, "gracc_wall": wall, "gracc_seconds": seconds}
    return [defaultdict(int, {"cause": cause, **amounts, **gracc_side})]


def _is_only_the_clock(jobs: int, wall: float, seconds: float, before: Row, day: Row) -> bool:
    """The first three are GRACC's totals less the expected ones."""
    # Another clock changes core-hours only through the wall time.
    through_wall = abs(wall) * max(day["most_cores"], before["most_cores"])
    least = -day["seconds_short"] - day["seconds_seen_late"] * (jobs < before["late_jobs"])
    most = day["seconds_over"] + before["late_seconds"] * (jobs > -day["late_jobs"])
    fewest = -day["late_jobs"] - day["reruns"]
    is_in_range = fewest <= jobs <= before["late_jobs"] and least <= seconds <= most
    return bool(is_in_range and abs(seconds) <= through_wall + ROUNDING_SECONDS)


def misnamed(actual: Row) -> list[Row]:
    """The causes for hours that GRACC has under another site or VO, or on 0 cores.

    They earn the site nothing, but are in GRACC's totals already, so they add to neither side.
    """
    found = {
        "site_differs": (actual["other_site_jobs"], Decimal(actual["other_site_hours"] * 3600)),
        "vo_differs": (actual["other_vo_jobs"], Decimal(actual["other_vo_hours"] * 3600)),
        "no_cores": (actual["coreless_jobs"], 0),
    }
    return [
        defaultdict(int, {"cause": cause, "jobs": jobs, "at_stake": seconds})
        for cause, (jobs, seconds) in found.items()
        if jobs
    ]
