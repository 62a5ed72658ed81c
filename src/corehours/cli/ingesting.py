"""What every command that ingests shows of it: progress, rejects and problems."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING

from corehours.cli.options import Shared, complain, say, warn
from corehours.config import Settings, StrPath
from corehours.core.errors import CorehoursError
from corehours.lake.layout import Lake
from corehours.render import text

if TYPE_CHECKING:
    from corehours.ingestion.progress import Progress
    from corehours.ingestion.report import IngestResult


@contextmanager
def progress_bar(label: str = "Reading", unit: str = "B") -> Iterator[Progress]:
    from corehours.ingestion.progress import Progress

    if not sys.stderr.isatty():
        yield Progress()
        return
    from tqdm import tqdm

    with tqdm(desc=label, unit=unit, unit_scale=unit == "B", leave=False, delay=0.5) as bar:

        def show(done: int, expected: int) -> None:
            bar.total = expected
            bar.update(done - bar.n)

        yield Progress(show)


def rejects_warnings(result: IngestResult) -> list[str]:
    return [
        f"{text.count(report.rejects, 'record')} of {report.source} could not be read (most often: "
        f"{report.reject_reasons.most_common(1)[0][0]}). See them with: corehours sql 'FROM rejects'"
        for report in result.sources.values()
        if report.rejects
    ]


def report_rejects(result: IngestResult) -> None:
    report_problems(rejects_warnings(result), [])


def only_unsaid(settings: Settings, occasion: str, messages: Sequence[str]) -> list[str]:
    """Those that the same command did not have last time; all, if the lake cannot tell."""
    from corehours.operations.announcements import unsaid

    with suppress(CorehoursError, OSError):
        return unsaid(Lake(settings.lake), occasion, messages)
    return list(messages)


def ingest_first(
    settings: Settings, paths: Sequence[StrPath], source: str | None, *, tells: bool = True
) -> IngestResult:
    """For commands that ingest on the way to their own result."""
    from corehours.ingestion import run

    with progress_bar() as progress:
        result = run.ingest(settings, paths, source, progress=progress)
    for report in result.sources.values():
        if report.new_jobs and tells:
            say(f"Ingested {text.count(report.new_jobs, 'new record')} into {report.source}.")
    report_rejects(result)
    return result


def report_problems(warnings: Sequence[str], errors: Sequence[Exception]) -> None:
    for warning in warnings:
        warn(warning)
    for error in errors:
        complain(error)


@contextmanager
def looking_at(shared: Shared, paths: Sequence[str]) -> Iterator[tuple[Settings, str | None]]:
    """Where to find the PATHs' jobs: a lake, and the source that was named or else that they fed.

    History that is not a configured site's own goes into a lake that lasts only for this look.
    """
    settings = shared.settings
    if not paths:
        yield settings, shared.source
        return
    from corehours.ingestion.run import absolute
    from corehours.lake.writing import is_writable, scratch_lake

    sources = settings.sources.values()
    is_own = all(any(each.holds(absolute(path)) for each in sources) for path in paths)
    lands = (is_own or not sources) and is_writable(settings)
    with nullcontext(settings) if lands else scratch_lake(settings) as settings:
        result = ingest_first(settings, paths, shared.source, tells=lands)
        report_problems(result.warnings, result.errors[1:])
        if result.errors:
            raise result.errors[0]
        yield settings, next(iter(result.sources)) if len(result.sources) == 1 else shared.source
