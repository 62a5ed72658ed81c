"""Rewrites one Parquet file of the lake, all or nothing."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corehours.core import tables
from corehours.core.schema import RecordKey
from corehours.core.tables import LABEL, Mask, split
from corehours.lake import manifest, seals, survey
from corehours.lake.layout import Lake
from corehours.lake.merge import fingerprints, merge
from corehours.lake.paths import exists
from corehours.lake.places import Place
from corehours.lake.seals import Seal
from corehours.lake.spill import Spill

LAYOUTS = {
    "jobs": tables.JOBS,
    "rejects": tables.REJECTS,
    "findings": pa.schema(list(tables.FINDINGS)[2:]),
}
"""The columns that each table's files store. Source and day are in the file's path."""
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
    """Yields the columns of `layout` from a Parquet file, in batches; nothing if it does not exist."""
    if not exists(file):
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


def rows_at(lake: Lake, place: Place, layout: pa.Schema | None = None) -> Iterator[pa.Table]:
    """Yields a day's rows; none if its file is damaged, which queries and `verify` report."""
    found, _ = _condition(lake, place)
    if found.seal:
        yield from read_batches(lake.file(place), layout or LAYOUTS[place.table])


def _condition(lake: Lake, place: Place) -> tuple[survey.Condition, Seal | None]:
    """A file's condition, and its seal in the manifest, which is read first so as never to be newer."""
    listed = manifest.cached(lake, place.source, place.table).seal_of(place)
    found = survey.condition(lake, place, listed)
    if found.seal and not found.problem:
        lake.touched[place] = found.stamp, found.seal
    return found, listed


class _Draft:
    """The next version of a file, and what its seal is to say."""

    def __init__(self, writer: pq.ParquetWriter, seal: Seal) -> None:
        self._writer, self.seal = writer, seal

    def add(self, rows: pa.Table) -> None:
        """Writes rows, and counts them in the seal."""
        newest = max(self.seal.newest, pc.max(_written(rows)).value or 0)
        self.seal = self.seal._replace(rows=self.seal.rows + rows.num_rows, newest=newest)
        _write(self._writer, rows)


@contextmanager
def _drafting(
    draft: Path, layout: pa.Schema, day: date | None, *earlier: Seal | None
) -> Iterator[_Draft]:
    """Opens a draft for rows, with a seal whose version is above those of the `earlier` seals."""
    encodings = _encodings(layout.names)
    # Unbuffered, each page would be two writes.
    with (
        pa.output_stream(draft, compression=None, buffer_size=1 << 18) as file,
        pq.ParquetWriter(
            file, layout, write_batch_size=16384, store_schema=False, **encodings
        ) as writer,
    ):
        version = seals.version_after(0, *(seal.version for seal in earlier if seal))
        made = _Draft(writer, Seal(version, day=day.toordinal() if day else 0))
        yield made
        writer.add_key_value_metadata({"seal": str(made.seal)})


def _publish(lake: Lake, draft: Path, place: Place) -> None:
    seal, stamp = seals.close(draft), manifest.stamp(draft.stat())
    lake.publish(draft, lake.file(place))
    lake.touched[place] = stamp, seal


def write_sealed(draft: Path, rows: pa.Table) -> None:
    """Writes rows to a sealed Parquet file that belongs to no day."""
    with _drafting(draft, rows.schema, None) as made:
        made.add(rows)
    seals.close(draft)


def put(lake: Lake, draft: Path, place: Place, rows: pa.Table) -> None:
    """Replaces a day's file with these rows. The caller holds the lock that gave it `draft`."""
    listed = manifest.cached(lake, place.source, place.table).seal_of(place)
    with _drafting(draft, rows.schema, place.day, listed) as made:
        made.add(rows)
    _publish(lake, draft, place)


def _written(rows: pa.Table) -> pa.ChunkedArray:
    """When each record was written to the history; empty for a table that does not say."""
    for name in ("left_queue_time", "near_time"):
        if name in rows.column_names:
            return rows[name]
    return pa.chunked_array([], tables.TIME)


