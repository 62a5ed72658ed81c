"""Reads what is new in the history of a running server, such as a schedd."""

from collections.abc import Iterator

from corehours.config import Source
from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.coverage.extent import Extent
from corehours.coverage.timeline import Timeline
from corehours.coverage.watch import Watch
from corehours.ingestion import checkpoints
from corehours.ingestion.files import catalog
from corehours.ingestion.files.chunks import Piece
from corehours.ingestion.files.following import gap_warning
from corehours.ingestion.files.opening import named
from corehours.ingestion.files.path_ingest import Run
from corehours.ingestion.landing.staging import Work
from corehours.ingestion.live.checkpoint import Checkpoint
from corehours.ingestion.reading import Reading
from corehours.lake.coverage_store import editing_ledgers, read_pauses
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.live import LiveHistory
from corehours.schedulers.scheduler import Scheduler


class HistoryIngest:
    """One source's part of an ingest: `work` reads, and `record` notes how far it came."""

    def __init__(self, run: Run, source: Source, scheduler: Scheduler) -> None:
        self._run, self._source, self._scheduler = run, source, scheduler
        name = scheduler.live_address(source)
        self._checkpoint = Checkpoint(run.lake, source.name, name)
        self._before = self._checkpoint.read()
        self._history: LiveHistory | None = None
        reader, known = scheduler.log_reader(), catalog.stream_file()
        run.naming.claim(name, name, source.name, reader, known)
        self._looked = periods.now_ms()
        timeline = Timeline(Extent(), read_pauses(run.lake, source.name))
        self._reading = Reading(name, source, reader, known, timeline)
        self.readings = [self._reading]

    def work(self) -> Iterator[Work]:
        """Yields the server's new records, a page at a time. A failure goes into the result."""
        try:
            newest = [] if self._run.again else self._before.get("newest", [])
            history, offset = self._scheduler.live_history(self._source, newest), 0
            for page in history.pages():
                yield self._reading, Piece.whole(Chunk.of(page, offset))
                offset += len(page)
                if self._run.progress.should_stop():
                    return
            self._history = history
        except CorehoursError as error:
            self._run.result.fail(self._source.name, error)

    def record(self) -> None:
        """Saves the coverage and where to resume, if the whole answer was read and has landed."""
        run, history, reading = self._run, self._history, self._reading
        run.result.of(self._source.name)
        if reading.refusal:
            run.result.fail(self._source.name, named(reading.path, reading.refusal))
        if reading.refusal or not history:
            return
        if history.warning:
            run.result.warnings.append(history.warning)
        reading.finished = True
        checkpoints.cover(run.lake, [reading], run.period, self._looked)
        if run.period or not (reading.extent.spans or self._before):
            return
        watch = self._watched(history)
        with self._checkpoint.editing() as stored:
            stored.update(newest=history.newest, watch=vars(watch))

    def _watched(self, history: LiveHistory) -> Watch:
        """Records the time since the last reading: covered if the answer reaches back to it, else lost."""
        run, extent = self._run, self._reading.extent
        watch = Watch(**self._before.get("watch", {"schedd": extent.schedd or ""}))
        continues = history.continues and bool(self._before) and not run.again
        with editing_ledgers(run.lake, self._source.name) as ledgers:
            ledger, newest = ledgers[watch.schedd], max([watch.newest, *self._reading.times])
            if continues and watch.newest:
                ledger.add_covered([(watch.newest, newest + 1)])
            elif extent.spans and not history.continues:
                lost = watch.lose(ledger, extent.first)
                run.result.warnings.append(gap_warning(self._source.name, lost))
            watch.schedd, watch.is_live = extent.schedd or watch.schedd, True
            watch.look(
                ledgers[watch.schedd],
                self._looked,
                newest,
                missed_nothing=continues,
                is_at_end=history.continues or bool(extent.spans),
            )
        return watch
