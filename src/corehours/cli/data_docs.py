"""`data-docs`."""

from pathlib import Path

import click

from corehours.api.data_docs import write_data_docs
from corehours.cli.options import Shared, period_options, say, shared_options
from corehours.core.periods import Period


@click.command("data-docs")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder to write the pages into.",
)
@period_options()
@shared_options
def data_docs(shared: Shared, out: Path, period: Period | None) -> None:
    """Write the checks' results as Great Expectations' Data Docs.

    A page for each checked day and suite shows every expectation, met or not. The pages load
    nothing from the network. The default period is all days.
    """
    say(f"Wrote {write_data_docs(shared.settings, out, shared.source, period)}.")
