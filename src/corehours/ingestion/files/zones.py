"""The zone in which to read a file's times, where they carry no offset.

A file keeps the zone in which it was first read. The config's zone may change because later dumps
are made otherwise, so only `--tz` together with `--again` changes a file's.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from corehours.core import spans, tables
from corehours.core.errors import CorehoursError
from corehours.core.periods import midnights_around
from corehours.core.schema import PART_BITS
from corehours.core.tables import Mask
from corehours.coverage.extent import Extent
from corehours.ingestion.files import catalog
from corehours.ingestion.files.catalog import KnownFile
from corehours.lake.commit import drop, rows_at
from corehours.lake.coverage_store import editing_ledgers
from corehours.lake.layout import Lake


def kept_zone_message(path: str, known: KnownFile, asked: str) -> str:
    """Says that a file stays in its zone, and how to change that."""
    return (
        f"{path} was read with its times in {known.zone}, and stays so. If they are in {asked}, "
        f"run `corehours ingest {path} --tz {asked} --again`."
    )


def change_zone(lake: Lake, path: str, known: KnownFile, typed: str, *, again: bool) -> None:
    """Readies a file for `--tz`. If it was read in another zone, all that it gave is taken back."""
    if known.zone in ("", typed):
        return
    if not again:
        raise CorehoursError(kept_zone_message(path, known, typed))
    if known.source in lake.source_names():
        # First the coverage, so that a crash leaves days incomplete rather than short.
        _uncover(lake, known)
        drop_rows(lake, known.source, known.id)
    with catalog.editing(lake, known) as stored:
        for each in (known, stored):
            each.zone, each.checkpoint, each.extent = "", 0, Extent()


def _uncover(lake: Lake, known: KnownFile) -> None:
    """Makes the time of a file's jobs unknown, but for what files in other zones cover.

    A file in the same zone may have had the same jobs, which landed only once.
    """
    from corehours.lake import proven

    columns = pa.schema(map(tables.JOBS.field, ("file_id", "end_time")))
    ends = [time for span in known.extent.spans for time in span]
    for place in lake.places("jobs", known.source):
        for rows in rows_at(lake, place, columns):
            own = tables.floats(rows["end_time"])[_are_from(known.id, rows)]
            ends += [int(own.min()), int(own.max()) + 1] if len(own) else []
    if not ends:
        return
    others = [
        file for file in map(KnownFile.of, proven.known_files(lake)) if file.source == known.source
    ]
    held = min(ends), max(ends)
    with editing_ledgers(lake, known.source) as ledgers:
        for ledger in ledgers.values():
            ledger.withdraw([held])
            ledger.quiet = spans.subtract(ledger.quiet, [midnights_around(*held)])
        for other in others:
            if other.zone != known.zone:
                ledger = ledgers[other.extent.schedd or ""]
                ledger.add(other.extent, None, ledger.looked)


def _are_from(file_id: int, rows: pa.Table) -> Mask:
    return np.asarray(rows["file_id"].to_numpy() >> PART_BITS == file_id >> PART_BITS)


def drop_rows(
    lake: Lake, source: str, file_id: int, only: Callable[[pa.Table], Mask] | None = None
) -> int:
    """Takes a file's rejects and its jobs, or `only` some, out of a source. Returns how many jobs."""

    def is_unwanted(rows: pa.Table) -> Mask:
        return _are_from(file_id, rows) & (only(rows) if only else True)

    for place in lake.places("rejects", source):
        drop(lake, place, partial(_are_from, file_id))
    return sum(drop(lake, place, is_unwanted) for place in lake.places("jobs", source))
