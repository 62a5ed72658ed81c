"""Rewrites one Parquet file of the lake, all or nothing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from corehours.lake.layout import Lake
from corehours.lake.merge import fingerprints, merge
from corehours.lake.spill import Spill
from corehours.schema import RecordKey
from corehours.tables import LABEL, Mask, split

ROWS_IN_MEMORY = 300_000
"""A larger file is merged a part at a time."""

_MOSTLY_DISTINCT = ("job_id", "gracc_id", "grid_job_id", "wall_seconds")
_RISING = (
    "file_offset",
    "submit_time",
    "start_time",
    "end_time",
    "left_queue_time",
    "gracc_end_time",
)
_NOISY = ("cpu_seconds", "core_hours", "allocated_core_hours", "used_memory_mb")


def read_batches(file: Path, layout: pa.Schema) -> Iterator[pa.Table]:
    """A file's rows, or some of its columns; nothing if it does not exist."""
    if not file.exists():
        return
    labels = [field.name for field in layout if pa.types.is_dictionary(field.type)]
    with pq.ParquetFile(file, read_dictionary=labels, pre_buffer=False) as parquet:
        for batch in parquet.iter_batches(ROWS_IN_MEMORY, columns=layout.names):
            yield pa.Table.from_batches([batch]).cast(layout)


def _encodings(names: Sequence[str]) -> dict[str, Any]:
    """Encodings that DuckDB, R and Spark all read. Compressing noise costs time and gains little."""
    rising = [name for name in names if name in _RISING]
    return {
        "compression": {name: "none" if name in _NOISY else "snappy" for name in names},
        "use_dictionary": [n for n in names if n not in (*_MOSTLY_DISTINCT, *_RISING, *_NOISY)],
        "column_encoding": dict.fromkeys(rising, "DELTA_BINARY_PACKED"),
        "write_statistics": [name for name in ("end_time", "left_queue_time") if name in rising],
    }


@contextmanager
def _writer(draft: Path, layout: pa.Schema) -> Iterator[pq.ParquetWriter]:
    encodings = _encodings(layout.names)
    # Unbuffered, each page would be two writes.
    with (
        pa.output_stream(draft, compression=None, buffer_size=1 << 18) as file,
        pq.ParquetWriter(
            file, layout, write_batch_size=16384, store_schema=False, **encodings
        ) as writer,
    ):
        yield writer


def _write(writer: pq.ParquetWriter, rows: pa.Table) -> None:
    if not rows.num_rows:
        return
    for position, column in enumerate(rows.columns):
        # A dictionary is written whole, though these rows may be a small slice of its users.
        if column.type == LABEL and sum(len(c.dictionary) for c in column.chunks) > len(column):
            own = column.cast(pa.string()).dictionary_encode()
            rows = rows.set_column(position, rows.field(position), own)
    many_pieces = rows.column(0).num_chunks > 1 + rows.num_rows // 2000
    writer.write_table(rows.combine_chunks() if many_pieces else rows.unify_dictionaries())


def land(
    lake: Lake, file: Path, layout: pa.Schema, key: RecordKey, new: Iterable[pa.Table], rows: int
) -> int:
    """Merges `rows` new rows into a file, and returns by how many it grew."""
    with lake.rewriting(file) as draft:
        before = pq.read_metadata(file).num_rows if file.exists() else 0
        parts = -(-(before + rows) // ROWS_IN_MEMORY)
        after, changed = 0, False
        with _writer(draft, layout) as writer:
            for old_part, new_part in _in_parts(lake, read_batches(file, layout), new, key, parts):
                merged, differs = merge(_joined(old_part, layout), _joined(new_part, layout), key)
                _write(writer, merged)
                after, changed = after + merged.num_rows, changed or differs
        if changed:
            lake.publish(draft, file)
    return after - before


def _joined(pieces: Iterable[pa.Table], layout: pa.Schema) -> pa.Table:
    return pa.concat_tables([pa.Table.from_batches([], layout), *pieces])


def _in_parts(
    lake: Lake, old: Iterable[pa.Table], new: Iterable[pa.Table], key: RecordKey, parts: int
) -> Iterator[tuple[Iterable[pa.Table], Iterable[pa.Table]]]:
    if parts <= 1:
        yield old, new
        return
    old_spill, new_spill = Spill(lake.root / "staging"), Spill(lake.root / "staging")
    for spill, side in ((old_spill, old), (new_spill, new)):
        for rows in _gathered(side):
            spill.add(split(rows, fingerprints(rows, key) % parts))
    for part in range(parts):
        yield old_spill.take(part), new_spill.take(part)


def _gathered(pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Fewer, larger pieces, so that each part is not fetched in thousands."""
    held: list[pa.Table] = []
    for piece in pieces:
        held.append(piece)
        if sum(table.num_rows for table in held) >= ROWS_IN_MEMORY // 2:
            yield pa.concat_tables(held)
            held = []
    if held:
        yield pa.concat_tables(held)


def drop(lake: Lake, file: Path, layout: pa.Schema, unwanted: Callable[[pa.Table], Mask]) -> int:
    """Takes rows out of a file, and returns how many."""
    with lake.rewriting(file) as draft:
        kept = dropped = 0
        with _writer(draft, layout) as writer:
            for rows in read_batches(file, layout):
                rest = rows.filter(~unwanted(rows))
                _write(writer, rest)
                kept, dropped = kept + rest.num_rows, dropped + rows.num_rows - rest.num_rows
        if dropped and kept:
            lake.publish(draft, file)
        elif dropped:
            lake.remove(file)
    return dropped
