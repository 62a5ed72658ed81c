"""Parses pieces on all cores and stages their rows, source by source."""

from collections.abc import Iterable
from concurrent.futures import Executor

import pyarrow as pa

from corehours.core import tables
from corehours.core.periods import Period
from corehours.core.workers import ordered_map
from corehours.ingestion.files.chunks import Piece
from corehours.ingestion.files.weeks import in_period
from corehours.ingestion.landing import kept_ads
from corehours.ingestion.landing.admission import Admission
from corehours.ingestion.landing.continued import ContinuedJobs
from corehours.ingestion.landing.redated import PLACED, drop_redated
from corehours.ingestion.reading import Reading
from corehours.ingestion.report import IngestResult
from corehours.lake.layout import Lake
from corehours.lake.sources import editing_state, read_state
from corehours.lake.stage import Stage
from corehours.schedulers import registry
from corehours.schedulers.reader import Parsed, UnusableError

Work = tuple[Reading, Piece]


class Landing:
    """Takes pieces in with `take`, and has their rows on disk after `finish`."""

    def __init__(
        self, lake: Lake, pool: Executor, result: IngestResult, keep_ads_days: float
    ) -> None:
        self._lake, self._pool, self._result = lake, pool, result
        self._keep_ads_since = kept_ads.wanted_since(keep_ads_days)
        self._admission = Admission(lake)
        self._jobs: dict[str, Stage] = {}
        self._rejects: dict[str, Stage] = {}
        self._reject_places: dict[str, list[pa.Table]] = {}
        self._continued: dict[str, ContinuedJobs] = {}
        self._times: dict[str, list[int]] = {}

    def take(self, work: Iterable[Work], period: Period | None) -> None:
        """Parses the pieces and stages their rows, in order. With a period, only its jobs are staged."""
        for reading, piece, parsed in ordered_map(self._pool, self._parse, work):
            if isinstance(parsed, UnusableError):
                reading.refusal = reading.refusal or parsed
                continue
            if reading.refusal:
                continue
            reading.note(piece, parsed)
            source, jobs = reading.source.name, reading.jobs(parsed)
            if period:
                jobs = jobs.filter(in_period(jobs, period))
            if times := [*self._times.get(source, ()), *reading.times]:
                self._times[source] = [min(times), max(times)]
            report = self._result.of(source)
            report.bytes_read += piece.end - piece.start
            report.records += jobs.num_rows + len(parsed.rejects)
            if parsed.increments is not None:
                jobs = self._hold_continued(reading, jobs, parsed.increments)
            self.add(source, "jobs", jobs)
            if parsed.rejects:
                report.rejects += len(parsed.rejects)
                report.reject_reasons.update(reject.reason for reject in parsed.rejects)
                self.add(source, "rejects", rejects := reading.rejects(parsed))
                self._reject_places.setdefault(source, []).append(rejects.select(PLACED.names))

    def add(self, source: str, table: str, rows: pa.Table) -> None:
        """Stages rows for a source's `jobs` or `rejects`, less what was pruned or forgotten."""
        stages = self._jobs if table == "jobs" else self._rejects
        if source not in stages:
            kind = read_state(self._lake, source).kind
            stages[source] = Stage(self._lake, self._pool, table, source, kind)
        admit = self._admission.jobs if table == "jobs" else self._admission.rejects
        stages[source].add(admit(source, rows))

    def finish(self) -> None:
        """Writes all the staged rows to the lake."""
        while self._jobs:
            source, stage = self._jobs.popitem()
            self._result.of(source).new_jobs += stage.finish()
            with editing_state(self._lake, source) as state:
                state.widen(self._times.get(source, ()))
        self._land_continued()
        while self._rejects:
            self._rejects.popitem()[1].finish()
        while self._reject_places:
            source, read = self._reject_places.popitem()
            drop_redated(self._lake, source, pa.concat_tables(read))

    def _hold_continued(self, reading: Reading, jobs: pa.Table, increments: pa.Table) -> pa.Table:
        """Returns the jobs that have no interim records, and can land as they are."""
        source, kind = reading.source.name, reading.reader.kind
        if kind not in self._continued:
            self._continued[kind] = ContinuedJobs(self._lake, self._pool, registry.of(kind))
        others = self._continued[kind].hold(source, self._admission.jobs(source, jobs), increments)
        if self._continued[kind].is_full:
            self._land_continued()
        return others

    def _land_continued(self) -> None:
        for continued in self._continued.values():
            for source, gained in continued.land().items():
                self._result.of(source).new_jobs += gained

    def _parse(self, work: Work) -> tuple[Reading, Piece, Parsed | UnusableError]:
        """Parses a piece, on a worker thread, and keeps its recent ads whole."""
        reading, piece = work
        chunk = piece.chunk
        try:
            parsed = piece.parse(reading.reader, reading.source.attributes)
        except UnusableError as error:
            return reading, piece, error
        if chunk and reading.scheduler.whole_ads():
            recent = tables.floats(parsed.jobs["left_queue_time"]) >= self._keep_ads_since
            if recent.any():
                recent &= ~self._admission.refuses_ads(reading.source.name, parsed.jobs)
                kept_ads.keep(self._lake, reading.reader, chunk, parsed, recent)
        return reading, piece, parsed
