"""`ingest` and `index`."""

import signal
import threading
from collections.abc import Sequence

import click

import corehours
from corehours.api.ingesting import Ingested
from corehours.cli.options import (
    PeriodOptions,
    Shared,
    period_options,
    quiet_option,
    shared_options,
)
from corehours.cli.terminal import complain, say, warn
from corehours.core.errors import CorehoursError
from corehours.core.periods import now
from corehours.render import formats, text

_zone_option = click.option(
    "--tz", metavar="ZONE", help="The zone of times that carry no offset, like America/Chicago."
)


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--follow", is_flag=True, help="Keep reading as the history grows.")
@click.option(
    "--every", type=click.FloatRange(0.05, 86400), default=30, metavar="SECONDS",
    help="The pause between rounds of --follow [30].",
)  # fmt: skip
@click.option("--again", is_flag=True, help="Read everything anew, stored rejects too.")
@_zone_option
@quiet_option
@period_options
@shared_options
def ingest(
    shared: Shared,
    paths: Sequence[str],
    period: PeriodOptions,
    follow: bool,
    every: float,
    again: bool,
    tz: str | None,
    quiet: bool,
) -> int:
    """Land what is new in the lake.

    PATH is a history or accounting file, sacct's output, the folder that holds it, a glob, or - for standard
    input. The format is recognised from the content. Without PATH, reads the configured sources.
    """
    if follow:
        if any(period.values()) or again or "-" in paths:
            raise CorehoursError(
                "--follow reads files as they grow. Leave out the period, --again and -."
            )
        _follow(shared, paths, every, tz, quiet=quiet)
        return 0
    result = corehours.ingest(
        paths,
        source=shared.source,
        **period,
        tz=tz,
        again=again,
        quiet=quiet,
        **shared.site,
        raise_errors=False,
        listener=None if quiet else shared.terminal,
    )
    if not quiet:
        if result.rows or shared.format != "table":
            shared.emit(result.columns, result.rows)
        elif not result.errors:
            say("No jobs there yet.")
    _show_new_problems(result)
    return 2 if result.errors else 0


def _show_new_problems(result: Ingested) -> None:
    for warning in (*result.rejects_warnings, *result.warnings):
        if warning not in result.repeated:
            warn(warning)
    for error in result.errors:
        if str(error) not in result.repeated:
            complain(error)


def _follow(
    shared: Shared, paths: Sequence[str], every: float, tz: str | None, *, quiet: bool
) -> None:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    if not quiet:
        say(f"Following, every {every:g} s. Stop with Ctrl-C.")
    for result in corehours.follow(
        paths, source=shared.source, tz=tz, every=every, stop=stop, **shared.site
    ):
        for report in result.sources.values():
            if report.new_jobs and not quiet:
                say(
                    f"{now():%Y-%m-%d %H:%M:%S} {report.source}: "
                    f"{text.count(report.new_jobs, 'new job')}"
                )
        _show_new_problems(result)


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@_zone_option
@shared_options
def index(shared: Shared, paths: Sequence[str], tz: str | None) -> None:
    """Show each ISO week's jobs and the byte ranges that hold them."""
    result = corehours.index(paths, tz=tz, **shared.site, listener=shared.terminal)
    rows = map(_with_short_ranges, result.rows) if shared.format == "table" else result.rows
    shared.emit(result.columns, rows)


def _with_short_ranges(week: formats.Row) -> formats.Row:
    spans = [f"{span['start']}-{span['end']}" for span in week["ranges"]]
    more = f" and {len(spans) - 2} more" if len(spans) > 2 else ""
    return {**week, "ranges": ", ".join(spans[:2]) + more}
