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
"""The columns that say where a reject was read, and which day it is stored under."""


def drop_redated(lake: Lake, source: str, read: pa.Table) -> None:
    """Takes the rejects that were just `read` out of any other day than the one they now have."""
    days, keys = tables.day_numbers(tables.floats(read["near_time"])), _keys(read)
    order = np.argsort(keys, kind="stable")
    days, keys, read = days[order], keys[order], read.take(order)
    for place in lake.places("rejects", source):
        day = (place.day - periods.EPOCH).days if place.day else tables.UNDATED
        moved = []
        for rows in rows_at(lake, place, PLACED):
            stored = _keys(rows)
            at = np.searchsorted(keys, stored, "right") - 1  # Its latest reading.
            is_moved = (keys[at] == stored) & (days[at] != day)
            moved.append(read.take(at[is_moved]))
        if any(map(len, moved)):
            drop(lake, place, partial(at_places, pa.concat_tables(moved)))


def _keys(rows: pa.Table) -> Ints:
    """One number for each row's file and offset."""
    return np.asarray(rows["file_id"].to_numpy() ^ rows["file_offset"].to_numpy())
