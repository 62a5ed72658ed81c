"""`advise`."""

import math
from collections.abc import Sequence
from typing import Any

import click

from corehours.cli.options import (
    AMOUNT,
    POLICY_NAMES,
    Choice,
    Shared,
    queues_option,
    say,
    shared_options,
    warn,
)
from corehours.core.errors import CorehoursError
from corehours.render import formats, text


@click.command()
@click.option("--seconds", type=AMOUNT, default=0, metavar="S", help="The job's length.")
@click.option("--files", type=AMOUNT, default=0, metavar="N", help="Or its input files, and...")
@click.option(
    "--files-per-hour",
    "rate",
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
@click.option("--jobs", "job_file", metavar="FILE", help="Or a CSV file with a row for each job.")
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
def advise(
    shared: Shared,
    job_file: str | None,
    queue_file: str | None,
    policy: str,
    refresh: float,
    why: bool,
    **job: Any,
) -> None:
    """Choose a queue for each job.

    The queues come from --queues, else from Grid Engine's qstat, else from history alone.
    """
    from corehours.lake.layout import NoLakeError
    from corehours.schedulers import registry
    from corehours.schedulers.queues import Queue, Request
    from corehours.scheduling import advice, files
    from corehours.scheduling.policy import POLICIES

    request = Request(
        job["seconds"] or files.length_of(job["files"], job["rate"]), job["cores"], job["memory_mb"]
    )
    if math.isnan(sum(job.values())) or (job["files"] and not job["rate"]):
        raise CorehoursError(
            "Give the job's length as --seconds, or as --files and --files-per-hour."
        )
    if job_file and (request != Request() or job["count"] > 1):
        raise CorehoursError(
            "--jobs describes the jobs by itself. Leave out the options for one job."
        )
    jobs = (
        files.read_jobs(job_file, warn)
        if job_file
        else ((str(n + 1), request) for n in range(job["count"]))
    )
    try:
        history = advice.queue_history(shared.lake, shared.source)
    except NoLakeError:
        history = {}
    live_queues = None if queue_file else registry.queue_monitor()
    if not (queue_file or live_queues):
        if not history:
            raise CorehoursError(
                "No queues are known. "
                "Give --queues FILE, load Grid Engine's settings, or ingest its history."
            )
        warn(
            "This is from history alone, which cannot see the jobs waiting now. "
            "Give --queues, or load Grid Engine's settings."
        )

    def monitor() -> list[Queue]:
        if queue_file:
            return files.read_queues(queue_file, warn)
        if live_queues:
            return advice.with_history(live_queues(), history)
        return advice.from_history(history)

    rows = list(advice.advise(jobs, monitor, POLICIES[policy], history, refresh, why=why))
    _show_advice(shared, rows, observed=advice.OBSERVED if history else (), why=why)


def _show_advice(
    shared: Shared, rows: Sequence[formats.Row], observed: Sequence[str], *, why: bool
) -> None:
    is_table = shared.format == "table"
    columns = ["job_id", "queue", "score", "score_after", *observed]
    shared.emit([*columns, "why"] if why and not is_table else columns, rows)
    if why and is_table:
        for row in rows:
            click.echo(f"\nJob {text.cell(row['job_id'])}:")
            for queue, reason in row["why"].items():
                mark = " (chosen)" if queue == row["queue"] else ""
                click.echo(f"  {text.cell(queue)}: {text.cell(reason)}{mark}")
    if nowhere := [text.cell(row["job_id"]) for row in rows if row["queue"] is None]:
        hint = "" if why else " --why gives the reasons."
        warn(f"No queue fits {text.count(len(nowhere), 'job')}: {', '.join(nowhere[:10])}.{hint}")
    if any(row["queue"] and row["score"] is None for row in rows):
        say("Where no fitting queue has monitoring data, jobs go to each in turn.")
    if is_table and any(row["score"] is not None for row in rows):
        say("A score ranks the queues; it is not a forecast of the wait.")
