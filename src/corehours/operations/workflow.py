"""What `reconcile` does from the command line and from Python: ingest, choose sources, check."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from corehours.config import Settings, StrPath
from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.core.periods import Period
from corehours.lake.site import is_retired
from corehours.lake.writing import is_writable, scratch_lake
from corehours.operations.schedule import chosen_sources
from corehours.reconciliation import judge

if TYPE_CHECKING:
    from corehours.ingestion.report import IngestResult
    from corehours.reconciliation.run import Reconciliation

Ingest = Callable[[Settings, Sequence[StrPath], str | None], "IngestResult"]


def ingest_and_reconcile(
    settings: Settings,
    paths: Sequence[StrPath],
    source: str | None,
    period: Period | None,
    *,
    gracc: StrPath | None = None,
    probes: Sequence[str] = (),
    ingest: Ingest | None = None,
    totals_first: bool = False,
) -> Reconciliation:
    """Ingests `paths` and checks their sources against GRACC. The default period is yesterday.

    Without `paths` it ingests the configured sources, since new jobs would otherwise seem lost.
    """
    judge.start()
    from corehours.ingestion import run as ingestion
    from corehours.reconciliation import run as reconciliation

    location = settings.gracc_to_use(gracc)
    ingest = _going_on_past_rejects(ingest or ingestion.ingest)
    result = reconciliation.Reconciliation()
    if paths and not is_writable(settings):
        with scratch_lake(settings) as scratch:
            return ingest_and_reconcile(
                scratch, paths, source, period, gracc=gracc, probes=probes, ingest=ingest,
                totals_first=totals_first,
            )  # fmt: skip
    # Without the config this may be another machine, which has the lake but not the history.
    updates = bool(settings.file) and is_writable(settings)
    if paths:
        landed = ingest(settings, paths, source)
        result.errors, result.warnings = landed.errors, landed.warnings
        names = [] if landed.errors else sorted(landed.sources)
        for via in {settings.source(name).via for name in names} - {"", *names}:
            if (
                updates
                and settings.readable_with(via)
                and (errors := ingest(settings, [], via).errors)
            ):
                raise errors[0]
        if not names and not landed.errors:
            raise CorehoursError(
                "There are no jobs in that PATH yet, so there is nothing to check."
            )
    else:
        # Half-read history would show as drift, so a source that fails here is not checked.
        needed = settings.readable_with(source) if source else settings.sources
        failed = set()
        for name in needed:
            if (
                updates
                and settings.source(name).is_readable
                and (source or not is_retired(settings, name))
            ):
                landed = ingest(settings, [], name)
                result.errors += landed.errors
                result.warnings += landed.warnings
                failed |= {name} if landed.errors else set()
        names = [
            n for n in chosen_sources(settings, source) if not failed & {n, settings.source(n).via}
        ]
    if len(names) > 1 and probes:
        raise CorehoursError(f"--probe applies to one source. Add --source: {', '.join(names)}.")
    if names:
        period = period or Period(periods.yesterday(), periods.yesterday())
        reconciliation.reconcile(
            settings, names, period, location, probes, result, totals_first=totals_first
        )
    return result


def _going_on_past_rejects(ingest: Ingest) -> Ingest:
    return lambda *arguments: ingest(*arguments).with_rejects_as_warnings()
