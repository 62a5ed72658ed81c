"""`replay`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from corehours.cli.ingesting import looking_at
from corehours.cli.options import (
    AMOUNT,
    POLICY_NAMES,
    Choice,
    Shared,
    html_option,
    period_options,
    queues_option,
    say,
    shared_options,
    warn,
)
from corehours.cli.outputs import write_page, writing
from corehours.core.errors import CorehoursError
from corehours.core.periods import Period
from corehours.render import text

if TYPE_CHECKING:
    from corehours.scheduling.workload import Workload


def _workload_file(path: str, period: Period | None) -> Workload | None:
    """None for any other file, such as job history."""
    from corehours.ingestion.files.content import READ_ERRORS, Content
    from corehours.ingestion.files.opening import unreadable
    from corehours.scheduling import batsim, swf

    try:
        with Content(path) as content:
            head = content.head[content.start :]
            is_swf, is_batsim = swf.is_swf(path, head), b"requested_number_of_" in head.lower()
            if (is_swf or is_batsim) and period:
                raise CorehoursError("A workload file is replayed whole. Leave out the period.")
            if not is_swf:
                return batsim.read_workload(path) if is_batsim else None
            data = bytearray()
            while more := content.read(content.start + len(data), 1 << 24):
                data += more
    except READ_ERRORS as error:
        raise unreadable(path, error) from None
    return swf.read_workload(path, bytes(data))


def _workload(shared: Shared, paths: Sequence[str], period: Period | None) -> Workload:
    from corehours.reports.answering import chosen_jobs
    from corehours.scheduling import workload

    if len(paths) == 1 and os.path.isfile(paths[0]) and (jobs := _workload_file(paths[0], period)):
        return jobs
    with looking_at(shared, paths) as seen, chosen_jobs(*seen, period) as database:
        database.execute("CREATE VIEW chosen AS FROM period_jobs")
        return workload.from_lake(database)


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@queues_option
@click.option(
    "--policy",
    "policies",
    multiple=True,
    type=Choice(["recorded", *POLICY_NAMES]),
    help="May be repeated [all].",
)
@click.option(
    "--scheduler",
    type=Choice(["fcfs", "easy"]),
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
@period_options()
@shared_options
def replay(
    shared: Shared,
    paths: Sequence[str],
    period: Period | None,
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
    from corehours.render import replay as rendering
    from corehours.scheduling import batsim, files
    from corehours.scheduling import replay as replaying

    jobs = _workload(shared, paths, period)
    if not queue_file:
        jobs.fit_to_machine()
    queues = files.read_queues(queue_file, warn) if queue_file else jobs.observed_queues()
    chosen = list(dict.fromkeys(policies)) or ["recorded", *POLICY_NAMES]
    schedules = replaying.replay(
        jobs, queues, chosen, backfills=scheduler == "easy", refresh_seconds=refresh
    )
    cpus = sum(queue.cpus for queue in queues)
    rows = [replaying.measures(jobs, schedule, cpus) for schedule in schedules]
    if shared.format == "table":
        click.echo(text.fitted(list(rows[0]), [list(row.values()) for row in rows]))
    else:
        shared.emit(list(rows[0]), rows)
    notes = rendering.notes(jobs, queues, rows, are_observed=not queue_file) + jobs.remarks
    say("\n" + "\n".join(map(text.wrapped, notes)))
    inputs = [*paths, queue_file]
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        for schedule in schedules:
            with writing(shared, file := folder / f"{schedule.policy}_jobs.csv", inputs):
                batsim.write_jobs(file, jobs, schedule.start)
    if page:
        write_page(shared, page, rendering.page(jobs, schedules, rows, cpus, notes), inputs)
