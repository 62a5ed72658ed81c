"""Reads from a running server: a history in the order written, or a database by time."""

from collections.abc import Iterator

from corehours.config import Source
from corehours.ingestion.files.path_ingest import Run
from corehours.ingestion.live.database import DatabaseIngest
from corehours.ingestion.live.history import HistoryIngest
from corehours.schedulers.scheduler import Scheduler

type LiveIngest = HistoryIngest | DatabaseIngest


def rounds(run: Run, source: Source, scheduler: Scheduler) -> Iterator[LiveIngest]:
    """The parts of a source's ingest. Each is to be landed and recorded before the next."""
    if scheduler.has_database:
        ingest = DatabaseIngest(run, source, scheduler)
        while not ingest.is_done:
            yield ingest
    else:
        yield HistoryIngest(run, source, scheduler)
