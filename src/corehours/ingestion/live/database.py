"""Reads a running server that is asked for the jobs that ended in some time, such as slurmdbd."""

import time
from collections.abc import Iterator
from itertools import chain

from corehours.config import Source
from corehours.core import periods, spans
from corehours.core.errors import CorehoursError
from corehours.core.periods import DAY, HOUR_MS, PROBE_LIMIT, Period
from corehours.core.spans import Span
from corehours.coverage.extent import Extent
from corehours.coverage.ledger import ALL_TIME, Ledger
from corehours.coverage.timeline import YEAR_2000_MS, Timeline
from corehours.ingestion.files import catalog
from corehours.ingestion.files.chunks import Piece
from corehours.ingestion.files.following import gap_warning
from corehours.ingestion.files.opening import named
from corehours.ingestion.files.path_ingest import Run
from corehours.ingestion.files.weeks import MARGIN_MS
from corehours.ingestion.landing.staging import Work
from corehours.ingestion.live.checkpoint import Checkpoint
from corehours.ingestion.reading import Reading
from corehours.lake.coverage_store import editing_ledgers, read_ledgers
from corehours.lake.documents import from_json
from corehours.lake.sources import read_state
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.live import Bookmark
from corehours.schedulers.scheduler import Scheduler

_FIRST_REACH = PROBE_LIMIT + DAY
"""A first reading takes in every day that a check can be about."""
_ROUND_SECONDS = 60
"""A long reading lands about this often, so that little is lost if it is killed."""


class DatabaseIngest:
    """One source's part of an ingest. In each round, `work` reads and `record` notes how far."""

    def __init__(self, run: Run, source: Source, scheduler: Scheduler) -> None:
        self._run, self._source = run, source
        self._address = address = scheduler.live_address(source)
        self._checkpoint = Checkpoint(run.lake, source.name, address)
        stored = from_json(Bookmark, self._checkpoint.read())
        self._was_until = stored.until
        self._is_clock_reset = stored.until > periods.now_ms() + HOUR_MS
        if run.period:  # Only its own rows land, so a run that has ended outside it stays awaited.
            self._before = Bookmark()
        elif run.again or self._is_clock_reset:
            self._before = Bookmark(running=stored.running)
        else:
            self._before = stored
        self._query = scheduler.live_query(source, self._asked(), self._before)
        run.naming.claim(address, address, source.name, self._query.reader, catalog.stream_file())
        self._pages = self._query.pages()
        self.is_done = False
        self.readings: list[Reading] = []

    def _asked(self) -> Span:
        run, name = self._run, self._source.name
        if run.period:
            start, end = run.period.milliseconds
            return max(start - MARGIN_MS, YEAR_2000_MS), end + MARGIN_MS
        first_day = periods.now().date() - _FIRST_REACH
        starts = [self._before.until or Period(first_day, first_day).milliseconds[0]]
        if run.again:  # All that the source has had, so that a repair can bring it back.
            ledger = Ledger.joined(read_ledgers(run.lake, name).values())
            starts += [start for start, _ in (*ledger.known, *ledger.lost)]
            starts += read_state(run.lake, name).times
        return min(starts), ALL_TIME[1]

    def work(self) -> Iterator[Work]:
        """Yields the records of one round, a page at a time. A failure goes into the result."""
        run, began, offset = self._run, time.monotonic(), 0
        # The query says what it covers, so the records' own times are not needed for that.
        extent = Extent("window")
        known, timeline = catalog.stream_file(), Timeline(extent, {})
        reading = Reading(self._address, self._source, self._query.reader, known, timeline)
        reading.indexed, self.readings, self.is_done = extent, [reading], True
        try:
            for page in self._pages:
                if page:
                    yield reading, Piece.whole(Chunk.of(page, offset))
                    offset += len(page)
                    run.progress.advance(len(page))
                if run.progress.should_stop() or reading.refusal:
                    return
                if not page and time.monotonic() - began >= _ROUND_SECONDS:
                    self.is_done = False
                    return
        except CorehoursError as error:
            run.result.fail(self._source.name, error)

    def record(self) -> None:
        """Once a round's rows have landed, saves what is covered and where to go on."""
        result, query, [reading] = self._run.result, self._query, self.readings
        result.of(self._source.name)
        if reading.refusal:
            result.fail(self._source.name, named(self._address, reading.refusal))
            self.is_done = True
            return
        result.warnings += [f"{self._address} {s}" for s in query.reader.warnings(reading.signs)]
        if self.is_done:
            result.warnings += query.warnings
            result.warnings += [gap_warning(self._source.name, each) for each in query.lost]
        if query.bookmark != self._before:
            self._save()

    def _save(self) -> None:
        run, bookmark = self._run, self._query.bookmark
        # The runs come first: time must not count as covered while one could be forgotten.
        with self._checkpoint.editing() as stored:
            stored["running"] = sorted({*stored.get("running", ()), *bookmark.running})
        with editing_ledgers(run.lake, self._source.name, commits=True) as ledgers:
            self._enter(ledgers[""])
        with self._checkpoint.editing() as stored:
            have_ended = set(self._before.running) - set(bookmark.running)
            stored["running"] = sorted({*stored.get("running", ()), *bookmark.running} - have_ended)
            if not run.period and (bookmark.until >= self._was_until or self._is_clock_reset):
                stored.update(until=bookmark.until, witness=bookmark.witness)

    def _enter(self, ledger: Ledger) -> None:
        period = self._run.period
        covered = spans.within(self._query.covered, period.milliseconds if period else ALL_TIME)
        ledger.add_covered(covered)
        newly_lost = spans.subtract(self._query.lost, ledger.covered)
        ledger.lost = spans.subtract([*ledger.lost, *newly_lost], covered)
        for start, end in covered:
            # The time beside it is not known to be idle, however near a midnight is.
            edges = {start, end}.intersection(chain.from_iterable(ledger.covered))
            ledger.cut_at = sorted(edges.union(e for e in ledger.cut_at if not start <= e <= end))
            ledger.note_look(end, end)
