"""`replay`."""

from collections.abc import Sequence
from pathlib import Path

import click

import corehours
from corehours.api.replaying import REPLAYED_POLICIES, SCHEDULERS
from corehours.cli.options import (
    AMOUNT,
    Choice,
    PeriodOptions,
    Shared,
    html_option,
    period_options,
    queues_option,
    shared_options,
)
from corehours.render import text


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@queues_option
@click.option(
    "--policy",
    "policies",
    multiple=True,
    type=Choice(REPLAYED_POLICIES),
    help="May be repeated [all].",
)
@click.option(
    "--scheduler",
    type=Choice(SCHEDULERS),
    default="easy",
    help="How each queue starts its jobs [easy].",
)
@click.option(
    "--refresh",
    type=AMOUNT,
    default=60,
    metavar="S",
    help="How often policies see the queues [60].",
)
@click.option(
    "--out",
    "folder",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="Write POLICY_jobs.csv there.",
)
@html_option
@period_options
@shared_options
def replay(
    shared: Shared,
    paths: Sequence[str],
    period: PeriodOptions,
    queue_file: str | None,
    policies: Sequence[str],
    scheduler: str,
    refresh: float,
    folder: Path | None,
    page: Path | None,
) -> None:
    """Simulate a period under each queue policy.

    PATH is an SWF file, a Batsim _jobs.csv, or history to ingest; without it, replays the lake.
    """
    result = corehours.replay(
        paths,
        queues=queue_file,
        policies=policies,
        scheduler=scheduler,
        refresh=refresh,
        out=folder,
        html=page,
        source=shared.source,
        **period,
        **shared.site,
        raise_errors=False,
        listener=shared.terminal,
    )
    if shared.format == "table":
        click.echo(text.fitted(result.columns, [list(row.values()) for row in result.rows]))
    else:
        shared.emit(result.columns, result.rows)
    shared.terminal.finish(result, notes=["", *map(text.wrapped, result.notes)])