def _count_until(rows: pa.Table, until: int) -> int:
    """How many of the records were written by `until`. One without a time counts as old."""
    return int((~(tables.floats(_written(rows)) > until)).sum())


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


def land(lake: Lake, place: Place, key: RecordKey, new: Iterable[pa.Table], rows: int) -> int:
    """Merges the rows in `new`, which number `rows`, into a day's file. Returns by how many it grew.

    A damaged file never holds them up. It is set aside, and the new one's seal says what it lacks.
    """
    file, layout = lake.file(place), LAYOUTS[place.table]
    with lake.rewriting(file) as draft:
        (seal, _, problem), listed = _condition(lake, place)
        old = read_batches(file, layout) if seal else ()
        before = seal or Seal()
        lacks, until = before.lacks, before.lacks_until
        changed = False
        if problem and listed:  # All that it should hold counts as lost until it is seen again.
            lacks, until = listed.rows + listed.lacks, max(listed.newest, listed.lacks_until)
            changed = True
        parts = math.ceil((before.rows + rows) / ROWS_IN_MEMORY)
        with _drafting(draft, layout, place.day, seal, listed) as made:
            for old_part, new_part in _in_parts(lake, old, new, key, parts):
                landed = _joined(old_part, layout)
                merged, differs = merge(landed, _joined(new_part, layout), key)
                made.add(merged)
                changed |= differs
                if lacks or until:
                    counted = 0 if problem else _count_until(landed, until)
                    lacks -= _count_until(merged, until) - counted
            if lacks > 0:
                made.seal = made.seal._replace(lacks=lacks, lacks_until=until)
        if problem and not seal:
            lake.set_aside(file)
        if changed:
            _publish(lake, draft, place)
    return made.seal.rows - before.rows


def _joined(pieces: Iterable[pa.Table], layout: pa.Schema) -> pa.Table:
    return pa.concat_tables([pa.Table.from_batches([], layout), *pieces])


def _in_parts(
    lake: Lake, old: Iterable[pa.Table], new: Iterable[pa.Table], key: RecordKey, parts: int
) -> Iterator[tuple[Iterable[pa.Table], Iterable[pa.Table]]]:
    """Divides old and new rows into parts that fit in memory, with equal keys in the same part."""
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
    """Joins small tables into larger ones, so that each part is not fetched in thousands of pieces."""
    held: list[pa.Table] = []
    for piece in pieces:
        held.append(piece)
        if sum(table.num_rows for table in held) >= ROWS_IN_MEMORY // 2:
            yield pa.concat_tables(held)
            held = []
    if held:
        yield pa.concat_tables(held)


def drop(lake: Lake, place: Place, unwanted: Callable[[pa.Table], Mask]) -> int:
    """Takes the rows that `unwanted` picks out of a day's file, and returns how many."""

    def without(rows: pa.Table) -> pa.Table:
        return rows.filter(~gone) if (gone := unwanted(rows)).any() else rows

    return change(lake, place, without)


def change(
    lake: Lake, place: Place, changed: Callable[[pa.Table], pa.Table], *, forgives: bool = False
) -> int:
    """Passes a day's rows through `changed`, stores the result, and returns how many rows went.

    For a batch that it leaves alone, `changed` must return the same object. A damaged file is not
    touched. With `forgives`, the file stops counting the records that it lost to earlier damage.
    """
    file, layout = lake.file(place), LAYOUTS[place.table]
    with lake.rewriting(file) as draft:
        (seal, _, problem), _ = _condition(lake, place)
        if problem or not seal:
            return 0
        differs = forgives
        with _drafting(draft, layout, place.day, seal) as made:
            if not forgives:
                made.seal = made.seal._replace(lacks=seal.lacks, lacks_until=seal.lacks_until)
            for rows in read_batches(file, layout):
                made.add(rest := changed(rows))
                differs |= rest is not rows
        if differs and (made.seal.rows or made.seal.lacks):
            _publish(lake, draft, place)
            survey.commit(lake, place.source, [place])
        elif differs:
            manifest.remove(lake, [place])
    return seal.rows - made.seal.rows
