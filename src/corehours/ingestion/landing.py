"""Parses pieces on all cores and stages their rows, source by source."""

import math
from collections.abc import Iterable
from concurrent.futures import Executor
from datetime import date, timedelta

import pyarrow as pa

from corehours import periods, tables
from corehours.ingestion.chunks import Piece
from corehours.ingestion.continued import ContinuedJobs
from corehours.ingestion.reading import Reading
from corehours.ingestion.report import IngestResult
from corehours.ingestion.weeks import in_period
from corehours.lake import ad_store
from corehours.lake.layout import Lake
from corehours.lake.sources import editing_state, read_state
from corehours.lake.stage import Stage
from corehours.periods import Period
from corehours.readers.base import Parsed
from corehours.readers.gridengine.reporting import WithIncrements
from corehours.readers.htcondor import whole_ads
from corehours.workers import ordered_map

Work = tuple[Reading, Piece]


class Landing:
    def __init__(
        self, lake: Lake, pool: Executor, result: IngestResult, keep_ads_days: float
    ) -> None:
        self._lake, self._pool, self._result = lake, pool, result
        oldest = periods.now() - timedelta(days=keep_ads_days)
        self._keep_ads_since = periods.to_ms(oldest) if keep_ads_days else math.inf
        ad_store.forget_before(lake, oldest.date() if keep_ads_days else date.max)
        self._jobs: dict[str, Stage] = {}
        self._rejects: dict[str, Stage] = {}
        self._continued = ContinuedJobs(lake, pool)
        self._times: dict[str, list[int]] = {}

    def take(self, work: Iterable[Work], period: Period | None) -> None:
        for reading, piece, parsed in ordered_map(self._pool, self._parse, work):
            reading.note(piece, parsed)
            source, jobs = reading.source.name, reading.jobs(parsed)
            if period:
                jobs = jobs.filter(in_period(jobs, period))
            self._times[source] = sorted({*self._times.get(source, ()), *reading.times})
            del self._times[source][1:-1]
            report = self._result.of(source)
            report.bytes_read += piece.end - piece.start
            report.records += jobs.num_rows + len(parsed.rejects)
            if isinstance(parsed, WithIncrements):
                jobs = self._continued.hold(source, jobs, parsed.increments)
                if self._continued.is_full:
                    self._land_continued()
            self.add_jobs(source, jobs)
            if parsed.rejects:
                report.rejects += len(parsed.rejects)
                report.reject_reasons.update(reject.reason for reject in parsed.rejects)
                if source not in self._rejects:
                    self._rejects[source] = Stage.for_rejects(self._lake, self._pool, source)
                self._rejects[source].add(reading.rejects(parsed))

    def add_jobs(self, source: str, jobs: pa.Table) -> None:
        if source not in self._jobs:
            kind = read_state(self._lake, source).kind
            self._jobs[source] = Stage.for_jobs(self._lake, self._pool, source, kind)
        self._jobs[source].add(jobs)

    def finish(self) -> None:
        """After this, all that was taken is on disk."""
        while self._jobs:
            source, stage = self._jobs.popitem()
            self._result.of(source).new_jobs += stage.finish()
            with editing_state(self._lake, source) as state:
                state.widen(self._times.get(source, ()))
        self._land_continued()
        while self._rejects:
            self._rejects.popitem()[1].finish()

    def _land_continued(self) -> None:
        for source, gained in self._continued.land().items():
            self._result.of(source).new_jobs += gained

    def _parse(self, work: Work) -> tuple[Reading, Piece, Parsed]:
        reading, piece = work
        chunk, form = piece.chunk, whole_ads.form_of(reading.reader)
        parsed = piece.parse(reading.reader, reading.source.attributes)
        if chunk and form:
            left = tables.floats(parsed.jobs["left_queue_time"])
            if (recent := left >= self._keep_ads_since).any():
                first, last = (
                    periods.from_ms(t).date() for t in (left[recent].min(), left[recent].max())
                )
                ads = whole_ads.pack(reading.reader, chunk, parsed, recent)
                ad_store.keep(self._lake, form, first, last, ads)
        return reading, piece, parsed
