"""`advise`, `replay` and `distance`."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from corehours.cli.options import Shared, period_options, say, shared_options, warn
from corehours.cli.reports import html_option, ingest_paths
from corehours.errors import CorehoursError, unknown_name
from corehours.periods import Period
from corehours.render import formats, text

if TYPE_CHECKING:
    from corehours.scheduling.workload import Workload

_POLICIES = ("rotation", "star", "free-cores")
_FIELDS = ("submission_time", "starting_time", "finish_time")
_AMOUNT = click.FloatRange(0)
queues_option = click.option(
    "--queues", "queue_file", metavar="FILE", help="A CSV file with a row for each queue."
)


@click.command()
@click.option("--seconds", type=_AMOUNT, default=0, metavar="S", help="The job's length.")
@click.option("--files", type=_AMOUNT, default=0, metavar="N", help="Or its input files, and...")
@click.option(
    "--files-per-hour",
    "rate",
    type=_AMOUNT,
    default=0,
    metavar="N",
    help="...how fast it reads them.",
)
@click.option("--cores", type=click.IntRange(1), default=1, metavar="N", help="[1]")
@click.option("--memory-mb", type=_AMOUNT, default=0, metavar="MB", help="For the whole job.")
@click.option(
    "--count", "-n", type=click.IntRange(1), default=1, metavar="N", help="How many such jobs [1]."
)
@click.option("--jobs", "job_file", metavar="FILE", help="Or a CSV file with a row for each job.")
@queues_option
@click.option("--policy", type=click.Choice(_POLICIES), default="star", help="[star]")
@click.option(
    "--refresh",
    type=_AMOUNT,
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
    from corehours.scheduling import advice, files, qstat
    from corehours.scheduling.policy import POLICIES, Queue, Request

    request = Request(
        job["seconds"] or files.length_of(job["files"], job["rate"]), job["cores"], job["memory_mb"]
    )
    if job_file and (request != Request() or job["count"] > 1):
        raise CorehoursError(
            "--jobs describes the jobs by itself. Leave out the options for one job."
        )
    jobs = (
        files.read_jobs(job_file)
        if job_file
        else ((str(n + 1), request) for n in range(job["count"]))
    )
    try:
        history = advice.queue_history(shared.lake, shared.source)
    except NoLakeError:
        history = {}
    is_live = not queue_file and bool(os.getenv("SGE_ROOT") and shutil.which("qstat"))
    if not (queue_file or is_live):
        if not history:
            raise CorehoursError(
                "No queues are known. Give --queues FILE, load Grid Engine's settings, or ingest its history."
            )
        warn(
            "This is from history alone, which cannot see the jobs waiting now. Give --queues, or load Grid Engine's settings."
        )

    def monitor() -> list[Queue]:
        if queue_file:
            return files.read_queues(queue_file)
        return (
            advice.with_history(qstat.live_queues(), history)
            if is_live
            else advice.from_history(history)
        )

    rows = list(advice.advise(jobs, monitor, POLICIES[policy], history, refresh, why=why))
    _show_advice(shared, rows, observed=advice.OBSERVED if history else (), why=why)


def _show_advice(
    shared: Shared, rows: Sequence[formats.Row], observed: Sequence[str], *, why: bool
) -> None:
    is_table = shared.format == "table"
    shared.emit(
        ["job_id", "queue", "score", "score_after", *observed, *["why"] * (why and not is_table)],
        rows,
    )
    for row in rows if why and is_table else ():
        click.echo(f"\nJob {text.cell(row['job_id'])}:")
        for queue, reason in row["why"].items():
            click.echo(
                f"  {text.cell(queue)}: {text.cell(reason)}{' (chosen)' * (queue == row['queue'])}"
            )
    if nowhere := [text.cell(row["job_id"]) for row in rows if row["queue"] is None]:
        warn(
            f"No queue fits {text.count(len(nowhere), 'job')}: {', '.join(nowhere[:10])}.{'' if why else ' --why gives the reasons.'}"
        )
    if any(row["queue"] and row["score"] is None for row in rows):
        say("Where no fitting queue has monitoring data, jobs go to each in turn.")
    if is_table and any(row["score"] is not None for row in rows):
        say("A score ranks the queues; it is not a forecast of the wait.")


def _workload(shared: Shared, paths: Sequence[str], period: Period | None) -> "Workload":
    import pyarrow as pa

    from corehours.reports.answering import chosen_jobs
    from corehours.scheduling import batsim, workload

    if len(paths) == 1 and os.path.isfile(paths[0]):
        with pa.input_stream(paths[0]) as file:
            head = file.read(1 << 16).removeprefix(b"\xef\xbb\xbf")
            is_swf, is_batsim = workload.is_swf(head), b"requested_number_of_" in head.lower()
            if (is_swf or is_batsim) and period:
                raise CorehoursError("A workload file is replayed whole. Leave out the period.")
            if is_swf or is_batsim:
                return (
                    workload.from_swf(paths[0], head + file.read())
                    if is_swf
                    else batsim.read_workload(paths[0])
                )
    with chosen_jobs(shared.settings, ingest_paths(shared, paths), period) as database:
        database.execute("CREATE VIEW chosen AS FROM period_jobs")
        return workload.from_lake(database)


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@queues_option
@click.option(
    "--policy",
    "policies",
    multiple=True,
    type=click.Choice(["recorded", *_POLICIES]),
    help="May be repeated [all].",
)
@click.option(
    "--scheduler",
    type=click.Choice(["fcfs", "easy"], case_sensitive=False),
    default="easy",
    help="How each queue starts its jobs [easy].",
)
@click.option(
    "--refresh",
    type=_AMOUNT,
    default=60,
    metavar="S",
    help="How often policies see the queues [60].",
)
@click.option(
    "--out",
    "folder",
    type=click.Path(path_type=Path),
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
    queues = files.read_queues(queue_file) if queue_file else jobs.observed_queues()
    chosen = list(dict.fromkeys(policies)) or ["recorded", *_POLICIES]
    schedules = replaying.replay(
        jobs, queues, chosen, backfills=scheduler == "easy", refresh_seconds=refresh
    )
    cpus = sum(queue.cpus for queue in queues)
    rows = [replaying.measures(jobs, schedule, cpus) for schedule in schedules]
    if shared.format == "table":
        click.echo(text.fitted(list(rows[0]), [list(row.values()) for row in rows]))
    else:
        shared.emit(list(rows[0]), rows)
    notes = rendering.notes(jobs, queues, rows, are_observed=not queue_file)
    say("\n" + "\n".join(map(text.wrapped, notes)))
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        for schedule in schedules:
            batsim.write_jobs(folder / f"{schedule.policy}_jobs.csv", jobs, schedule.start)
    if page:
        page.write_text(rendering.page(jobs, schedules, rows, cpus, notes), encoding="utf-8")


class _ListsAfterOptions(click.Command):
    """As in the script that this replaces, `--type a b` means `--type a --type b`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spread: list[str] = []
        for word in args:
            follows_value = spread[-2:-1] in (["--type"], ["--field"])
            if follows_value and word.isidentifier() and not os.path.exists(word):
                spread.append(spread[-2])
            spread.append(word)
        return super().parse_args(ctx, spread)


