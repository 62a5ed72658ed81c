"""The Python API. Heavy libraries load on first use, so that importing corehours is quick."""

import os
from collections.abc import Iterable, Sequence
from datetime import date
from typing import TYPE_CHECKING

from corehours.config import StrPath
from corehours.core import periods
from corehours.lake import site

if TYPE_CHECKING:
    import duckdb

    from corehours.ingestion.report import IngestResult
    from corehours.operations.check import Checked
    from corehours.reconciliation.run import Reconciliation

Paths = StrPath | Iterable[StrPath]
Day = str | date | None


def ingest(
    paths: Paths = (),
    *,
    source: str | None = None,
    day: Day = None,
    week: str | None = None,
    first: Day = None,
    last: Day = None,
    again: bool = False,
    lake: StrPath | None = None,
    config: StrPath | None = None,
) -> IngestResult:
    """Lands what is new in `paths`, or in the configured sources.

    If an input cannot be read, the others still land, and then CorehoursError is raised.
    """
    from corehours.ingestion import run

    period = periods.parse_period(day, week, first, last)
    result = run.ingest(site.load(config, lake), _listed(paths), source, period, again=again)
    if result.errors:
        raise result.errors[0]
    return result


def reconcile(
    paths: Paths = (),
    *,
    source: str | None = None,
    day: Day = None,
    week: str | None = None,
    first: Day = None,
    last: Day = None,
    probes: str | Sequence[str] = (),
    gracc: StrPath | None = None,
    totals: bool = False,
    lake: StrPath | None = None,
    config: StrPath | None = None,
) -> Reconciliation:
    """Ingests `paths`, then checks each source and day against GRACC. The default is yesterday.

    Drift is a result; failing to check a source raises CorehoursError.
    """
    from corehours.operations.workflow import ingest_and_reconcile

    result = ingest_and_reconcile(
        site.load(config, lake),
        _listed(paths),
        source,
        periods.parse_period(day, week, first, last, open_end=periods.yesterday()),
        gracc=gracc,
        totals_first=totals,
        probes=[probes] if isinstance(probes, str) else probes,
    )
    if result.errors:
        raise result.errors[0]
    return result


def check(
    *,
    source: str | None = None,
    gracc: StrPath | None = None,
    lake: StrPath | None = None,
    config: StrPath | None = None,
) -> Checked:
    """Ingests, then checks each finished day that is unchecked, open or recent.

    Drift is a result. If a source cannot be checked the others still are, and then CorehoursError
    is raised.
    """
    from corehours.operations import check as checking

    result = checking.check(site.load(config, lake), source, gracc)
    if result.errors:
        raise next(iter(result.errors.values()))
    return result


def connect(
    lake: StrPath | None = None, *, config: StrPath | None = None
) -> duckdb.DuckDBPyConnection:
    """DuckDB with the views `jobs`, `site_jobs`, `rejects`, `findings`, `verdicts` and `events`.

    Each query sees the lake as it then is, whatever is being ingested.
    """
    from corehours.lake import live_files, query
    from corehours.lake.layout import Lake

    database = query.open_database()
    settings = site.load(config, lake)
    live_files.define_all(database, Lake(settings.lake), settings.all_sources)
    return database


def _listed(paths: Paths) -> list[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)
