"""`sql` and `status`."""

import os
import sys
from pathlib import Path

import click

import corehours
from corehours.cli.options import Shared, shared_options


@click.command()
@click.argument("statement", metavar="QUERY")
@shared_options
def sql(shared: Shared, statement: str) -> None:
    """Query the views jobs, site_jobs, rejects, findings, verdicts and events.

    QUERY is DuckDB's SQL, a file that holds it, or - for standard input.

    \b
      corehours sql "SELECT owner, sum(core_hours) FROM jobs GROUP BY owner"
    """
    query: str | Path = statement
    if statement == "-":
        query = sys.stdin.read()
    elif os.path.isfile(statement) or (statement.endswith(".sql") and len(statement.split()) == 1):
        query = Path(statement)
    shared.terminal.finish(
        corehours.sql(
            query, source=shared.source, out=sys.stdout, format=shared.format, **shared.site
        )
    )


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
    result = corehours.status(
        source=shared.source, day=day, prometheus=prometheus, **shared.site, raise_errors=False
    )
    if prometheus:
        return
    if shared.format != "table":
        shared.emit(result.columns, result.rows)
    elif result.rows or not day:
        click.echo(result.text)
    shared.terminal.finish(result, notes=None if shared.format == "table" else ())
