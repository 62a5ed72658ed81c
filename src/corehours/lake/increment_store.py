"""Keeps the usage that Grid Engine has reported for a job so far, until the rest is read."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from corehours.errors import CorehoursError
from corehours.lake.layout import Lake

MOST_ROWS = 500_000
"""Some jobs' other records never turn up, so past this those that were read first are dropped."""


def _file(lake: Lake) -> Path:
    # One for all sources: a run's name has its host in it, and a source can be renamed.
    return lake.root / "state" / "increments.parquet"


def read(lake: Lake, layout: pa.Schema) -> pa.Table:
    if not (file := _file(lake)).exists():
        return layout.empty_table()
    try:
        with pq.ParquetFile(file) as parquet:
            return parquet.read().cast(layout)
    except (ValueError, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise CorehoursError(
            f"{file} is damaged. Restore it, or delete it and ingest with --again."
        ) from None


def write(lake: Lake, rows: pa.Table) -> None:
    """`rows` are in the order in which they were read."""
    with lake.rewriting(file := _file(lake)) as draft:
        if rows.num_rows:
            pq.write_table(rows.slice(max(rows.num_rows - MOST_ROWS, 0)), draft)
            lake.publish(draft, file)
        else:
            lake.remove(file)
