"""`status`, for a terminal."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime

import click

from corehours.core import periods
from corehours.lake.events import Event
from corehours.operations.status import DayStatus, Gap, Interval, SourceStatus
from corehours.render.text import cell, count, number, size

_MOST_LINES = 12


def render(statuses: Sequence[SourceStatus]) -> str:
    """A block of lines for each source."""
    return "\n\n".join(map(_source, statuses)) or "The lake is empty. Run `corehours ingest PATH`."


def _age(moment: datetime) -> str:
    minutes = max((periods.now() - moment).total_seconds(), 0) / 60
    for unit, length in (("day", 1440), ("hour", 60)):
        if minutes >= 2 * length:
            return count(minutes // length, unit)
    return count(minutes // 1, "minute")


def _covers(status: SourceStatus) -> list[str]:
    if not status.newest_record:
        return ["nothing yet"]
    lines = [f"{cell(status.first_record)} to {cell(status.covered_until)} UTC"]
    if status.covered_until != status.newest_record:
        lines.append(f"and only some of the jobs that ended up to {cell(status.newest_record)}")
    return lines


def _source(status: SourceStatus) -> str:
    newest, unread = status.newest_record, status.unread_bytes
    lines = {
        "Damaged": status.damage,
        "Alerts": list(map(cell, status.alerts)),
        "Records": [cell(status.jobs)],
        "Covers": _covers(status),
        "Newest": [f"{_age(newest)} ago"] if newest else [],
        "Gaps": list(map(_gap, status.gaps)) or ["none"],
        "Skipped": list(map(_interval, status.not_ingested)),
        "Unread": ["unknown: its path cannot be read" if unread is None else size(unread)],
        "Rejects": [cell(status.rejects)],
        "Verdicts": list(map(_day, status.verdicts)) or ["none yet; run `corehours reconcile`"],
    }
    title = click.style(status.source, bold=True)
    if status.scheduler:
        title += f" ({status.scheduler})"
    if status.retired:
        title += ", retired"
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


def _gap(gap: Gap) -> str:
    return f"{_interval(gap)}, accepted" if gap.accepted else _interval(gap)


def _day(day: DayStatus) -> str:
    details = [f"{day.day}  {day.status} {day.caveat or ''}".rstrip()]
    if day.status == "drift":
        details.append(f"{number(day.unexplained_core_hours)} core-hours")
    if day.leading_cause:
        details.append(day.leading_cause)
    if day.accepted:
        details.append("accepted")
    elif day.status != "ok" and not day.alerts:
        details.append("raises no alert")
    if day.has_newer_records:
        details.append("but records have landed since: check it again")
    return ", ".join(details)


def render_stories(day: date, stories: Mapping[str, Sequence[Event]]) -> str:
    """A day's events, under a heading for each source."""
    parts = []
    for source, story in stories.items():
        title = click.style(f"{source}, {day}", bold=True)
        parts.append("\n  ".join([title, *told_story(story)]))
    return "\n\n".join(parts)


def told_story(story: Sequence[Event]) -> list[str]:
    """A line for each of a day's events: found, resent, confirmed or accepted."""
    return [
        f"{cell(event.at)} UTC  {_told(event, story[:position])}"
        + (f" ({event.user})" if event.user else "")
        for position, event in enumerate(story)
    ]


def _told(event: Event, earlier: Sequence[Event]) -> str:
    if event.event == "resent":
        return f"Resent: {count(event.jobs or 0, 'job')}, written to {cell(event.note)}"
    if event.event == "accepted":
        return f"Accepted: {cell(event.note)}"
    was_open = any(each.event == "verdict" and each.status != "ok" for each in earlier)
    details = [event.status or ""]
    if event.status == "drift":
        details.append(f"{number(event.unexplained_core_hours or 0)} core-hours")
    details += [count(event.jobs, "job")] if event.jobs else []
    details += [event.note] if event.note else []
    if event.status == "ok":
        return f"{'Confirmed' if was_open else 'Checked'}: {', '.join(details)}"
    is_still_open = was_open and earlier[-1].status != "ok"
    return f"{'Still open' if is_still_open else 'Found'}: {', '.join(details)}"
