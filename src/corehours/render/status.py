"""`status`, for a terminal."""

from collections.abc import Sequence
from datetime import datetime

import click

from corehours import periods
from corehours.render.text import cell, count, number, size
from corehours.status import DayStatus, Interval, SourceStatus

_MOST_LINES = 12


def render(statuses: Sequence[SourceStatus]) -> str:
    return "\n\n".join(map(_source, statuses)) or "The lake is empty. Run `corehours ingest PATH`."


def _age(moment: datetime) -> str:
    minutes = max((periods.now() - moment).total_seconds(), 0) / 60
    for unit, length in (("day", 1440), ("hour", 60)):
        if minutes >= 2 * length:
            return count(minutes // length, unit)
    return count(minutes // 1, "minute")


def _source(status: SourceStatus) -> str:
    newest, unread = status.newest_record, status.unread_bytes
    lines = {
        "Records": [cell(status.jobs)],
        "Covers": [
            f"{cell(status.first_record)} to {cell(newest)} UTC" if newest else "nothing yet"
        ],
        "Newest": [f"{_age(newest)} ago"] if newest else [],
        "Gaps": list(map(_interval, status.gaps)) or ["none"],
        "Skipped": list(map(_interval, status.not_ingested)),
        "Unread": ["unknown: its path cannot be read" if unread is None else size(unread)],
        "Rejects": [cell(status.rejects)],
        "Verdicts": list(map(_day, status.verdicts)) or ["none yet; run `corehours reconcile`"],
    }
    title = click.style(status.source, bold=True)
    if status.scheduler:
        title += f" ({status.scheduler})"
    body = [
        f"  {'' if n else label:<9} {value}"
        for label, values in lines.items()
        for n, value in enumerate(_shortened(values))
    ]
    return "\n".join([title, *body])


def _shortened(values: list[str]) -> list[str]:
    if (earlier := len(values) - _MOST_LINES) <= 0:
        return values
    return [f"({earlier} earlier; --format json has all)", *values[earlier:]]


def _interval(span: Interval) -> str:
    return f"{cell(span.start)} to {cell(span.end)}"


def _day(day: DayStatus) -> str:
    details = [f"{day.day}  {day.status}"]
    if day.status == "drift":
        details.append(f"{number(day.unexplained_core_hours)} core-hours")
    if day.leading_cause:
        details.append(day.leading_cause)
    if day.accepted:
        details.append("accepted")
    elif day.status != "ok" and not day.alerts:
        details.append("raises no alert")
    return ", ".join(details)
