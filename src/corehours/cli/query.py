"""`sql` and `status`."""

import os
import shutil
import sys
import tempfile
from datetime import date
from pathlib import Path

import click

from corehours.cli.options import Shared, say, shared_options, warn
from corehours.cli.outputs import refuse_input
from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.lake import access
from corehours.lake.damage import DamageError

_TABLE_ROWS = 1000


@click.command()
@click.argument("statement", metavar="QUERY")
@shared_options
def sql(shared: Shared, statement: str) -> None:
    """Query the views jobs, site_jobs, rejects, findings, verdicts and events.

    QUERY is DuckDB's SQL, a file that holds it, or - for standard input.

    \b
      corehours sql "SELECT owner, sum(core_hours) FROM jobs GROUP BY owner"
    """
    import duckdb

    from corehours.lake import query, views
    from corehours.lake.sources import chosen_names
    from corehours.render import relations

    if statement == "-":
        statement = sys.stdin.read()
    elif os.path.isfile(statement) or (statement.endswith(".sql") and len(statement.split()) == 1):
        statement = Path(statement).read_text(encoding="utf-8-sig")
    if not statement.strip():
        raise CorehoursError("The query is empty. Try: corehours sql 'FROM jobs LIMIT 5'")
    lake = shared.lake
    # The answer waits in a file, so that a slow pager never holds up an ingest.
    with tempfile.NamedTemporaryFile("w+", encoding="utf-8", newline="") as answer:
        try:
            with query.scratch_database() as database, lake.reading():
                names = chosen_names(lake, shared.source)
                configured = {} if shared.source else shared.settings.all_sources
                views.define_all(database, lake, names, configured, statement)
                if (result := database.sql(statement)) is None:
                    return
                is_cut = relations.write(answer, shared.format, result, _TABLE_ROWS)
        except duckdb.Error as error:
            raise CorehoursError(
                f"{error}\nTo see the columns: corehours sql 'DESCRIBE jobs'"
            ) from None
        answer.seek(0)
        shutil.copyfileobj(answer, sys.stdout)
    if is_cut:
        say(f"These are the first {_TABLE_ROWS:,} rows. --format csv or json gives them all.")


@click.command()
@click.option(
    "--prometheus",
    is_flag=False,
    flag_value="-",
    metavar="[FILE]",
    help="Metrics for node_exporter's textfile collector.",
)
@click.option("--day", metavar="DAY", help="Tell that day's story: found, resent, confirmed.")
@shared_options
def status(shared: Shared, prometheus: str | None, day: str | None) -> None:
    """Show each source's coverage, gaps, backlog and recent verdicts."""
    from dataclasses import asdict

    from corehours.operations.status import DamagedSource, SourceStatus, source_statuses
    from corehours.render import status as rendering

    if day and prometheus:
        raise CorehoursError("--prometheus is about all days. Leave out --day.")
    if day:
        _tell(shared, periods.parse_day(day))
        return
    found = source_statuses(shared.settings, shared.source)
    statuses = [each for each in found if isinstance(each, SourceStatus)]
    unreadable = [each for each in found if isinstance(each, DamagedSource)]
    if prometheus:
        from corehours.render.prometheus import render

        metrics = render(statuses, [each.source for each in unreadable])
        refuse_input(shared, Path(prometheus))
        try:
            with click.open_file(prometheus, "w", atomic=prometheus != "-") as file:
                file.write(metrics)
        except OSError as error:
            error.filename = prometheus  # It names the draft, which the user has never seen.
            raise
    elif shared.format == "table":
        click.echo(rendering.render(statuses) if statuses or not unreadable else "")
    else:
        rows = [asdict(each) for each in statuses]
        shared.emit(list(rows[0]) if rows else ["source"], rows)
    if not prometheus:
        if warning := access.openness_warning(shared.lake.root):
            warn(warning)
        if unreadable:
            raise DamageError(" ".join(dict.fromkeys(each.error for each in unreadable)))
        if damage := [each for source in statuses for each in source.damage]:
            raise DamageError.of(damage)


def _tell(shared: Shared, day: date) -> None:
    from dataclasses import asdict

    from corehours.core import schema
    from corehours.operations.status import stories
    from corehours.render.status import render_stories

    told = stories(shared.settings, shared.source, day)
    if shared.format != "table":
        rows = ({"source": s, "day": day, **asdict(e)} for s, story in told.items() for e in story)
        shared.emit(["source", "day", *(column.name for column in schema.EVENTS)], rows)
    elif told:
        click.echo(render_stories(day, told))
    else:
        say(f"{day} has not been checked. Run: corehours reconcile --day {day}")
