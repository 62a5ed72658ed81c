"""`ingest` and `index`."""

import signal
import threading
from collections.abc import Sequence

import click

from corehours.cli.ingesting import only_unsaid, progress_bar, report_problems, report_rejects
from corehours.cli.options import Shared, period_options, quiet_option, say, shared_options
from corehours.core.errors import CorehoursError
from corehours.core.periods import Period, now
from corehours.render import text

_COLUMNS = ("source", "files", "bytes_read", "records", "new_jobs", "rejects")


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--follow", is_flag=True, help="Keep reading as the history grows.")
@click.option(
    "--every", type=click.FloatRange(0.05, 86400), default=30, metavar="SECONDS",
    help="The pause between rounds of --follow [30].",
)  # fmt: skip
@click.option("--again", is_flag=True, help="Read everything anew, stored rejects too.")
@quiet_option
@period_options()
@shared_options
def ingest(
    shared: Shared,
    paths: Sequence[str],
    period: Period | None,
    follow: bool,
    every: float,
    again: bool,
    quiet: bool,
) -> int:
    """Land what is new in the lake.

    PATH is a history or accounting file, the folder that holds it, a glob, or - for standard
    input. The format is recognised from the content. Without PATH, reads the configured sources.
    """
    from corehours.ingestion import run

    if follow:
        if period or again or "-" in paths:
            raise CorehoursError(
                "--follow reads files as they grow. Leave out the period, --again and -."
            )
        return _follow(shared, paths, every, quiet=quiet)
    if quiet:
        return _quietly(shared, paths, period, again=again)
    with progress_bar() as progress:
        result = run.ingest(
            shared.settings, paths, shared.source, period, again=again, progress=progress
        )
    rows = [
        {name: getattr(report, name) for name in _COLUMNS} for report in result.sources.values()
    ]
    if rows or shared.format != "table":
        shared.emit(_COLUMNS, rows)
    elif not result.errors:
        say("No jobs there yet.")
    report_rejects(result)
    report_problems(result.warnings, result.errors)
    return 2 if result.errors else 0


def _quietly(shared: Shared, paths: Sequence[str], period: Period | None, *, again: bool) -> int:
    """New jobs are no news. A warning or an error is told once, when it begins."""
    from corehours.ingestion import run

    settings = shared.settings
    occasion = " ".join(["ingest", str(shared.source), *map(run.absolute, paths)])
    result = run.ingest(settings, paths, shared.source, period, again=again)
    standing = [*result.warnings, *map(str, result.errors)]
    news = only_unsaid(settings, occasion, standing)
    report_rejects(result)
    report_problems(
        [warning for warning in result.warnings if warning in news],
        [error for error in result.errors if str(error) in news],
    )
    return 2 if result.errors else 0


def _follow(shared: Shared, paths: Sequence[str], every: float, *, quiet: bool) -> int:
    from corehours.ingestion.follow import follow

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    if not quiet:
        say(f"Following, every {every:g} s. Stop with Ctrl-C.")
    said: set[str] = set()
    for result in follow(shared.settings, paths, shared.source, every, stop):
        for report in result.sources.values():
            if report.new_jobs and not quiet:
                say(
                    f"{now():%Y-%m-%d %H:%M:%S} {report.source}: "
                    f"{text.count(report.new_jobs, 'new job')}"
                )
        report_rejects(result)
        report_problems(
            [warning for warning in result.warnings if warning not in said],
            [error for error in result.errors if str(error) not in said],
        )
        said = {*result.warnings, *map(str, result.errors)}
    return 0


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@shared_options
def index(shared: Shared, paths: Sequence[str]) -> None:
    """Show each ISO week's jobs and the byte ranges that hold them."""
    from corehours.ingestion.files import index as week_index

    with progress_bar() as progress:
        weeks = week_index.index(shared.settings, paths, progress)
    if shared.format == "table":
        for week in weeks:
            spans = [f"{span['start']}-{span['end']}" for span in week["ranges"]]
            more = f" and {len(spans) - 2} more" if len(spans) > 2 else ""
            week["ranges"] = ", ".join(spans[:2]) + more
    shared.emit(("week", "jobs", "bytes", "ranges"), weeks)
