"""Reads what is new under one PATH."""

import os
import stat
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field
from datetime import date
from functools import cache, partial
from itertools import chain

from corehours.core import periods, spans
from corehours.core.errors import CorehoursError
from corehours.core.periods import Period
from corehours.coverage.extent import Extent
from corehours.coverage.timeline import Timeline
from corehours.coverage.windows import timeline_for
from corehours.ingestion import checkpoints
from corehours.ingestion.files import (
    catalog,
    leftovers,
    listing,
    neighbours,
    per_job,
    rotations,
    weeks,
    zones,
)
from corehours.ingestion.files.chunks import CHUNK_BYTES, Piece, pieces
from corehours.ingestion.files.content import Content, stamp
from corehours.ingestion.files.following import follow
from corehours.ingestion.files.opening import (
    described,
    named,
    naming_errors,
    open_history,
    shown,
    unreadable,
)
from corehours.ingestion.files.refusal import refuse_if_hopeless
from corehours.ingestion.files.roots import Files, Root
from corehours.ingestion.landing.staging import Landing, Work
from corehours.ingestion.naming import Naming
from corehours.ingestion.progress import Progress, Stopped
from corehours.ingestion.reading import Reading
from corehours.ingestion.report import IngestResult
from corehours.lake.coverage_store import read_pauses
from corehours.lake.layout import Lake
from corehours.lake.sources import read_state
from corehours.schedulers import registry
from corehours.schedulers.reader import Reader, UnusableError
from corehours.schedulers.recognise import NotHistoryError

_MOST_PASSES = 5
_LOOK_AGAIN_MS = periods.MINUTE_MS
"""A run that finds nothing new writes nothing if the last one was this recent."""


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
    zone: str = ""
    """From --tz."""
    given_up: dict[str, set[date]] = field(default_factory=dict)
    """For a source with a default name, the days of rows that a configured source holds instead."""


