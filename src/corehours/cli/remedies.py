"""`explain`, `resend` and `accept`."""

from collections.abc import Sequence
from pathlib import Path

import click

import corehours
from corehours.cli.options import (
    PeriodOptions,
    Shared,
    gracc_option,
    period_options,
    probe_option,
    shared_options,
)
from corehours.core.errors import CorehoursError

period_argument = click.argument("named", required=False, metavar="[DAY|WEEK]")


def _with_argument(named: str | None, period: PeriodOptions) -> PeriodOptions:
    """The period of a command that takes a day or a week as its argument too."""
    if not named:
        return period
    if any(period.values()):
        raise CorehoursError("Give one period: a day, an ISO week, or --from and --to.")
    return period | {"week": named} if "w" in named.lower() else period | {"day": named}


@click.command()
@click.argument("job")
@gracc_option
@period_options
@shared_options
def explain(shared: Shared, job: str, period: PeriodOptions, gracc: str | None) -> None:
    """Show one job beside GRACC's documents for it.

    JOB is its number (34.0) or its GlobalJobId.
    """
    result = corehours.explain(job, source=shared.source, **period, gracc=gracc, **shared.site)
    if shared.format == "table":
        click.echo(result.text)
    else:
        shared.emit(result.columns, result.rows)
    shared.terminal.finish(result)


@click.command()
@period_argument
@click.option(
    "--out",
    "folder",
    required=True,
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="Where to write.",
)
@click.option("--again", is_flag=True, help="Also the jobs that were written in the last 3 days.")
@probe_option
@gracc_option
@period_options
@shared_options
def resend(
    shared: Shared,
    named: str | None,
    period: PeriodOptions,
    folder: Path,
    again: bool,
    probes: Sequence[str],
    gracc: str | None,
) -> int:
    """Write the missing jobs as files for the probe to send.

    Checks the period again first. Documents that are wrong or doubled go into ticket.csv, for OSG.
    Nothing is sent from here. Exits with 2 if a missing job could not be written.
    """
    result = corehours.resend(
        out=folder,
        source=shared.source,
        **_with_argument(named, period),
        again=again,
        probes=probes,
        gracc=gracc,
        **shared.site,
        raise_errors=False,
        listener=shared.terminal,
    )
    if shared.format != "table":
        shared.emit(result.columns, result.rows)
    elif result.notable:
        shared.emit([name for name in result.columns if name != "file"], result.notable)
    shared.terminal.finish(result)
    return 0 if result.is_complete else 2


@click.command()
@period_argument
@click.option("--reason", required=True, metavar="TEXT", help="Why, for whoever reads it later.")
@period_options
@shared_options
def accept(shared: Shared, named: str | None, period: PeriodOptions, reason: str) -> None:
    """Sign off a known drift, an incomplete day or a gap.

    Its alert clears and its record stays. Any new difference on that day reopens it.
    """
    period = _with_argument(named, period)
    shared.show(corehours.accept(reason=reason, source=shared.source, **period, **shared.site))
