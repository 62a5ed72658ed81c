"""One source's verdicts, for a terminal."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

import click

from corehours.core.periods import Period
from corehours.core.verdicts import CAUSES, Totals, Verdict, combined, resend_command
from corehours.reconciliation.findings import largest as largest_findings
from corehours.render.formats import Row
from corehours.render.text import count, number, table, usage, wrapped

if TYPE_CHECKING:
    import pyarrow as pa

_COLOURS = {"ok": "green", "drift": "red", "incomplete": "yellow"}


def render(days: Sequence[Verdict], findings: pa.Table, listed: int = 10) -> str:
    """One source's days, totals, causes, `listed` largest differing jobs, and verdict."""
    largest = largest_findings(findings, days, listed)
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
    remarks = notes(days, partial(_worth_saying, among_many=len(days) > 1))
    parts.append("\n".join([_verdict(days, whole), *(wrapped(note, "- ") for note in remarks)]))
    return "\n\n".join(parts)


def _days(days: Sequence[Verdict]) -> str:
    rows = [
        [
            day.day,
            "accepted" if day.accepted else day.status,
            day.local.core_hours,
            day.gracc.core_hours,
            f"{day.unexplained_percent:.2f}%",
            day.leading_cause or _by_totals(day),
        ]
        for day in days
    ]
    return table(
        ["Day", "Status", "Local hours", "GRACC hours", "Unexplained", "Cause"], rows, "llrrrl"
    )


def _by_totals(day: Verdict) -> str:
    if day.is_partly_by_totals:
        return f"{day.unpaired_percent:.2f}% by totals"
    return "totals only" if day.compared == "totals" else ""


def _sides(whole: Verdict, *, with_dates: bool) -> str:
    def moment(end: datetime | None) -> str | None:
        return end.strftime("%m-%d %H:%M" if with_dates else "%H:%M:%S") if end else None

    def side(name: str, totals: Totals) -> list[object]:
        ends = moment(totals.first_end), moment(totals.last_end)
        return [name, totals.jobs, round(totals.wall_seconds), totals.core_hours, *ends]

    def change(name: str) -> str:
        local, gracc = getattr(whole.local, name), getattr(whole.gracc, name)
        return f"{100 * (gracc - local) / local:+.2f}%" if local else "-"

    changes = ["Difference", change("jobs"), change("wall_seconds"), change("core_hours"), "", ""]
    rows: list[Sequence[object]] = [side("Local", whole.local), side("GRACC", whole.gracc), changes]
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
    status = whole.status
    headline = click.style(status.upper(), fg=_COLOURS[status], bold=True)
    if caveats := sorted(filter(None, {day.caveat() for day in days})):
        headline += f" ({', '.join(caveats)})"
    if len(days) > 1 and status != "ok":
        headline += f" on {sum(day.status == status for day in days)} of {count(len(days), 'day')}"
    if status != "ok" and not any(day.is_open for day in days):
        headline += ", accepted"
    hours = number(whole.unexplained_core_hours)
    return f"{headline}: {whole.unexplained_percent:.2f}% unexplained ({hours} core-hours)."


def _worth_saying(day: Verdict, *, among_many: bool) -> list[str]:
    checks = [
        c
        for c in day.failed_checks
        if not (among_many and c.is_built_in and c.counts_as == "drift")
    ]
    return [*(check.sentence for check in checks), *day.notes]


def notes(days: Sequence[Verdict], of_day: Callable[[Verdict], Sequence[str]]) -> Iterator[str]:
    """The days' notes, each once with its days. Several days to resend get one instruction."""
    own = {day.day: resend_command(day.day, day.day) for day in days}
    to_resend = [day.day for day in days if any(own[day.day] in note for note in of_day(day))]
    found: dict[str, list[Verdict]] = {}
    for day in days:
        for note in of_day(day):
            said = note.replace(own[day.day], "the resend below") if len(to_resend) > 1 else note
            found.setdefault(said, []).append(day)
    for note, when in found.items():
        others = f" and {count(len(when) - 1, 'more day')}" if len(when) > 1 else ""
        yield f"{when[0].day}{others}: {note}" if len(days) > 1 else note
    if len(to_resend) > 1:
        command = resend_command(to_resend[0], to_resend[-1])
        yield f"To resend the missing jobs of all {len(to_resend)} days: {command}."