class PathIngest:
    """One PATH's part of an ingest: `work` reads, and `record` notes how far it came."""

    def __init__(self, run: Run, path: str, wanted: str | None) -> None:
        self._run = run
        self._root = root = Root.load(run.lake, path)
        self._had_jobs = bool(root.sources and root.stamps)
        if run.again or root.wanted != wanted or set(root.sources) - set(run.lake.source_names()):
            root.stamps, root.sources, root.wanted = {}, [], wanted
        zone = run.zone or run.naming.configured_zone(wanted)
        self._has_new_zone = bool(zone) and zone != root.zone
        if self._has_new_zone:
            root.stamps, root.zone = {}, zone
        self.readings: list[Reading] = []
        self._files: Files = {}
        self._stamps = dict(root.stamps)
        """The stamp of each file that has been read to its end, as it was then."""
        self._skipped: list[CorehoursError] = []
        self._failed: set[str] = set()
        self._has_read_all = True
        self._pauses_of = cache(partial(read_pauses, run.lake))
        with naming_errors(run.lake, path):
            rotations.note_earlier(run.lake, path)
            self._changed = self._list()

    def _list(self) -> Files:
        """Looks at the PATH, and returns the files that have to be opened."""
        self._looked = periods.now_ms()
        self._files, self._strict = self._root.list_files(self._run.lake)
        changed = {
            path: status
            for path, status in self._files.items()
            if not status or self._stamps.get(path) != stamp(status)
        }
        self._run.progress.expected += sum(s.st_size for s in changed.values() if s)
        return changed

    def work(self) -> Iterator[Work]:
        """Yields the new pieces, the oldest file first. If files rotate meanwhile, it looks again."""
        changed = self._changed
        try:
            for _ in range(_MOST_PASSES):
                per_job_files = {
                    path: s for path, s in changed.items() if s and listing.is_per_job(path)
                }
                for path in sorted(changed.keys() - per_job_files.keys(), key=self._age):
                    yield from self._guarded(path, self._file_work(path))
                yield from self._guarded(self._root.path, self._per_job_work(per_job_files))
                if not self._has_rotated():
                    return
                self._has_read_all, self._skipped, self._failed = True, [], set()
                changed = self._list()
        except Stopped:
            pass
        self._has_read_all = False

    def _has_rotated(self) -> bool:
        """Whether a name has come, gone or been given to another file since the PATH was listed."""

        def identities(files: Files) -> dict[str, int]:
            return {p: s.st_ino for p, s in files.items() if s and not listing.is_per_job(p)}

        listed = identities(self._files)
        if not self._can_be_reread or (self._files and not listed):
            return False
        try:
            return identities(self._root.list_files(self._run.lake)[0]) != listed
        except CorehoursError, OSError:  # The PATH itself is gone, which the next run reports.
            return False

    @property
    def _can_be_reread(self) -> bool:
        is_regular = (status and stat.S_ISREG(status.st_mode) for status in self._files.values())
        return listing.can_be_reread(self._root.path) and all(is_regular)

    def _age(self, path: str) -> tuple[int, str]:
        status = self._files[path]
        return status.st_mtime_ns if status else 0, path

    def _guarded(self, path: str, work: Iterator[Work]) -> Iterator[Work]:
        """Yields one file's work. An error is noted, not raised, so that other files still land."""
        try:
            with naming_errors(self._run.lake, path):
                yield from work
        except CorehoursError as error:
            is_other = isinstance(error, NotHistoryError) and not isinstance(error, UnusableError)
            if is_other and not self._strict:
                self._skipped.append(error)
                return
            self._has_read_all = False
            if os.path.lexists(path):
                self._failed.add(path)
            elif self._has_rotated():
                return  # The next pass reads it under its new name.
            self._run.result.fail(self._root.wanted, error)

    def _file_work(self, path: str) -> Iterator[Work]:
        run = self._run
        with Content(path) as content:
            if not (opened := open_history(run.lake, content)):
                self._stamps[path] = content.stamp
                return
            reader, known = opened
            wanted = self._root.wanted or run.naming.wanted_for(path, None)
            reader = self._in_its_zone(reader, known, wanted)
            clusters = set() if known.checkpoint else reader.clusters_in(content.head_text)
            source = run.naming.claim(shown(path), self._root.path, wanted, reader, known)
            run.naming.keep_to_one_cluster(shown(path), source.name, clusters)
            start = reached = 0 if run.again else known.checkpoint
            before = known.extent if start else Extent()
            timeline = timeline_for(described(before, reader, path), self._pauses_of(source.name))
            reading = Reading(path, source, reader, known, timeline, content.stamp, reached=start)
            reading.file_starts.update(known.file_starts)
            reading.earlier_time = before.last if before.spans else 0
            reading.follows_others = bool(read_state(run.lake, source.name).times)
            reading.time_of_other_files = self._newest_time
            self.readings.append(reading)
            if known.ends_in_a_reject:
                leftovers.forget_torn_end(run.lake, source.name, known)
            is_finished = listing.is_schedulers_own(path) and listing.is_rotation(path)
            if content.size is not None:
                run.progress.expected -= start
            stopped = False
            try:
                for piece in run.progress.reading(content, self._pieces(content, reading, start)):
                    reached = reached if piece.state == "unclosed" else piece.end
                    piece.is_in_finished_file = is_finished
                    share = reading.bytes_rejected / max(reading.bytes_read, 1)
                    refuse_if_hopeless(content, reader, piece.start, reading.rejected, share)
                    yield reading, piece
            except Stopped:
                stopped = True
            if not content.is_stream:
                catalog.confirm(run.lake, content, known, reached)
            reading.confirmed, reading.finished = True, not stopped
            if stopped:
                raise Stopped
            self._stamps[path] = content.stamp

    def _in_its_zone(self, reader: Reader, known: catalog.KnownFile, wanted: str | None) -> Reader:
        run = self._run
        configured = run.naming.configured_zone(wanted or known.source or reader.kind)
        if run.zone:
            zones.change_zone(run.lake, self._root.path, known, run.zone, again=run.again)
        elif self._has_new_zone and known.zone not in ("", configured):
            message = zones.kept_zone_message(self._root.path, known, configured)
            run.result.warnings += [] if message in run.result.warnings else [message]
        return reader.in_zone(known.zone or run.zone or configured)

    def _newest_time(self) -> int:
        return max([self._root.watch.newest, *(t for each in self.readings for t in each.times)])

    def _pieces(self, content: Content, reading: Reading, start: int) -> Iterator[Piece]:
        """The pieces from `start` on. For a period, only those in the week index, if that saves time."""
        run, reader = self._run, reading.reader
        little_left = start and content.size is not None and content.size - start < CHUNK_BYTES
        has_interim_records = run.period and reader.has_interim_records(content.head)
        if not run.period or content.is_stream or little_left or has_interim_records:
            return pieces(content, reader, start)
        pauses = self._pauses_of(reading.source.name)
        index, _ = weeks.update(
            run.lake, run.pool, content, reader, reading.known, run.progress, pauses
        )
        reading.file_starts.update(index.file_starts)
        reading.indexed, reading.earlier_time = index.extent, 0
        reading.readable = sum(index.jobs.values())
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
        run, root, known = self._run, self._root, catalog.stream_file()
        reader = registry.ENTRYPOINT.log_reader()
        source = run.naming.claim(root.path, root.path, root.wanted, reader, known)
        leftovers.forget_rejects_of(run.lake, source.name, files.keys() & root.stamps.keys())
        last = [root.watch.newest] if root.watch.newest else []
        timeline = Timeline(Extent("per-job", closing=last), self._pauses_of(source.name))
        failed: dict[str, OSError] = {}
        for members, piece in per_job.joined(sorted(files, key=self._age), reader, failed):
            reading = Reading(root.path, source, reader, known, timeline, members=members)
            reading.earlier_time = root.watch.newest
            reading.confirmed = reading.finished = True
            self.readings.append(reading)
            self._stamps.update((path, stamp(files[path])) for path in members.paths)
            run.progress.advance(piece.end)
            yield reading, piece
            if run.progress.should_stop():
                raise Stopped
        # The probe deletes these files as it goes.
        for path, error in failed.items():
            if not isinstance(error, FileNotFoundError):
                raise unreadable(path, error)

    def record(self) -> None:
        """Once the rows have landed, reports on the PATH and saves its coverage and checkpoints."""
        run, root = self._run, self._root
        for reading in self.readings:
            self._report_on(reading)
            files = len(reading.members.paths) if reading.members else 1
            run.result.of(reading.source.name).files += files
        root.sources = sorted({*root.sources, *(r.source.name for r in self.readings)})
        for source in root.sources:
            run.result.of(source)  # It is reported even if it has nothing new.
        leftovers.report_unread(run.result, root.path, self.readings, had_jobs=self._had_jobs)
        leftovers.report_skipped(run.result, root, self._skipped)
        confirmed = [reading for reading in self.readings if reading.confirmed]
        has_new_file = (
            any(run.again or not each.known.checkpoint for each in confirmed) or not root.stamps
        )
        checkpoints.cover(run.lake, confirmed, run.period, self._looked)
        for reading in confirmed:
            if reading.known.head:
                checkpoints.advance(run.lake, reading, run.period)
        if self._can_be_reread and (has_new_file or self._failed):
            is_named = root.path in self._files
            neighbours.note_unread(run.lake, root.path, is_named=is_named, failed=self._failed)
        if not run.period and self._can_be_reread:
            self._remember([reading for reading in confirmed if reading.finished])

    def _report_on(self, reading: Reading) -> None:
        """Passes on what the reader has to say. A refused file covers nothing, and is tried again."""
        result, path = self._run.result, reading.path
        if reading.refusal:
            result.fail(self._root.wanted, named(path, reading.refusal))
            reading.confirmed = reading.finished = self._has_read_all = False
            self._stamps.pop(path, None)
        else:
            result.warnings += [
                f"{shown(path)} {s}" for s in reading.reader.warnings(reading.signs)
            ]

    def _remember(self, finished: list[Reading]) -> None:
        """Saves the files' stamps and the live file, for the next run."""
        run, root = self._run, self._root
        stamps = {path: self._stamps[path] for path in self._files if path in self._stamps}
        if stamps == root.stamps and 0 <= self._looked - root.watch.looked < _LOOK_AGAIN_MS:
            return
        unclosed = {
            path: count
            for path, count in root.unclosed_bytes.items()
            if stamps.get(path) == root.stamps.get(path)
        }
        unclosed |= {reading.path: reading.unclosed_bytes for reading in finished}
        root.unclosed_bytes = {p: n for p, n in unclosed.items() if n and p in stamps}
        if self._has_read_all:
            run.result.warnings += follow(run.lake, root, finished, stamps, self._looked)
        else:  # The next run opens them again, and can then tell which file is the newest.
            for reading in finished:
                stamps.pop(reading.path, None)
        root.stamps = stamps
        root.save(run.lake)
