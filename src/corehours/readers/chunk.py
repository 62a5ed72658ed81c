"""A run of whole records, and the vectorised ways to cut values out of it."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from corehours.tables import Floats, Ints, Mask, floats, mask

PADDING = 64
"""Spare bytes after the data, so that a word can be read at any position."""

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_CACHE_BLOCK = 1 << 20

Bytes = npt.NDArray[np.uint8]


def new_buffer(size: int) -> Bytes:
    """Room for `size` bytes and PADDING, from Arrow's pool, which reuses memory and skips zeroing."""
    return np.frombuffer(pa.allocate_buffer(size + PADDING), np.uint8)


class Chunk:
    def __init__(self, buffer: Bytes, size: int, offset: int = 0) -> None:
        """The first `size` bytes of a new buffer, which stand at `offset` in their file."""
        self.bytes, self.size, self.offset = buffer[: size + PADDING], size, offset
        self.bytes[size:] = 0
        self.found_line_starts: Ints | None = None

    @classmethod
    def of(cls, data: bytes, offset: int = 0) -> "Chunk":
        buffer = new_buffer(len(data))
        buffer[: len(data)] = np.frombuffer(data, np.uint8)
        return cls(buffer, len(data), offset)

    def raw(self, start: int, end: int) -> bytes:
        return self.bytes[start:end].tobytes()

    def scan(self, characters: bytes) -> Iterator[tuple[Ints, int]]:
        """Where any of these bytes occurs, and how often the first does, a cache-full at a time."""
        data = self.bytes[: self.size]
        for start in range(0, self.size, _CACHE_BLOCK):
            block = data[start : start + _CACHE_BLOCK]
            matches = block == characters[0]
            count = int(np.count_nonzero(matches)) if characters[1:] else 0
            for other in characters[1:]:
                matches |= block == other
            found = np.add(np.flatnonzero(matches), start, dtype=np.int32, casting="unsafe")
            yield found, count if characters[1:] else len(found)

    def line_starts(self) -> Iterator[Ints]:
        """Block by block, so that the caller finds the lines still in the cache."""
        yield np.zeros(min(self.size, 1), np.int32)
        for breaks, _ in self.scan(b"\n"):
            yield (breaks[:-1] if self.size - 1 in breaks[-1:] else breaks) + 1

    def line_ends(self, starts: Ints) -> Ints:
        """Where each of all the lines ends, before its line break."""
        last = self.size - int(self.bytes[self.size - 1] == ord("\n"))
        ends = np.full_like(starts, last)
        np.subtract(starts[1:], 1, out=ends[:-1])
        return ends

    @property
    def known_line_starts(self) -> Ints:
        """Found once; a reader that has found them by itself sets `found_line_starts`."""
        if self.found_line_starts is None:
            self.found_line_starts = np.concatenate(list(self.line_starts()))
        return self.found_line_starts

    @property
    def lines(self) -> tuple[Ints, Ints]:
        return self.known_line_starts, self.line_ends(self.known_line_starts)

    def words(self, positions: Ints) -> npt.NDArray[np.uint64]:
        """The 8 bytes at each position, as one integer."""
        return self.wide_words(positions, 1)[:, 0]

    def wide_words(self, positions: Ints, count: int) -> npt.NDArray[np.uint64]:
        """`count` words from each position on, for the price of one trip to memory."""
        windows = np.ndarray(
            len(self.bytes) - 8 * count + 1, f"V{8 * count}", self.bytes, strides=(1,)
        )
        return windows[positions].view("<u8").reshape(-1, count)

    def has(self, positions: Ints, text: bytes) -> Mask:
        """Whether `text`, of up to 8 bytes, stands at each position."""
        kept = np.uint64(2 ** (8 * len(text)) - 1)
        result: Mask = self.words(positions) & kept == np.uint64(int.from_bytes(text, "little"))
        return result

    def strip(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """The same spans without white space, carriage returns included, at either end."""
        ends = self._skip_space(ends - 1, starts - 1, -1) + 1
        return self._skip_space(starts.copy(), ends, 1), ends

    def _skip_space(self, positions: Ints, limits: Ints, step: int) -> Ints:
        moving = np.flatnonzero((self.bytes[positions] <= ord(" ")) & (positions != limits))
        # Past real padding a span is left as it is: one step per byte would be slow.
        for _ in range(256):
            if not len(moving):
                break
            positions[moving] += step
            here = positions[moving]
            moving = moving[(self.bytes[here] <= ord(" ")) & (here != limits[moving])]
        return positions

    def cut(self, starts: Ints, ends: Ints) -> pa.Array:
        """The bytes of spans that are in order and do not overlap."""
        return pc.take(
            self._pieces(starts, ends), np.arange(0, 2 * len(starts), 2), boundscheck=False
        )

    def cut_columns(self, starts: Ints, ends: Ints) -> list[pa.Array]:
        """The same for a matrix of spans, with a row for each line."""
        rows, columns = starts.shape
        order = 2 * columns * np.arange(rows) + 2 * np.arange(columns)[:, None]
        cut = pc.take(self._pieces(starts.ravel(), ends.ravel()), order.ravel(), boundscheck=False)
        return [cut.slice(column * rows, rows) for column in range(columns)]

    def _pieces(self, starts: Ints, ends: Ints) -> pa.Array:
        """The chunk, uncopied, as an array that alternates between a span and what follows it."""
        bounds = np.zeros(2 * len(starts) + 1, np.int32)
        bounds[:-1:2], bounds[1::2] = starts, ends
        bounds[-1] = bounds[-2:].max()
        buffers = [None, pa.py_buffer(bounds), pa.py_buffer(self.bytes)]
        return pa.Array.from_buffers(pa.binary(), len(bounds) - 1, buffers)


def decode(values: pa.Array) -> pa.Array:
    """Bytes as text. Schedulers pass users' bytes through unchecked; bad ones become U+FFFD."""
    data = np.frombuffer(values.buffers()[2] or b"", np.uint8)
    if data.max(initial=0) < 128:
        return values.view(pa.string())
    try:
        return values.cast(pa.string())
    except pa.ArrowInvalid:
        unchecked = values.view(pa.string())
        odd = pc.invert(pc.string_is_ascii(unchecked)).fill_null(False)
        mended = [value.decode(errors="replace") for value in values.filter(odd).to_pylist()]
        return pc.replace_with_mask(unchecked, odd, pa.array(mended, pa.string()))


def numbers(values: pa.Array) -> Floats:
    """Text as numbers, with NaN for whatever is not a finite number."""
    if len(values) > 1000 and pc.ascii_is_decimal(values[:16].view(pa.string())).true_count == 16:
        with suppress(pa.ArrowInvalid):  # Whole numbers parse in half the time.
            return floats(values.cast(pa.int64()))
    try:
        parsed = floats(values.cast(pa.float64()))
    except pa.ArrowInvalid:
        readable = mask(pc.match_substring_regex(values, f"^{NUMBER}$"))
        parsed = np.full(len(values), np.nan)
        parsed[readable] = floats(values.filter(readable).cast(pa.float64()))
    infinite = np.isinf(parsed)
    return np.where(infinite, np.nan, parsed) if infinite.any() else parsed
