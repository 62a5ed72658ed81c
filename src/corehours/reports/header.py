"""A report, as the opening comments of its SQL file describe it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from corehours.core.errors import CorehoursError, nearest_name, unknown_name

EXTRA_VIEWS = {"whole_jobs": "lake/whole_jobs"}
"""The views that are built only for a report that asks, since they are slow; with their transforms."""

_CHART_KINDS = ("bars", "columns", "lines")
_FORMS = {
    "about": "TEXT",
    "title": "TEXT",
    "by": "NAME...",
    "needs": "whole_jobs",
    "takes": "split",
    "sections": "COLUMN",
    "chart": "KIND | COLUMN... | UNIT | CAPTION",
    "with": "REPORT [BY] | TITLE",
}


class Chart(NamedTuple):
    """A chart of some of a report's columns."""

    kind: str
    columns: list[str]
    unit: str
    caption: str


class Part(NamedTuple):
    """Another report on the same page."""

    name: str
    by: list[str]
    title: str


@dataclass
class Report:
    """A report's SQL, what it needs, and how its rows are shown."""

    name: str
    file: Path
    sql: str
    about: str
    title: str | None = None
    by: list[str] = field(default_factory=list)
    """What it can be grouped by; the first is the default."""
    needs: list[str] = field(default_factory=list)
    """Keys of `EXTRA_VIEWS`."""
    can_split: bool = False
    sections: str | None = None
    """The column that has a table for each of its values."""
    charts: list[Chart] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)

    def check_options(self, by: Sequence[str], *, split: bool = False) -> None:
        """Raises an error if the report cannot be grouped or split like that."""
        if split and not self.can_split:
            raise CorehoursError(f"The {self.name} report takes no --split. Leave it out.")
        if by and not self.by:
            raise CorehoursError(f"The {self.name} report takes no --by. Leave it out.")
        for name in by:
            if name not in self.by:
                raise unknown_name("grouping", name, self.by)


def read_report(name: str, file: Path) -> Report:
    """Reads a report's file. A mistake in its opening comments is an error that names the line."""
    try:
        sql = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise CorehoursError(
            f"Cannot read the report {file}: {error.strerror}. Mend that, or take it out of "
            "`reports` in the config."
        ) from None
    except UnicodeDecodeError:
        raise CorehoursError(f"The report {file} is not in UTF-8. Save it as UTF-8.") from None
    report = Report(name, file, sql, about=name)
    for number, key, value in _header_lines(sql):
        try:
            _apply(report, key, value)
        except CorehoursError as error:
            raise CorehoursError(f"{file}, line {number}: {error}") from None
    return report


def _header_lines(sql: str) -> Iterator[tuple[int, str, str]]:
    """The number, key and value of each `-- key: value` line above the first line of SQL."""
    for number, line in enumerate(map(str.strip, sql.splitlines()), 1):
        if line and not line.startswith("--"):
            return
        found = re.fullmatch(r"--\s*([A-Za-z]+):(.*)", line)
        if found and (found[1].islower() or found[1].lower() in _FORMS):
            yield number, found[1].lower(), found[2].strip()


def _apply(report: Report, key: str, value: str) -> None:
    if key not in _FORMS:
        raise CorehoursError(
            f"`{key}:` is no header line. {nearest_name(key, _FORMS)} "
            "If it is a remark, start it with a capital."
        )
    cells = [cell.strip() for cell in value.split("|")]
    match key, cells:
        case "about", _ if value:
            report.about = value
        case "title", _ if value:
            report.title = value
        case "by", [names] if names:
            report.by += _words(names.lower())
        case "needs", [view] if view in EXTRA_VIEWS:
            report.needs.append(view)
        case "takes", ["split"]:
            report.can_split = True
        case "sections", [column] if column:
            report.sections = column
        case "chart", [kind, columns, unit, caption] if _words(columns):
            if kind not in _CHART_KINDS:
                raise CorehoursError(f"Unknown chart {kind!r}. {nearest_name(kind, _CHART_KINDS)}")
            report.charts.append(Chart(kind, _words(columns), unit, caption))
        case "with", [call, title] if _words(call):
            name, *by = _words(call.lower())
            report.parts.append(Part(name, by, title))
        case _:
            raise CorehoursError(f"Write this line as `-- {key}: {_FORMS[key]}`.")


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()