@click.command(cls=_ListsAfterOptions)
@click.argument("a")
@click.argument("b")
@click.option(
    "--type",
    "types",
    multiple=True,
    metavar="TYPE...",
    help="euclidean [default], lateness, normalized_euclidean, mean_lateness.",
)
@click.option(
    "--field",
    "fields",
    multiple=True,
    metavar="FIELD...",
    help="submission_time, starting_time, finish_time [default].",
)
@click.option("--all", "everything", is_flag=True, help="Every type, on every field.")
@shared_options
def distance(
    shared: Shared, a: str, b: str, types: Sequence[str], fields: Sequence[str], everything: bool
) -> None:
    """Measure how far apart two schedules are.

    A and B are Batsim _jobs.csv files of the same jobs. Lateness is B minus A.
    """
    from corehours.scheduling.distance import MEASURES, distances

    for what, names, valid in (("type", types, MEASURES), ("field", fields, _FIELDS)):
        for name in set(names).difference(valid):
            raise unknown_name(what, name, valid)
    types = list(MEASURES) if everything else list(dict.fromkeys(types)) or ["euclidean"]
    fields = _FIELDS if everything else list(dict.fromkeys(fields)) or ["finish_time"]
    found, left_out = distances((a, b), fields, types)
    if left_out:
        warn(f"Left out {text.count(left_out, 'job')} that succeeded in only one file.")
    if shared.format == "csv":
        shared.emit(
            ["field", *types], ({"field": field} | values for field, values in found.items())
        )
    else:
        click.echo(
            formats.to_json(found[fields[0]][types[0]] if len(fields) * len(types) == 1 else found)
        )
