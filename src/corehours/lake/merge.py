"""Decides which rows survive when new records meet those that have landed."""

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.schema import PROVENANCE, RecordKey
from corehours.core.tables import TIME, Ints, Mask, mask, select

_ODD = np.uint64(0x9E3779B97F4A7C15)
_MEASURED_IN_STEPS = ("cpu_seconds", "used_memory_mb")
"""A dump may lack some of a job's steps, so of pooled copies the largest value is the truest."""


def merge(old: pa.Table, new: pa.Table, key: RecordKey) -> tuple[pa.Table, bool]:
    """Returns old and new rows with each record once, and whether that differs from `old`."""
    rows = pa.concat_tables([old, new])
    rivals = _rivals(rows, key, old.num_rows)
    if not rivals.any():
        return rows, new.num_rows > 0
    keep, copies = ~rivals, select(rows, rivals)
    is_new = np.flatnonzero(rivals) >= old.num_rows
    keep[rivals] = _winners(copies, is_new, key)
    if keep.all():
        return rows, new.num_rows > 0
    if key.pools_values:
        pooled, before = (
            _pooled(copies, keep[rivals], is_new, key),
            old.filter(rivals[: old.num_rows]),
        )
        if rivals[old.num_rows :].all() and len(pooled) == len(before) and _same(before, pooled):
            return old, False
        return pa.concat_tables([select(rows, ~rivals), pooled]), True
    replaced = ~keep[: old.num_rows]
    added = keep[old.num_rows :]
    if replaced.sum() == added.sum() and _same(old.filter(replaced), new.filter(added)):
        return old, False
    return select(rows, keep), True


def at_places(places: pa.Table, rows: pa.Table) -> Mask:
    """For each row, whether it was read at the same file and offset as a row of `places`."""

    def names(table: pa.Table) -> pa.ChunkedArray:
        parts = (table[column].cast(pa.string()) for column in ("file_id", "file_offset"))
        return pc.binary_join_element_wise(*parts, ":")

    return mask(pc.is_in(names(rows), names(places).combine_chunks()))


def _decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Labels as plain text, since equal labels can have different codes in two tables."""
    return column.cast(pa.string()) if pa.types.is_dictionary(column.type) else column


def _codes(column: pa.ChunkedArray) -> Ints:
    """A number for each value, equal where the values are equal."""
    encoded = pc.dictionary_encode(_decoded(column), null_encoding="encode")
    return np.concatenate([np.zeros(0, np.int32), *(c.indices.to_numpy() for c in encoded.chunks)])


def fingerprints(rows: pa.Table, key: RecordKey) -> Ints:
    """A hash of each row's key, never negative. Different keys nearly always differ in it."""
    mixed = _endings_of(rows[key.columns[0]])
    for column in (rows[name] for name in key.columns[1:]):
        if column.type == TIME:
            times = column.cast(pa.int64()).fill_null(0).to_numpy()
            mixed = mixed * _ODD + times.view(np.uint64)
        elif column.type == pa.string() and column.null_count < len(column):
            given = mask(column.is_valid())
            mixed[given] += _endings_of(column.drop_null())
    return np.asarray(mixed * _ODD >> np.uint64(1)).view(np.int64)


def _endings_of(texts: pa.ChunkedArray) -> npt.NDArray[np.uint64]:
    return np.concatenate([np.zeros(0, np.uint64), *map(_endings, texts.chunks)])


