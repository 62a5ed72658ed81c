"""Records, once their rows have landed, what time inputs cover and how far files were read.

Coverage comes first. After a crash between the two, the files are read again.
"""

from collections.abc import Sequence, Set
from datetime import date

from corehours.core.periods import Period, runs_of
from corehours.ingestion.files import catalog, listing
from corehours.ingestion.reading import Reading
from corehours.lake import manifest
from corehours.lake.coverage_store import editing_ledgers
from corehours.lake.layout import Lake


def cover(lake: Lake, readings: Sequence[Reading], period: Period | None, looked: int) -> None:
    """Adds the time that the readings cover to their sources. `looked` is when reading began."""
    # A source that is not there has given all its rows to a configured one.
    for source in {reading.source.name for reading in readings} & {*lake.source_names()}:
        with editing_ledgers(lake, source, commits=True) as ledgers:
            for reading in readings:
                if reading.source.name == source and reading.extent.spans:
                    ledgers[reading.extent.schedd or ""].add(
                        reading.extent,
                        period.milliseconds if period else None,
                        looked if reading.finished else None,
                        is_rotated=listing.is_rotation(reading.path),
                    )


def uncover(lake: Lake, source: str, days: Set[date]) -> None:
    """Takes days out of a source's coverage, after their rows have gone to another source."""
    if days and source in lake.source_names():
        with editing_ledgers(lake, source) as ledgers:
            for ledger in ledgers.values():
                ledger.withdraw([run.milliseconds for run in runs_of(days)])


def advance(lake: Lake, reading: Reading, period: Period | None) -> None:
    """Saves a file's source and moves its checkpoint on. After a read of one period, that stays."""
    with catalog.editing(lake, reading.known) as stored:
        stored.source = reading.source.name
        stored.commit = manifest.latest_commit(lake, stored.source)
        stored.zone = reading.reader.zone if reading.has_local_times else stored.zone
        stored.ends_in_a_reject = reading.ends_in_a_reject
        if not period and reading.reached >= stored.checkpoint:
            stored.checkpoint, stored.extent = reading.reached, reading.extent
            stored.file_starts = sorted(reading.file_starts.union(stored.file_starts))
