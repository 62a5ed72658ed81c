"""Reads a lake that has not been migrated, or only in part, as if it had been."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from corehours.core import tables
from corehours.lake import views
from corehours.lake.commit import read_batches
from corehours.lake.layout import Lake
from corehours.lake.paths import exists
from corehours.lake.places import Place


def rejects_file(lake: Lake, source: str) -> Path:
    """The path of the one file in which format 1 kept all of a source's rejects.

    The migration deletes it only when they are all in their days' files.
    """
    return lake.root / "rejects" / f"source={source}" / "rejects.parquet"


def select_rejects(lake: Lake, source: str) -> str:
    """The SQL that selects a source's rejects, from the old single file or else the days' files."""
    if not exists(file := rejects_file(lake, source)):
        files = [glob.escape(str(lake.file(place))) for place in lake.places("rejects", source)]
        return views.select("rejects", files)
    return (
        f"SELECT {views.quoted(source)} AS source, near_time::DATE AS day, * "
        f"FROM read_parquet({views.quoted(glob.escape(str(file)))}, hive_partitioning = false)"
    )


def read(file: Path, table: str) -> Iterator[pa.Table]:
    """Yields the rows of a format 1 file of jobs or rejects, with the current format's columns."""
    if table == "jobs":
        yield from read_batches(file, tables.JOBS)
        return
    had = pa.schema(
        field for field in tables.REJECTS if field.name not in ("end_time", "core_hours")
    )
    for rows in read_batches(file, had):
        columns = {name: rows[name].combine_chunks() for name in had.names}
        yield tables.build(tables.REJECTS, columns, rows.num_rows)


def content(lake: Lake, place: Place) -> bytes | int | None:
    """A day's file as an open descriptor, or as Parquet in memory; None if there is none.

    While the rejects are still in one file, they are all given as the undated day's.
    """
    old = rejects_file(lake, place.source)
    if place.table == "rejects" and exists(old):
        rows = pa.concat_tables([tables.REJECTS.empty_table(), *read(old, "rejects")])
        sink = pa.BufferOutputStream()
        pq.write_table(rows, sink, store_schema=False)
        return None if place.day else bytes(sink.getvalue())
    file = lake.file(place)
    return os.open(file, os.O_RDONLY) if exists(file) else None
