"""Reads what is new at one schedd."""

from collections.abc import Iterator

from corehours.config import Source
from corehours.errors import CorehoursError
from corehours.ingestion import catalog, checkpoints
from corehours.ingestion.chunks import Piece
from corehours.ingestion.files import Run
from corehours.ingestion.landing import Work
from corehours.ingestion.reading import Reading
from corehours.ingestion.schedd import ScheddHistory
from corehours.readers.chunk import Chunk
from corehours.readers.htcondor.history import HistoryReader


class ScheddIngest:
    def __init__(self, run: Run, source: Source) -> None:
        self._run, self._source = run, source
        self._file = run.lake.state_file("schedds", source.name)
        stored = run.lake.read_json(self._file) or {}
        self._before = stored if stored.get("schedd") == source.schedd else {}
        self._history: ScheddHistory | None = None
        name, reader, known = f"schedd:{source.schedd}", HistoryReader(), catalog.stream_file()
        run.naming.claim(name, name, source.name, reader, known)
        self._reading = Reading(name, source, reader, known)

    def work(self) -> Iterator[Work]:
        try:
            newest = [] if self._run.again else self._before.get("newest", [])
            history, offset = ScheddHistory(self._source, newest), 0
            for page in history.pages():
                yield (
                    self._reading,
                    Piece(offset, offset + len(page), "whole", Chunk.of(page, offset)),
                )
                offset += len(page)
                if self._run.progress.should_stop():
                    return
            self._history = history
        except CorehoursError as error:
            self._run.result.errors.append(error)

    def record(self) -> None:
        run, history, reading = self._run, self._history, self._reading
        run.result.of(self._source.name)
        if not history or run.period or not reading.times:
            return
        until = self._before.get("until", 0)
        if history.reached_cap:
            run.result.warnings.append(
                f"Schedd {self._source.schedd} stopped at its scan limit and left out its older "
                "jobs. Raise HISTORY_HELPER_MAX_HISTORY there, or read its spool by `path`."
            )
        if not history.continues and reading.opening_time:
            gap = [until, max(reading.opening_time, until + 1000)]
            run.result.warnings.append(checkpoints.add_gap(run.lake, self._source.name, gap))
        elif run.again:
            reading.known.times = reading.times
            checkpoints.close_gaps(run.lake, self._source.name, [reading])
        with run.lake.editing(self._file) as stored:
            stored.update(
                schedd=self._source.schedd,
                newest=history.newest,
                until=max(until, reading.times[-1]),
            )
