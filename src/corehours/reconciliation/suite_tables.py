"""The tables that suites test, in Arrow: `days`, `jobs` and `findings`."""

import json
import re
from collections.abc import Collection, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from corehours.core import schema
from corehours.core.errors import nearest_name
from corehours.reconciliation.measures import DayBooks
from corehours.reconciliation.suites import Check
from corehours.reconciliation.workspace import Workspace

JOB_COLUMNS = (
    "source",
    "day",
    *(column.name for column in schema.JOBS),
    *("excess_wall_seconds", "cpu_load", "jobs_with_its_id"),
)
"""Those of the lake's view, and those that job_rows.sql adds."""
ROWS_AT_ONCE = 100_000
"""Days are tested together up to about this many jobs, so that memory does not grow with the period."""
_ABOUT_ALL_COLUMNS = ("expect_table_column", "expect_column_to_exist")


def in_batches(days: Sequence[DayBooks]) -> Iterator[Sequence[DayBooks]]:
    """The days in order, in runs that are small enough to test together. No day is ever split."""
    start = jobs = 0
    for number, books in enumerate(days):
        size = max(books.local.jobs, books.gracc.jobs)
        if jobs and jobs + size > ROWS_AT_ONCE:
            yield days[start:number]
            start, jobs = number, 0
        jobs += size
    yield days[start:]


def needed(checks: Sequence[Check], available: Sequence[str]) -> list[str]:
    """The columns that these checks read. One that the table lacks is an error."""
    if not checks:
        return []
    named = {"day"}
    for check in checks:
        if check.type.startswith(_ABOUT_ALL_COLUMNS):
            named.update(available)
            continue
        for column in check.columns:
            if column not in available:
                hint = nearest_name(column, available)
                raise check.error(f"The table `{check.table}` has no column {column!r}. {hint}")
        # A condition comes in several forms, and a column too many does no harm.
        condition = json.dumps(check.kwargs.get("row_condition")).replace("\\n", " ")
        named.update(check.columns, re.findall(r"\w+", condition))
    return [column for column in available if column in named]


def days(source: str, books: Sequence[DayBooks]) -> pa.Table:
    """A row for each day, with its totals and figures."""
    figures = [
        {
            "local_jobs": each.local.jobs,
            "local_core_hours": each.local.core_hours,
            "gracc_jobs": each.gracc.jobs,
            "gracc_core_hours": each.gracc.core_hours,
            "unexplained_core_hours": each.unexplained_core_hours,
            **each.measures,
        }
        for each in books
    ]
    # One type for all, since otherwise a column's would depend on which days are in it.
    numbers = {name: [float(row[name]) for row in figures] for name in figures[0]}
    return pa.table({"source": [source] * len(books), "day": [b.day for b in books], **numbers})


def jobs(work: Workspace, books: Sequence[DayBooks], columns: Collection[str]) -> pa.Table:
    """These days' records in the lake, in the order of their ends."""
    with work.lake.reading():
        rows = work.table("job_rows", since=books[0].day, until=books[-1].day, columns=[*columns])
    return of_days(rows, books)


def of_days(rows: pa.Table, books: Sequence[DayBooks]) -> pa.Table:
    """Only the rows of these days."""
    return rows.filter(pc.is_in(rows["day"], pa.array([each.day for each in books])))
