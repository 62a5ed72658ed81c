"""The schema in Arrow, and the conversions between Arrow and NumPy that every layer needs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core import schema
from corehours.core.periods import DAY_MS

type Ints = npt.NDArray[np.integer[Any]]
type Floats = npt.NDArray[np.floating[Any]]
"""NaN stands for null."""
type Mask = npt.NDArray[np.bool_]

UNDATED = -1
"""The day number of a record that has no time at all."""

TIME = pa.timestamp("ms", "UTC")
LABEL = pa.dictionary(pa.int32(), pa.string())
_ARROW_TYPES = {
    "text": pa.string(),
    "label": LABEL,
    "integer": pa.int64(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "time": TIME,
    "map": pa.map_(pa.string(), pa.string()),
}
JOBS = pa.schema((column.name, _ARROW_TYPES[column.type]) for column in schema.JOBS)
REJECTS = pa.schema((column.name, _ARROW_TYPES[column.type]) for column in schema.REJECTS)
FINDINGS = pa.schema(
    [
        ("source", pa.string()),
        ("day", pa.date32()),
        *((c.name, _ARROW_TYPES[c.type]) for c in schema.FINDINGS),
    ]
)


def build(layout: pa.Schema, columns: Mapping[str, Any], rows: int) -> pa.Table:
    """A table from Arrow or NumPy columns, with times in epoch milliseconds; the rest are null."""
    if unknown := columns.keys() - set(layout.names):
        raise KeyError(unknown)
    return pa.Table.from_arrays(
        [
            _convert(columns[field.name], field.type)
            if field.name in columns
            else pa.nulls(rows, field.type)
            for field in layout
        ],
        schema=layout,
    )


def _convert(values: Any, target: pa.DataType) -> pa.Array:
    if not isinstance(values, np.ndarray):
        return values.dictionary_encode() if target == LABEL else values
    if values.dtype.kind != "f":
        return pa.array(values).view(target)
    # Beyond 2^62 a float no longer fits the integer columns, and is no real count or time.
    known = np.isfinite(values) if target == pa.float64() else np.abs(values) < 2**62
    validity = None
    if not known.all():
        validity = pa.py_buffer(np.packbits(known, bitorder="little"))
        values = np.where(known, values, 0)
    data = values if target == pa.float64() else values.astype(np.int64)
    return pa.Array.from_buffers(target, len(data), [validity, pa.py_buffer(data)])


def labels(cases: Sequence[tuple[Mask, str]], default: str | None, rows: int) -> pa.Array:
    """A label column: the first case that holds, else the default."""
    codes = np.full(rows, len(cases), np.int32)
    for code in reversed(range(len(cases))):
        codes[cases[code][0]] = code
    names = [name for _, name in cases]
    if default is None:
        return pa.DictionaryArray.from_arrays(codes, names, mask=codes == len(cases), safe=False)
    return pa.DictionaryArray.from_arrays(codes, [*names, default], safe=False)


def mask(condition: pa.Array | pa.ChunkedArray) -> Mask:
    """Turns an Arrow condition into NumPy booleans, with null as false."""
    if condition.null_count:
        condition = condition.fill_null(False)
    result: Mask = condition.to_numpy(zero_copy_only=False)
    return result


def select(rows: pa.Table, wanted: Mask) -> pa.Table:
    """The wanted rows. Unlike `rows.filter`, which works row by row, it copies long runs at once."""
    count, condition = int(wanted.sum()), pa.array(wanted)
    if count * 16 < len(wanted):
        return rows.filter(condition)
    columns = [
        column[:count] if column.null_count == len(column) else column.filter(condition)
        for column in rows.columns
    ]
    return pa.Table.from_arrays(columns, schema=rows.schema)


def split(rows: pa.Table, groups: Ints) -> dict[int, pa.Table]:
    """Divides rows by their number in `groups`. Each group keeps its rows in order."""
    if not rows.num_rows:
        return {}
    if groups.min() == groups.max():
        return {int(groups[0]): rows}
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.append(True, np.diff(groups[order]) != 0))
    names = groups[order[starts]].tolist()
    if len(names) <= 4:
        return {name: select(rows, groups == name) for name in names}
    rows = rows.take(order)
    sizes = np.diff(np.append(starts, len(order))).tolist()
    return {n: rows.slice(at, size) for n, at, size in zip(names, starts, sizes, strict=True)}


def floats(values: pa.Array | pa.ChunkedArray) -> Floats:
    """An Arrow column of numbers, or of times as epoch milliseconds, in NumPy."""
    if values.type == TIME:
        values = values.cast(pa.int64())
    return np.asarray(values.to_numpy(zero_copy_only=False), np.float64)


def first_known(*choices: Floats) -> Floats:
    """For each position, the first of the choices that is not NaN there."""
    result = choices[0]
    for choice in choices[1:]:
        result = np.where(np.isnan(result), choice, result)
    return result


def record_times(jobs: pa.Table) -> Floats:
    """The time that gives each record its day: its end, else its submission."""
    return floats(pc.coalesce(jobs["end_time"], jobs["submit_time"]))


def day_numbers(times: Floats) -> Ints:
    """Each time's day as a number since 1970, or UNDATED for NaN."""
    return np.where(np.isnan(times), UNDATED * DAY_MS, times).astype(np.int64) // DAY_MS
