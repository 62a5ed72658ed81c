"""Keeps the usage that Grid Engine has reported for a job so far, until the rest is read."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from corehours.lake import seals
from corehours.lake.commit import write_sealed
from corehours.lake.damage import Damage, DamageError
from corehours.lake.layout import Lake

MOST_ROWS = 500_000
"""Some jobs' other records never turn up, so beyond this many rows the oldest are dropped."""


def file_of(lake: Lake) -> Path:
    """The path of the interim records that are waiting for the rest of their jobs."""
    # One for all sources: a run's name has its host in it, and a source can be renamed.
    return lake.root / "state" / "increments.parquet"


def read(lake: Lake, layout: pa.Schema) -> pa.Table:
    """The waiting records, from the file or its spare. It is an error if no copy is intact."""
    copies = [file for file in (file_of(lake), lake.spare_of(file_of(lake))) if file.exists()]
    for file in copies:
        with file.open("rb") as opened:
            if seals.read(opened.fileno()).version:
                with pq.ParquetFile(opened) as parquet:
                    return parquet.read().cast(layout)
    if copies:
        raise DamageError.of([Damage(file_of(lake), "is damaged")])
    return layout.empty_table()


def write(lake: Lake, rows: pa.Table) -> None:
    """Replaces the waiting records with `rows`, which are in the order in which they were read."""
    with lake.rewriting(file := file_of(lake)) as draft:
        if rows.num_rows:
            write_sealed(draft, rows.slice(max(rows.num_rows - MOST_ROWS, 0)))
            lake.publish(draft, file)
        else:
            with lake.lock("swap"):
                lake.remove(file)
