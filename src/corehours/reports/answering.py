"""Runs a report's SQL, and checks that the rows are what its opening comments promise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

import duckdb

from corehours.core.errors import CorehoursError, nearest_name
from corehours.lake import query
from corehours.lake.query import Row
from corehours.reports.header import EXTRA_VIEWS, Report
from corehours.schedulers import registry

# DuckDB takes a PIVOT for several statements in one.
_QUERIES = (duckdb.StatementType.SELECT, duckdb.StatementType.MULTI)


@dataclass
class Answer:
    """A report's rows. The columns that they are grouped by come first."""

    report: Report
    by: list[str]
    columns: list[str]
    rows: list[Row]
    footer: list[str]
    """The lines below the table."""


def answer(
    database: query.Connection, report: Report, by: Sequence[str] = (), *, split: bool = False
) -> Answer:
    """Runs a report on a database from `chosen_jobs`. A fault in it is an error that names its file."""
    report.check_options(by, split=split)
    by = list(dict.fromkeys(by)) or report.by[:1]
    for view in report.needs:
        query.run(database, EXTRA_VIEWS[view])
    values = {"by": by, "split": split, "failed_codes": _failed_codes()}
    try:
        main, *footers = _statements(database, report, values)
        database.execute(f"CREATE OR REPLACE TABLE answer AS {main.query}", _bound(main, values))
        result = database.execute("FROM answer")
        found, rows = [column[0] for column in result.description], query.rows(result)
        lines = [
            " ".join(str(cell) for cell in row if cell is not None)
            for footer in footers
            for row in database.execute(footer.query, _bound(footer, values)).fetchall()
        ]
    except duckdb.Error as error:
        raise CorehoursError(
            f"The report {report.file} failed: {error}\nMend its SQL. To see the columns: "
            "corehours sql 'DESCRIBE jobs'. The view period_jobs has them for "
            "the period. To read whole_jobs, it has to say `-- needs: whole_jobs`."
        ) from None
    _check_columns(report, found, rows)
    for name in {*report.by} - {*by}:
        if any(row[name] is not None for row in rows):
            raise _fault(
                report,
                f"gives {name!r} though $by lacks it, so rows would repeat. Make it NULL then.",
            )
    columns = [*by, *(name for name in found if name not in report.by)]
    rows = [{name: row[name] for name in columns} for row in rows]
    return Answer(report, by, columns, rows, [line for line in lines if line])


def _statements(
    database: query.Connection, report: Report, values: Mapping[str, object]
) -> list[duckdb.Statement]:
    statements = database.extract_statements(report.sql)
    if not statements or any(each.type not in _QUERIES for each in statements):
        raise _fault(report, "must hold a SELECT, and nothing but SELECTs. For steps, use WITH.")
    for name in sorted(name for each in statements for name in each.named_parameters):
        if name not in values:
            raise _fault(report, f"has the unknown parameter ${name}. {nearest_name(name, values)}")
    parameters = statements[0].named_parameters
    # Else a column would be dropped without its rows being added up.
    if len(report.by) > 1 and "by" not in parameters:
        raise _fault(
            report,
            "offers several groupings, but does not read $by. Select each like this: "
            f"if(list_contains($by, '{report.by[0]}'), {report.by[0]}, NULL) AS {report.by[0]}",
        )
    if report.can_split and "split" not in parameters:
        raise _fault(report, "says `-- takes: split`, but does not read $split. Remove that line.")
    return statements


def _bound(statement: duckdb.Statement, values: Mapping[str, object]) -> dict[str, object]:
    """DuckDB refuses a parameter that the statement does not name."""
    return {name: values[name] for name in statement.named_parameters}


def _check_columns(report: Report, columns: Sequence[str], rows: Sequence[Row]) -> None:
    charted = [name for chart in report.charts for name in chart.columns]
    sections = [report.sections] if report.sections else []
    for key, names in (("by", report.by), ("sections", sections), ("chart", charted)):
        for name in names:
            if name not in columns:
                raise _fault(
                    report,
                    f"has no column {name!r} for its `-- {key}:` line. {nearest_name(name, columns)}",
                )
    if sections and len(columns) == 1:
        raise _fault(report, "has nothing to show in its sections. Select another column too.")
    for name in charted:
        is_numeric = all(isinstance(row[name], int | float | Decimal | None) for row in rows)
        if not is_numeric or name in (*report.by, *sections):
            raise _fault(report, f"cannot chart {name!r}. Name a column of amounts.")


def _fault(report: Report, problem: str) -> CorehoursError:
    return CorehoursError(f"The report {report.file} {problem}")


def _failed_codes() -> list[Row]:
    return [
        {"scheduler": scheduler.name, "failed_code": code, "meaning": meaning}
        for scheduler in registry.every()
        for code, meaning in scheduler.failed_codes.items()
    ]
