"""A report's answer, for a terminal and as a page."""

import math
from collections.abc import Sequence
from heapq import nlargest
from typing import Any

from corehours.lake.query import Row
from corehours.render import text
from corehours.reports.answering import Answer
from corehours.reports.header import Chart

_TIME_COLUMNS = ("hour", "day", "week", "month")
_BARS = 12


def _sections(answer: Answer) -> list[tuple[str | None, list[str], list[Row]]]:
    """The answer's tables, each with its heading, columns and rows."""
    key = answer.report.sections
    if key is None or key not in answer.columns:
        return [(None, answer.columns, answer.rows)]
    columns = [column for column in answer.columns if column != key]
    groups: dict[str, list[Row]] = {}
    for row in answer.rows:
        groups.setdefault(text.cell(row[key]), []).append(row)
    return [(f"By {name.replace('_', ' ')}", columns, rows) for name, rows in groups.items()]


def _cells(columns: Sequence[str], rows: Sequence[Row]) -> list[list[object]]:
    return [[row.get(column) for column in columns] for row in rows]


def for_terminal(answer: Answer) -> str:
    """The tables, fitted to the terminal's width, and the lines below them."""
    tables = []
    for title, columns, rows in _sections(answer):
        table = text.fitted(columns, _cells(columns, rows))
        tables.append(f"{title}\n{table}" if title else table)
    return "\n\n".join([*tables, *map(text.printable, answer.footer)])


def page(answer: Answer, parts: Sequence[Answer], about: str) -> str:
    """A self-contained page. `parts` are the answers of the reports that its `with` lines name."""
    from corehours.render import html

    report = answer.report
    sections = [
        _for_page(each, part.title, most_rows=8)
        for each, part in zip(parts, report.parts, strict=True)
    ]
    # Above other reports, a single row is shown as headline figures.
    is_headline = bool(parts) and len(answer.rows) <= 1
    return html.page(
        "report",
        title=report.title or report.about,
        about=about,
        headline=answer.rows[0] if is_headline and answer.rows else None,
        sections=sections if is_headline else [_for_page(answer), *sections],
    )


def _for_page(answer: Answer, title: str | None = None, most_rows: int = 2000) -> dict[str, Any]:
    sections = _sections(answer) if answer.rows else []
    return {
        "title": title,
        "charts": {
            chart.caption + (f", {heading.lower()}" if heading else ""): _draw(
                chart, _labelling(answer, columns, rows), rows
            )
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


def _labelling(answer: Answer, columns: Sequence[str], rows: Sequence[Row]) -> list[str]:
    """The columns that label a chart: those grouped by, or else those before the first number."""
    if grouped := [name for name in answer.by if name in columns]:
        return grouped
    leading = columns[: max(text.key_count(_cells(columns, rows)), 1)]
    charted = {name for chart in answer.report.charts for name in chart.columns}
    return [name for name in leading if name != "meaning" and name not in charted]


def _amount(value: Any) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _draw(chart: Chart, keys: Sequence[str], rows: Sequence[Row]) -> str:
    from corehours.render import charts

    is_timeline = len(keys) == 1 and keys[0] in _TIME_COLUMNS
    if is_timeline:
        rows = [row for row in rows if row[keys[0]] is not None] or rows
    else:
        rows = nlargest(
            _BARS, rows, lambda row: sum(_amount(row[name]) or 0 for name in chart.columns)
        )
    series = {
        text.words(column): [_amount(row[column]) for row in rows] for column in chart.columns
    }
    if is_timeline and chart.kind == "lines" and rows[0][keys[0]] is not None:
        return charts.lines([row[keys[0]] for row in rows], series, chart.unit)
    labels = [" / ".join(text.cell(row[key]) for key in keys) for row in rows]
    return (charts.columns if is_timeline else charts.bars)(labels, series, chart.unit)
