"""Parses pieces on all cores and stages their rows, source by source."""

from collections.abc import Iterable
from concurrent.futures import Executor

import pyarrow as pa

from corehours.ingestion.chunks import Piece
from corehours.ingestion.reading import Reading
from corehours.ingestion.report import IngestResult
from corehours.ingestion.weeks import in_period
from corehours.lake.layout import Lake
from corehours.lake.sources import editing_state, read_state
from corehours.lake.stage import Stage
from corehours.periods import Period
from corehours.readers.base import Parsed
from corehours.workers import ordered_map

Work = tuple[Reading, Piece]


class Landing:
    def __init__(self, lake: Lake, pool: Executor, result: IngestResult) -> None:
        self._lake, self._pool, self._result = lake, pool, result
        self._jobs: dict[str, Stage] = {}
        self._rejects: dict[str, Stage] = {}
        self._times: dict[str, list[int]] = {}

    def take(self, work: Iterable[Work], period: Period | None) -> None:
        for reading, piece, parsed in ordered_map(self._pool, _parse, work):
            reading.note(piece, parsed)
            source, jobs = reading.source.name, reading.jobs(parsed)
            if period:
                jobs = jobs.filter(in_period(jobs, period))
            self._times[source] = sorted({*self._times.get(source, ()), *reading.times})
            del self._times[source][1:-1]
            report = self._result.of(source)
            report.bytes_read += piece.end - piece.start
            report.records += jobs.num_rows + len(parsed.rejects)
            if reading.is_thin(piece, jobs):
                with editing_state(self._lake, source) as state:
                    state.thin_files = sorted({*state.thin_files, reading.known.id})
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
        while self._rejects:
            self._rejects.popitem()[1].finish()


def _parse(work: Work) -> tuple[Reading, Piece, Parsed]:
    reading, piece = work
    return reading, piece, piece.parse(reading.reader, reading.source.attributes)
