"""The zone in which to read a file's times, where they carry no offset.

A file keeps the zone in which it was first read. The config's zone may change because later dumps
are made otherwise, so only `--tz` together with `--again` changes a file's.
"""

import numpy as np
import pyarrow as pa

from corehours.core import spans, tables
from corehours.core.errors import CorehoursError
from corehours.core.periods import midnights_around
from corehours.core.schema import PART_BITS
from corehours.coverage.extent import Extent
from corehours.ingestion.files import catalog
from corehours.ingestion.files.catalog import KnownFile
from corehours.lake.commit import drop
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
        held = spans.union([*known.extent.spans, *known.extent.idle])
        # First the coverage, so that a crash leaves days incomplete rather than short.
        with editing_ledgers(lake, known.source) as ledgers:
            for ledger in ledgers.values():
                ledger.withdraw(held)
                ledger.quiet = spans.subtract(ledger.quiet, [midnights_around(*s) for s in held])
        drop_rows(lake, known.source, known.id)
    with catalog.editing(lake, known) as stored:
        for each in (known, stored):
            each.zone, each.checkpoint, each.extent = "", 0, Extent()


def drop_rows(lake: Lake, source: str, file_id: int) -> int:
    """Takes one file's jobs and rejects out of a source, and returns how many jobs."""

    def is_from_it(rows: pa.Table) -> tables.Mask:
        return np.asarray(rows["file_id"].to_numpy() >> PART_BITS == file_id >> PART_BITS)

    for place in lake.places("rejects", source):
        drop(lake, place, is_from_it)
    return sum(drop(lake, place, is_from_it) for place in lake.places("jobs", source))
