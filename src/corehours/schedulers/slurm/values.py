"""Slurm's ways of writing counts, durations, sizes and lists of resources.

Each function takes cells as bytes, and gives NaN for one that is empty or cannot be read.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Floats, Ints, Mask, mask
from corehours.schedulers.chunk import Chunk, decode, numbers

_DURATION = r"^(?:\d{1,5}-)?\d{1,4}(?::\d\d){1,2}(?:\.\d{3})?$"
_UNITS = np.full(256, np.nan)
for _power, _letter in enumerate(b"KMGTP", 1):
    _UNITS[_letter] = 1024.0**_power


def lengths(cells: pa.Array) -> Ints:
    """How many bytes each cell has."""
    return np.asarray(pc.binary_length(cells).to_numpy())


def where_given(cells: pa.Array, given: Mask, read: Callable[[pa.Array], Floats]) -> Floats:
    """Reads only the `given` cells. The others are NaN."""
    if given.all():
        return read(cells) if len(cells) else np.zeros(0)
    values = np.full(len(cells), np.nan)
    if given.any():
        values[given] = read(cells.filter(given))
    return values


def each_distinct(cells: pa.Array, read: Callable[[pa.Array], Floats]) -> Floats:
    """The same as `read(cells)`, and quicker where few values repeat."""
    encoded = cells.dictionary_encode()
    return read(encoded.dictionary).take(np.asarray(encoded.indices))


def counts(cells: pa.Array) -> Floats:
    """Whole numbers from 0 up."""
    values = where_given(cells, lengths(cells) > 0, numbers)
    return np.where((values >= 0) & (values == np.floor(values)), values, np.nan)


def durations(cells: pa.Array) -> Floats:
    """Seconds, from `[DAYS-]HH:MM:SS` or `MM:SS.mmm`."""
    return where_given(cells, mask(pc.match_substring_regex(cells, _DURATION)), _durations)


def _durations(cells: pa.Array) -> Floats:
    text = cells.view(pa.string())
    has_fraction = pc.match_substring(text, ".")
    whole = pc.if_else(has_fraction, text, pc.binary_join_element_wise(text, ".000", ""))
    # Each becomes 0000000000:MM:SS.mmm, with any days and hours among the zeros.
    digits = _characters(pc.ascii_lpad(whole, 20, "0"), 20) - ord("0")
    seconds = digits[:, 14:16] @ [10, 1] + digits[:, 17:] @ [0.1, 0.01, 0.001]
    has_hours, has_days = digits[:, 10] > 9, digits[:, 7] < 0
    minutes = np.where(has_hours, digits[:, 11:13] @ [10, 1], digits[:, 9:13] @ [1000, 100, 10, 1])
    hours = np.where(has_days, digits[:, 8:10] @ [10, 1], digits[:, 6:10] @ [1000, 100, 10, 1])
    days = digits[:, 2:7] @ [10000, 1000, 100, 10, 1] * has_days
    return np.asarray(((days * 24 + hours * has_hours) * 60 + minutes) * 60 + seconds.round(3))


def _characters(texts: pa.Array, width: int) -> Ints:
    """Texts of one width, as a row of character codes each."""
    data = np.frombuffer(texts.buffers()[2], np.uint8, width * len(texts))
    return data.reshape(-1, width).astype(np.int16)


def sizes(cells: pa.Array, bare_unit: float = 1) -> Floats:
    """Bytes, or a count, from such as `1.5G`. A number without a letter is in `bare_unit`."""

    def read(given: pa.Array) -> Floats:
        last = _characters(pc.binary_slice(given, -1), 1)[:, 0]
        amounts = numbers(pc.ascii_rtrim(given.view(pa.string()), "KMGTP").view(pa.binary()))
        return np.asarray(amounts * np.where(last <= ord("9"), bare_unit, _UNITS[last]))

    return where_given(cells, lengths(cells) > 0, read)


def resource(lists: pa.Array, name: str) -> pa.Array:
    """One resource's amount in lists such as `cpu=2,mem=1G`; empty where it is not listed."""
    found = pc.extract_regex(lists, rf"(?:^|,){name}=(?P<amount>[^,]*)")
    return pc.struct_field(found, "amount").fill_null(b"")


def gpus(lists: pa.Array) -> Floats:
    """GPUs, from lists of resources. They are listed by model, and usually also in all."""
    amounts = []
    for listed in decode(lists).to_pylist():
        pairs = (each.rpartition("=") for each in listed.split(","))
        found = {name: int(amount) for name, _, amount in pairs if amount.isdecimal()}
        by_model = sum(amount for name, amount in found.items() if name.startswith("gres/gpu:"))
        amounts.append(found.get("gres/gpu", by_model) if listed else np.nan)
    return np.array(amounts, float)


def prefixes(cells: pa.Array, rows: Ints, sizes: Ints) -> pa.Array:
    """The first so many bytes of the cells in these rows."""
    starts = np.frombuffer(cells.buffers()[1], np.int32, len(cells), 4 * cells.offset)[rows]
    return Chunk.of(cells.buffers()[2].to_pybytes()).cut(starts, starts + sizes)
