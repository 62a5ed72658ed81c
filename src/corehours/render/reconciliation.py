"""One source's verdicts, for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence
from datetime import datetime

import click

from corehours.periods import Period
from corehours.render.formats import Row
from corehours.render.text import count, number, printable, table
from corehours.verdicts import CAUSES, Totals, Verdict, combined, worst

LISTED_JOBS = 10

_COLOURS = {"ok": "green", "drift": "red", "incomplete": "yellow"}


def wrapped(sentence: str, indent: str = "") -> str:
    return textwrap.fill(
        printable(sentence), 80, initial_indent=indent, subsequent_indent=" " * len(indent),
        break_on_hyphens=False, break_long_words=False,
    )  # fmt: skip


def render(days: Sequence[Verdict], largest: Sequence[Row]) -> str:
    """`largest` holds the first of the drifting jobs."""
    whole = combined(days)
    probes = f"probe {', '.join(whole.probes)}" if whole.probes else "no probe found"
    title = f"{whole.source}, {Period(days[0].day, days[-1].day)} (UTC), {probes}"
    parts = [click.style(wrapped(title), bold=True)]
    if len(days) > 1:
        parts.append(_days(days))
    parts.append(_sides(whole, with_dates=len(days) > 1))
    if whole.causes:
        parts.append(_causes(whole))
    if largest:
        parts.append(_jobs(largest, whole))
    parts.append("\n".join([_verdict(days, whole), *_notes(days)]))
    return "\n\n".join(parts)


def _days(days: Sequence[Verdict]) -> str:
    rows = [
        [d.day, d.status, d.local.core_hours, d.gracc.core_hours, f"{d.unexplained_percent:.2f}%",
         "totals only" if d.compared == "totals" else d.leading_cause or ""]
        for d in days
    ]  # fmt: skip
    return table(
        ["Day", "Status", "Local hours", "GRACC hours", "Unexplained", "Cause"], rows, "llrrrl"
    )


def _sides(whole: Verdict, *, with_dates: bool) -> str:
    def moment(end: datetime | None) -> str | None:
        return end.strftime("%m-%d %H:%M" if with_dates else "%H:%M:%S") if end else None

    def side(name: str, totals: Totals) -> list[object]:
        ends = moment(totals.first_end), moment(totals.last_end)
        return [name, totals.jobs, round(totals.wall_seconds), totals.core_hours, *ends]

    def change(name: str) -> str:
        local, gracc = getattr(whole.local, name), getattr(whole.gracc, name)
        return f"{100 * (gracc - local) / local:+.2f}%" if local else "-"

    changes: list[object] = [
        "Difference",
        *map(change, ("jobs", "wall_seconds", "core_hours")),
        "",
        "",
    ]
    rows = [side("Local", whole.local), side("GRACC", whole.gracc), changes]
    return table(
        ["", "Jobs", "Wall seconds", "Core-hours", "First end", "Last end"], rows, "lrrrll"
    )


def _causes(whole: Verdict) -> str:
    rows = [
        [name, share.jobs, number(share.core_hours, signed=True), *CAUSES[name]]
        for name, share in whole.causes.items()
    ]
    return table(["Cause", "Jobs", "Core-hours", "Counts as", "Meaning"], rows, "lrrll")


def _jobs(largest: Sequence[Row], whole: Verdict) -> str:
    def usage(job: Row, side: str) -> str | None:
        cores, wall = job[f"{side}_cores"], job[f"{side}_wall_seconds"]
        return None if wall is None else f"{'?' if cores is None else cores} x {wall:,.0f} s"

    rows = [
        [job["job_id"], job["owner"], job["cause"], usage(job, "local"), usage(job, "gracc"),
         number(job["core_hours"], signed=True)]
        for job in largest
    ]  # fmt: skip
    listing = table(["Job", "Owner", "Cause", "Local", "GRACC", "Core-hours"], rows, "lllrrr")
    drifting = sum(s.jobs for name, s in whole.causes.items() if CAUSES[name].counts_as == "drift")
    more = drifting - len(largest)
    return f"{listing}\n... and {more:,} more; --jobs lists them all." if more > 0 else listing


def _verdict(days: Sequence[Verdict], whole: Verdict) -> str:
    status = worst(day.status for day in days)
    headline = click.style(status.upper(), fg=_COLOURS[status], bold=True)
    if len(days) > 1 and status != "ok":
        headline += f" on {sum(day.status == status for day in days)} of {count(len(days), 'day')}"
    hours = number(whole.unexplained_core_hours)
    return f"{headline}: {whole.unexplained_percent:.2f}% unexplained ({hours} core-hours)."


def _notes(days: Sequence[Verdict]) -> Iterator[str]:
    """Each once, with its days."""
    notes: dict[str, list[Verdict]] = {}
    for day in days:
        checks = [c for c in day.failed_checks if len(days) == 1 or c.suite != "drift"]
        for note in (*(c.sentence for c in checks), *day.notes):
            notes.setdefault(note, []).append(day)
    for note, when in notes.items():
        others = f" and {count(len(when) - 1, 'more day')}" if len(when) > 1 else ""
        yield wrapped(f"{when[0].day}{others}: {note}" if len(days) > 1 else note, "- ")
