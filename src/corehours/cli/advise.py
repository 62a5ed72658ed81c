"""`advise`."""

from typing import Any

import click

import corehours
from corehours.api.replaying import POLICY_NAMES
from corehours.cli.options import AMOUNT, Choice, Shared, queues_option, shared_options
from corehours.cli.terminal import say
from corehours.render import text


@click.command()
@click.option("--seconds", type=AMOUNT, default=0, metavar="S", help="The job's length.")
@click.option("--files", type=AMOUNT, default=0, metavar="N", help="Or its input files, and...")
@click.option(
    "--files-per-hour",
    type=AMOUNT,
    default=0,
    metavar="N",
    help="...how fast it reads them.",
)
@click.option("--cores", type=click.IntRange(1), default=1, metavar="N", help="[1]")
@click.option("--memory-mb", type=AMOUNT, default=0, metavar="MB", help="For the whole job.")
@click.option(
    "--count", "-n", type=click.IntRange(1), default=1, metavar="N", help="How many such jobs [1]."
)
@click.option("--jobs", metavar="FILE", help="Or a CSV file with a row for each job.")
@queues_option
@click.option("--policy", type=Choice(POLICY_NAMES), default="star", help="[star]")
@click.option(
    "--refresh",
    type=AMOUNT,
    default=0,
    metavar="S",
    help="Read the queues anew this often [never].",
)
@click.option("--why", is_flag=True, help="Show each queue's score, or why the job does not fit.")
@shared_options
def advise(shared: Shared, queue_file: str | None, why: bool, **options: Any) -> None:
    """Choose a queue for each job.

    The queues come from --queues, else from qstat or from sinfo and squeue, else from history alone.
    """
    result = corehours.advise(
        **options,
        queues=queue_file,
        why=why,
        source=shared.source,
        **shared.site,
        listener=shared.terminal,
    )
    is_table = shared.format == "table"
    shared.emit([name for name in result.columns if name != "why" or not is_table], result.rows)
    if why and is_table:
        for row in result.rows:
            click.echo(f"\nJob {text.cell(row['job_id'])}:")
            for queue, reason in row["why"].items():
                mark = " (chosen)" if queue == row["queue"] else ""
                click.echo(f"  {text.cell(queue)}: {text.cell(reason)}{mark}")
    shared.terminal.problems(result.warnings)
    shared.terminal.finish(result)
    if is_table and any(row["score"] is not None for row in result.rows):
        say("A score ranks the queues; it is not a forecast of the wait.")
