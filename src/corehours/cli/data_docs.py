"""`data-docs`."""

from pathlib import Path

import click

import corehours
from corehours.cli.options import PeriodOptions, Shared, period_options, shared_options


@click.command("data-docs")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder to write the pages into.",
)
@period_options
@shared_options
def data_docs(shared: Shared, out: Path, period: PeriodOptions) -> None:
    """Write the checks' results as Great Expectations' Data Docs.

    A page for each checked day and suite shows every expectation, met or not. The pages load
    nothing from the network. The default period is all days.
    """
    shared.terminal.finish(corehours.data_docs(out, source=shared.source, **period, **shared.site))
