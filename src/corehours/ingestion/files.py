"""Reads what is new under one PATH."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import chain

from corehours import spans
from corehours.errors import CorehoursError
from corehours.ingestion import catalog, checkpoints, listing, per_job, weeks
from corehours.ingestion.chunks import CHUNK_BYTES, Piece, pieces
from corehours.ingestion.content import Content, stamp
from corehours.ingestion.landing import Landing, Work
from corehours.ingestion.naming import Naming
from corehours.ingestion.opening import naming_errors, open_history, shown, unreadable
from corehours.ingestion.progress import Progress, Stopped
from corehours.ingestion.reading import Reading
from corehours.ingestion.report import IngestResult
from corehours.ingestion.roots import Root
from corehours.lake.layout import Lake
from corehours.periods import Period
from corehours.readers.htcondor.history import HistoryReader
from corehours.readers.recognise import NotHistoryError


@dataclass
class Run:
    """What all the inputs of one ingest share."""

    lake: Lake
    pool: Executor
    naming: Naming
    landing: Landing
    progress: Progress
    result: IngestResult
    period: Period | None = None
    again: bool = False


class PathIngest:
    def __init__(self, run: Run, path: str, wanted: str | None) -> None:
        self._run = run
        self._root = root = Root.load(run.lake, path)
        if (
            run.again
            or root.wanted != wanted
            or not set(root.sources) <= set(run.lake.source_names())
        ):
            root.stamps, root.sources, root.wanted = {}, [], wanted
        with naming_errors(run.lake, path):
            self._files, self._strict = root.list_files()
        self._changed = {p: s for p, s in self._files.items() if not root.unchanged(p, s)}
        self._readings: list[Reading] = []
        self._holds: dict[str, list[int]] = {}
        self._stamps: dict[str, str] = {}
        self._others: list[CorehoursError] = []
        self._whole = True
        """Whether every file was read to its end."""
        run.progress.expected += sum(s.st_size for s in self._changed.values() if s)

    def work(self) -> Iterator[Work]:
        small = {path: s for path, s in self._changed.items() if s and listing.is_per_job(path)}
        try:
            for path in sorted(self._changed.keys() - small.keys(), key=self._age):
                yield from self._guarded(path, self._file_work(path))
            yield from self._guarded(self._root.path, self._per_job_work(small))
        except Stopped:
            self._whole = False

    def _age(self, path: str) -> tuple[int, str]:
        status = self._files[path]
        return status.st_mtime_ns if status else 0, path

    def _guarded(self, path: str, work: Iterator[Work]) -> Iterator[Work]:
        """One bad file does not stop the others."""
        try:
            with naming_errors(self._run.lake, path):
                yield from work
        except NotHistoryError as error:
            (self._run.result.errors if self._strict else self._others).append(error)
        except CorehoursError as error:
            self._whole = False
            # A file that is gone has just been rotated.
            is_there = path == self._root.path or os.path.lexists(path)
            if is_there and str(error) not in map(str, self._run.result.errors[-1:]):
                self._run.result.errors.append(error)

    def _file_work(self, path: str) -> Iterator[Work]:
        run = self._run
        with Content(path) as content:
            if not (opened := open_history(run.lake, content)):
                self._stamps[path] = content.stamp
                return
            reader, known = opened
            wanted = self._root.wanted or run.naming.wanted_for(path, None)
            source = run.naming.claim(shown(path), self._root.path, wanted, reader, known)
            reading = Reading(path, source, reader, known, content.stamp)
            reading.file_starts.update(known.file_starts)
            self._readings.append(reading)
            start = reached = 0 if run.again else known.checkpoint
            if content.size is not None:
                run.progress.expected -= start
            stopped = False
            try:
                for piece in run.progress.reading(content, self._pieces(content, reading, start)):
                    reached = reached if piece.state == "unclosed" else piece.end
                    yield reading, piece
            except Stopped:
                stopped = True
            if not content.is_stream:
                catalog.confirm(run.lake, content, known, reached)
                reading.confirmed, reading.finished = True, not stopped
            if stopped:
                raise Stopped

    def _pieces(self, content: Content, reading: Reading, start: int) -> Iterator[Piece]:
        run, reader = self._run, reading.reader
        little_left = start and content.size is not None and content.size - start < CHUNK_BYTES
        if not run.period or content.is_stream or little_left:
            return pieces(content, reader, start)
        index, _ = weeks.update(run.lake, run.pool, content, reader, reading.known, run.progress)
        reading.file_starts.update(index.file_starts)
        self._holds[reading.path] = index.times
        ranges = spans.subtract(index.ranges_of(run.period), [(0, start)])
        if content.size is not None:
            run.progress.expected = run.progress.done + sum(end - first for first, end in ranges)
        return chain(
            (piece for first, end in ranges for piece in pieces(content, reader, first, end)),
            pieces(content, reader, max(index.length, start)),
        )

    def _per_job_work(self, files: dict[str, os.stat_result]) -> Iterator[Work]:
        if not files:
            return
        run, root, reader, known = self._run, self._root, HistoryReader(), catalog.stream_file()
        source = run.naming.claim(root.path, root.path, root.wanted, reader, known)
        failed: dict[str, OSError] = {}
        for members, piece in per_job.joined(files, failed):
            self._readings.append(Reading(root.path, source, reader, known, members=members))
            self._stamps.update((path, stamp(files[path])) for path in members.paths)
            run.progress.advance(piece.end)
            yield self._readings[-1], piece
            if run.progress.should_stop():
                raise Stopped
        # The probe deletes these files as it goes.
        for path, error in failed.items():
            if not isinstance(error, FileNotFoundError):
                raise unreadable(path, error)

    def record(self) -> None:
        """Once the rows have landed."""
        run, root = self._run, self._root
        for reading in self._readings:
            run.result.of(reading.source.name).files += (
                len(reading.members.paths) if reading.members else 1
            )
        root.sources = sorted({*root.sources, *(r.source.name for r in self._readings)})
        for source in root.sources:
            run.result.of(source)
        self._report_leftovers()
        confirmed = [reading for reading in self._readings if reading.confirmed]
        if run.period:
            for reading in confirmed:
                holds = self._holds.get(reading.path, []) + reading.times
                checkpoints.note_period(run.lake, reading, holds, run.period)
            return
        for reading in confirmed:
            checkpoints.advance(run.lake, reading)
        finished = [reading for reading in confirmed if reading.finished]
        for source in {reading.source.name for reading in finished}:
            checkpoints.close_gaps(
                run.lake, source, [r for r in finished if r.source.name == source]
            )
        self._remember(finished)

    def _remember(self, finished: list[Reading]) -> None:
        run, root = self._run, self._root
        if not all(self._files.values()) or not listing.can_be_reread(root.path):
            return
        kept = {
            path: s
            for path, s in root.stamps.items()
            if path in self._files and path not in self._changed
        }
        if self._whole:
            gap = root.follow(finished, kept)
            if gap:
                source = next(r.source.name for r in finished if r.known.id == root.live_id)
                run.result.warnings.append(checkpoints.add_gap(run.lake, source, gap))
        unclosed = {p: n for p, n in root.unclosed_bytes.items() if p in kept}
        unclosed |= {r.path: r.unclosed_bytes for r in finished if r.unclosed_bytes}
        stamps = kept | self._stamps | {reading.path: reading.stamp for reading in finished}
        replace(root, stamps=stamps, unclosed_bytes=unclosed).save(run.lake)

    def _report_leftovers(self) -> None:
        result, root = self._run.result, self._root
        for reading in self._readings:
            if reading.unclosed_bytes and not listing.is_schedulers_own(reading.path):
                result.warnings.append(
                    f"{shown(reading.path)} ends in {reading.unclosed_bytes:,} bytes that are not "
                    "a whole record. They are read once the record is finished."
                )
        if not self._others:
            return
        if root.sources:
            result.warnings += [f"Skipped: {error}" for error in self._others[:5]]
        elif len(self._others) == 1:
            result.errors += self._others
        else:
            result.errors.append(
                CorehoursError(f"{root.path} has no job history. {self._others[0]}")
            )
