"""A reject is dated by its neighbours, so reading more of its file can put it on another day."""

from functools import partial

import numpy as np
import pyarrow as pa

from corehours.core import periods, tables
from corehours.core.tables import Ints
from corehours.lake.commit import drop, rows_at
from corehours.lake.layout import Lake
from corehours.lake.merge import at_places

PLACED = pa.schema(tables.REJECTS.field(name) for name in ("file_id", "file_offset", "near_time"))


def drop_redated(lake: Lake, source: str, read: pa.Table) -> None:
    """Takes the rejects that were just `read` out of any other day than the one they now have."""
    days, spots = tables.day_numbers(tables.floats(read["near_time"])), _spots(read)
    order = np.argsort(spots, kind="stable")
    days, spots, read = days[order], spots[order], read.take(order)
    for place in lake.places("rejects", source):
        day = (place.day - periods.EPOCH).days if place.day else tables.UNDATED
        moved = []
        for rows in rows_at(lake, place, PLACED):
            at = np.searchsorted(spots, _spots(rows), "right") - 1  # Its latest reading.
            moved.append(
                read.take(at[(spots[at] == _spots(rows)) & (days[at] != day)] % len(spots))
            )
        if any(map(len, moved)):
            drop(lake, place, partial(at_places, pa.concat_tables(moved)))


def _spots(rows: pa.Table) -> Ints:
    return np.asarray(rows["file_id"].to_numpy() ^ rows["file_offset"].to_numpy())