def _endings(texts: pa.Array) -> npt.NDArray[np.uint64]:
    """A digest of each text's last 24 bytes, where ids differ."""
    if not len(texts):
        return np.zeros(0, np.uint64)
    texts = texts.fill_null("") if texts.null_count else texts
    offsets = np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, texts.offset * 4)
    data = np.frombuffer(texts.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
    padded = np.concatenate([np.zeros(24, np.uint8), data])
    windows = np.ndarray(len(data) + 1, "V24", padded, strides=(1,))[offsets[1:] - offsets[0]]
    words, lengths = windows.view("<u8").reshape(-1, 3), np.diff(offsets)
    if lengths.min() < 24:  # The window of a short text starts in the one before it.
        words = words >> (8 * np.clip([24, 16, 8] - lengths[:, None], 0, 8)).astype(np.uint64)
    digest: npt.NDArray[np.uint64] = (words[:, 0] * _ODD + words[:, 1]) * _ODD + words[:, 2]
    return digest ^ digest >> np.uint64(29)


def _shared(values: Ints) -> Mask:
    """Whether each value occurs more than once."""
    ordered = np.sort(values)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return np.zeros(len(values), bool)
    return mask(pc.is_in(values, pa.array(repeated)))


def _rivals(rows: pa.Table, key: RecordKey, old_rows: int) -> Mask:
    """Picks the rows, usually few, that may share a key or a file and offset with another."""
    shared = _shared(fingerprints(rows, key))
    if old_rows:
        shared |= _shared(rows["file_offset"].to_numpy() ^ rows["file_id"].to_numpy())
    return shared


def _group(*codes: Ints) -> Ints:
    """A number for each row, equal for rows that are equal in all of `codes`."""
    order = np.lexsort(codes)
    differs = np.logical_or.reduce([column[order][1:] != column[order][:-1] for column in codes])
    groups = np.zeros(len(order), np.int64)
    groups[order[1:]] = np.cumsum(differs)
    return groups


def _best(groups: Ints, *merits: Ints | Mask) -> Ints:
    """For each row, the position of the best row in its group. Earlier merits outrank later ones."""
    order = np.lexsort((*reversed(merits), groups))
    best = np.zeros(groups.max() + 1, np.int64)
    last = np.append(np.diff(groups[order]) != 0, True)
    best[groups[order[last]]] = order[last]
    return best[groups]


def _winners(rows: pa.Table, is_new: Mask, key: RecordKey) -> Mask:
    """Picks the rows to keep among those that may be copies of each other."""
    files, offsets = rows["file_id"].to_numpy(), rows["file_offset"].to_numpy()
    position = np.arange(rows.num_rows)
    # A record that is read again, perhaps whole this time, replaces what was read there before.
    current = _best(_group(files, offsets), position) == position
    records = _group(*(_codes(rows[name]) for name in key.columns))
    fullness = np.sum([mask(column.is_valid()) for column in rows.columns], axis=0)
    # On a tie the newer reading wins, as that file may grow; a stream (id below 0) never will.
    recency = np.where(files < 0, -2, 2) * is_new
    if not key.repeats_count:
        # The later end wins, in whatever order the copies were read.
        ended = rows["end_time"].cast(pa.int64()).fill_null(0).to_numpy()
        best = _best(records, current, fullness, ended, recency, files, offsets)
        return np.asarray(current & (best == position))
    # The file that holds a record most often says how many there are, so its rows stay together.
    sightings = _group(records, files)
    count = np.bincount(sightings, current).astype(np.int64)[sightings]
    best = _best(records, current, count, fullness, recency, files)
    winners: Mask = current & (sightings[best] == sightings)
    return winners


def _pooled(copies: pa.Table, wins: Mask, is_new: Mask, key: RecordKey) -> pa.Table:
    """The winning rows, each with any value that only another copy of its record has.

    A record stays with the file that first gave it, so that taking back a later file loses none.
    """
    records = _group(*(_codes(copies[name]) for name in key.columns))
    winners, columns = np.flatnonzero(wins), []
    for name, column in zip(copies.column_names, copies.columns, strict=True):
        if name in PROVENANCE:
            fullness = (~is_new).astype(int)
        elif name in _MEASURED_IN_STEPS:
            fullness = column.fill_null(-1).to_numpy()
        elif pa.types.is_map(column.type):
            fullness = np.diff(column.combine_chunks().offsets.to_numpy())
        else:
            fullness = mask(column.is_valid()).astype(int)
        is_even = fullness.min() == fullness.max()
        columns.append(column.take(winners if is_even else _best(records, fullness, wins)[winners]))
    return pa.Table.from_arrays(columns, schema=copies.schema)


def _same(old: pa.Table, new: pa.Table) -> bool:
    """Whether the same bytes were read to the same values, under whatever file name."""
    order = [("file_id", "ascending"), ("file_offset", "ascending")]
    old, new = old.sort_by(order), new.sort_by(order)
    names = (name for name in old.column_names if name not in ("file", "near_time"))
    return all(_decoded(old[name]).equals(_decoded(new[name])) for name in names)
