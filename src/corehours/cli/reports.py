"""`report` and `export`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

import corehours
from corehours.api.exporting import FORMS
from corehours.api.reporting import ReportTable, groupings
from corehours.cli.options import (
    Choice,
    PeriodOptions,
    Shared,
    html_option,
    period_options,
    shared_options,
)

zone_option = click.option(
    "--tz", "zone", default="UTC", metavar="ZONE", help="Days and weeks in this time zone [UTC]."
)


@click.command()
@click.argument("name", required=False)
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--by", multiple=True, metavar="A,B", help="What to group by.")
@click.option("--split", is_flag=True, help="Spread each job's hours over the days that it ran.")
@click.option("--exclude", multiple=True, metavar="OWNER", help="Leave out an owner, or a pattern.")
@zone_option
@html_option
@period_options
@shared_options
def report(
    shared: Shared,
    name: str | None,
    paths: Sequence[str],
    period: PeriodOptions,
    by: Sequence[str],
    split: bool,
    exclude: Sequence[str],
    zone: str,
    page: Path | None,
) -> None:
    """Answer a usage question; alone, list the reports.

    Ingests any PATH first. Without a period, it covers the whole lake.
    """
    if name and by and paths:  # In `--by owner week`, the second word arrives as a PATH.
        known = groupings(name, **shared.site)
        more = [path for path in paths if path in known and not Path(path).exists()]
        by, paths = [*by, *more], [path for path in paths if path not in more]
    result = corehours.report(
        name,
        paths,
        by=by,
        split=split,
        exclude=exclude,
        tz=zone,
        html=page,
        source=shared.source,
        **period,
        **shared.site,
        raise_errors=False,
        listener=shared.terminal,
    )
    if shared.format != "table" or not isinstance(result, ReportTable):
        shared.show(result)
    elif result.rows:
        click.echo(result.for_terminal())
        shared.terminal.finish(result, notes=())
    else:
        shared.terminal.finish(result, notes=[result.if_empty])


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Where to write [standard output].",
)
@click.option(
    "--as",
    "kind",
    type=Choice(FORMS),
    help="The form [by FILE's ending; csv].",
)
@click.option(
    "--anonymize", is_flag=True, help="Replace names with pseudonyms, and drop free text."
)
@zone_option
@period_options
@shared_options
def export(
    shared: Shared,
    paths: Sequence[str],
    period: PeriodOptions,
    out: Path | None,
    kind: str | None,
    anonymize: bool,
    zone: str,
) -> None:
    """Write jobs to a file, for analysis or a simulator."""
    result = corehours.export(
        paths,
        out=out or sys.stdout.buffer,
        form=kind,
        default_form="json" if shared.format == "json" else "csv",
        anonymize=anonymize,
        tz=zone,
        source=shared.source,
        **period,
        **shared.site,
        listener=shared.terminal,
    )
    shared.terminal.finish(result)
