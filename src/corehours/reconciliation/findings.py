"""Views of a findings table, for the terminal and the pages."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.verdicts import Verdict, causes_that_count_as


def drifting(findings: pa.Table, days: Sequence[Verdict]) -> pa.Table:
    """The drifting jobs of some days of one source."""
    for column, values in (
        ("source", [days[0].source]),
        ("day", [day.day for day in days]),
        ("cause", causes_that_count_as("drift")),
    ):
        findings = findings.filter(pc.is_in(findings[column], pa.array(values)))
    return findings


def largest(findings: pa.Table, days: Sequence[Verdict], how_many: int) -> list[dict[str, Any]]:
    """The drifting jobs with the most unexplained core-hours."""
    jobs = drifting(findings, days)
    order = pc.sort_indices(jobs, [("unexplained_core_hours", "descending")])
    return list(jobs.take(order[:how_many]).to_pylist())


def jobs_by_hour(findings: pa.Table, days: Sequence[Verdict]) -> dict[str, list[int]]:
    """For each cause, how many of its jobs ended in each hour of the day."""
    jobs = drifting(findings, days)
    hours = pc.hour(pc.coalesce(jobs["local_end"], jobs["gracc_end"]))
    counts = pa.table({"cause": jobs["cause"], "hour": hours}).drop_null()
    by_cause: dict[str, list[int]] = {}
    for row in counts.group_by(["cause", "hour"]).aggregate([([], "count_all")]).to_pylist():
        by_cause.setdefault(row["cause"], [0] * 24)[row["hour"]] = row["count_all"]
    return dict(sorted(by_cause.items()))
