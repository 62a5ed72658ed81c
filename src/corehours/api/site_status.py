"""`status`."""

from dataclasses import asdict
from datetime import date

from corehours.api.call import Call, Day
from corehours.api.files import explaining_file_errors, safe_to_write
from corehours.api.table import TableAsText
from corehours.config import Settings, StrPath
from corehours.core import periods
from corehours.core.errors import CorehoursError


@explaining_file_errors()
def status(
    *,
    source: str | None = None,
    day: Day = None,
    prometheus: StrPath | None = None,
    lake: StrPath | None = None,
    config: StrPath | None = None,
    raise_errors: bool = True,
) -> TableAsText:
    """Gives each source's coverage, gaps, backlog and recent verdicts, in a row of its own.

    With `day`, the rows are that day's events instead: found, resent, confirmed. `prometheus` is a
    file to write for node_exporter's textfile collector, or "-" for standard output. Damage to the
    lake raises CorehoursError, unless `prometheus` is given, which has a gauge for it.
    """
    from corehours.lake import access
    from corehours.lake.damage import DamageError
    from corehours.operations.status import DamagedSource, SourceStatus, source_statuses
    from corehours.render.status import render

    if day and prometheus:
        raise CorehoursError("--prometheus is about all days. Leave out --day.")
    call = Call(lake, config)
    if day:
        return _events(call.settings, source, periods.parse_day(day))
    found = source_statuses(call.settings, source)
    statuses = [each for each in found if isinstance(each, SourceStatus)]
    unreadable = [each for each in found if isinstance(each, DamagedSource)]
    rows = [asdict(each) for each in statuses]
    result = TableAsText(
        columns=list(rows[0]) if rows else ["source"],
        rows=rows,
        text=render(statuses) if statuses or not unreadable else "",
    )
    if prometheus:
        from corehours.render.prometheus import render as as_metrics

        metrics = as_metrics(statuses, [each.source for each in unreadable])
        _write_atomically(call.settings, prometheus, metrics)
        return result
    if warning := access.openness_warning(call.lake.root):
        result.warnings.append(warning)
    if unreadable:
        result.failure = DamageError(" ".join(dict.fromkeys(each.error for each in unreadable)))
    elif damage := [file for each in statuses for file in each.damage]:
        result.failure = DamageError.of(damage)
    return result.checked(raise_errors)


def _write_atomically(settings: Settings, path: StrPath, text: str) -> None:
    import click

    safe_to_write(settings, path)
    try:
        with click.open_file(path, "w", atomic=path != "-") as file:
            file.write(text)
    except OSError as error:
        error.filename = path  # It names the draft, which the user has never seen.
        raise


def _events(settings: Settings, source: str | None, day: date) -> TableAsText:
    from corehours.core import schema
    from corehours.operations.status import stories
    from corehours.render.status import render_stories

    told = stories(settings, source, day)
    return TableAsText(
        columns=["source", "day", *(column.name for column in schema.EVENTS)],
        rows=[
            {"source": name, "day": day, **asdict(event)}
            for name, events in told.items()
            for event in events
        ],
        text=render_stories(day, told),
        notes=[] if told else [f"{day} has not been checked. Run: corehours reconcile --day {day}"],
    )
