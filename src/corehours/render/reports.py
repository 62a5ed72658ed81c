"""A report's answer, for a terminal and as a page."""

from collections.abc import Sequence
from heapq import nlargest
from itertools import groupby
from typing import Any

from corehours.lake.query import Row
from corehours.render import text
from corehours.reports.answering import Answer
from corehours.reports.catalogue import Chart

_TIME_COLUMNS = ("hour", "day", "week", "month")
_BARS = 12


def _sections(answer: Answer) -> list[tuple[str | None, list[str], list[Row]]]:
    if not (by := answer.report.sections):
        return [(None, answer.columns, answer.rows)]
    columns = [column for column in answer.columns if column != by]
    groups = groupby(answer.rows, lambda row: str(row[by]))
    return [(f"By {name.replace('_', ' ')}", columns, list(rows)) for name, rows in groups]


def _cells(columns: Sequence[str], rows: Sequence[Row]) -> list[list[object]]:
    return [[row.get(column) for column in columns] for row in rows]


def for_terminal(answer: Answer) -> str:
    tables = []
    for title, columns, rows in _sections(answer):
        table = text.fitted(columns, _cells(columns, rows))
        tables.append(f"{title}\n{table}" if title else table)
    return "\n\n".join([*tables, *answer.footer])


def for_page(answer: Answer, title: str | None = None, most_rows: int = 2000) -> dict[str, Any]:
    sections = _sections(answer) if answer.rows else []
    return {
        "title": title,
        "charts": {
            chart.caption + (f", {heading.lower()}" if heading else ""): _draw(chart, columns, rows)
            for heading, columns, rows in sections
            for chart in answer.report.charts
        },
        "tables": [
            {
                "title": heading,
                "columns": columns,
                "rows": _rounded(columns, rows[:most_rows]),
                "more": len(rows) - most_rows,
            }
            for heading, columns, rows in sections
            # As part of a larger page, a long timeline is told by its chart.
            if not (title and columns[0] in _TIME_COLUMNS and len(rows) > most_rows)
        ],
        "is_empty": not sections,
        "footer": answer.footer,
    }


def _rounded(columns: Sequence[str], rows: Sequence[Row]) -> list[Row]:
    rounded = (text.evenly_rounded([row[column] for row in rows]) for column in columns)
    return [dict(zip(columns, values, strict=True)) for values in zip(*rounded, strict=True)]


def _draw(chart: Chart, columns: Sequence[str], rows: Sequence[Row]) -> str:
    from corehours.render import charts

    keys = columns[: text.key_count(_cells(columns, rows))]
    keys = [key for key in keys if key != "meaning"]
    is_timeline = len(keys) == 1 and keys[0] in _TIME_COLUMNS
    if is_timeline:
        rows = [row for row in rows if row[keys[0]] is not None] or rows
    else:
        rows = nlargest(_BARS, rows, lambda row: sum(row[name] or 0 for name in chart.columns))
    series = {text.words(column): [row[column] for row in rows] for column in chart.columns}
    if is_timeline and chart.kind == "lines":
        return charts.lines([row[keys[0]] for row in rows], series, chart.unit)
    labels = [" / ".join(text.cell(row[key]) for key in keys) for row in rows]
    return (charts.columns if is_timeline else charts.bars)(labels, series, chart.unit)
