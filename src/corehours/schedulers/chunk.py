"""A stretch of a file that holds whole records, and vectorised ways to cut values out of it.

Here a *word* is 8 bytes read as one integer, a *span* is a start and an end, and *borders* are the
starts of spans that follow each other, with one more for the end of the last.
"""

import codecs
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Floats, Ints, Mask, floats, mask

PADDING = 64
"""Spare bytes after the data, so that a word can be read at any position."""

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_CACHE_BLOCK = 2 * 2**20

Bytes = npt.NDArray[np.uint8]


def new_buffer(size: int) -> Bytes:
    """Room for `size` bytes and PADDING, from Arrow's pool, which reuses memory and skips zeroing."""
    return np.frombuffer(pa.allocate_buffer(size + PADDING), np.uint8)


def text_start(data: bytes) -> int:
    """Where a file's text starts: after its UTF-8 byte-order mark, if it has one."""
    return len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0


class Chunk:
    """Some of a file's bytes, in memory. Positions count from the chunk's start, not the file's."""

    def __init__(self, buffer: Bytes, size: int, offset: int = 0) -> None:
        """Takes the first `size` bytes of a `new_buffer`, which were at `offset` in their file."""
        self.bytes, self.size, self.offset = buffer[: size + PADDING], size, offset
        self.bytes[size:] = 0
        self._line_borders: Ints | None = None

    @classmethod
    def of(cls, data: bytes, offset: int = 0) -> Chunk:
        """A chunk that holds a copy of `data`."""
        buffer = new_buffer(len(data))
        buffer[: len(data)] = np.frombuffer(data, np.uint8)
        return cls(buffer, len(data), offset)

    @property
    def is_first(self) -> bool:
        """Whether nothing but a byte-order mark can come before it in its file."""
        return self.offset <= len(codecs.BOM_UTF8)

    def raw(self, start: int, end: int) -> bytes:
        """A copy of the bytes from `start` to `end`."""
        return self.bytes[start:end].tobytes()

    def scan(self, characters: bytes) -> Iterator[tuple[Ints, int]]:
        """Yields the positions of any of these bytes, and how many are the first of them.

        It goes through the chunk in blocks that fit the processor's cache.
        """
        data = self.bytes[: self.size]
        for start in range(0, self.size, _CACHE_BLOCK):
            block = data[start : start + _CACHE_BLOCK]
            matches = block == characters[0]
            count = int(np.count_nonzero(matches)) if characters[1:] else 0
            for other in characters[1:]:
                matches |= block == other
            found = np.add(np.flatnonzero(matches), start, dtype=np.int32, casting="unsafe")
            yield found, count if characters[1:] else len(found)

    def line_blocks(self) -> Iterator[Ints]:
        """Yields the borders of the lines a block at a time, while their bytes are still in the cache.

        A last line without a break ends as if it had one.
        """
        blocks: list[Ints] = [np.zeros(1, np.int32)]
        for breaks, _ in self.scan(b"\n"):
            borders = np.concatenate([blocks[-1][-1:], breaks + 1])
            if len(breaks):
                blocks.append(borders[1:])
                yield borders
        if blocks[-1][-1] < self.size:
            blocks.append(np.array([self.size + 1], np.int32))
            yield np.concatenate([blocks[-2][-1:], blocks[-1]])
        self._line_borders = np.concatenate(blocks)

    @property
    def line_borders(self) -> Ints:
        """Where each line starts, and then where one more would."""
        if self._line_borders is None:
            deque(self.line_blocks(), maxlen=0)
        return cast(Ints, self._line_borders)

    @property
    def lines(self) -> tuple[Ints, Ints]:
        """Where each line starts, and where it ends, before its break."""
        return self.line_borders[:-1], self.line_borders[1:] - 1

    def words(self, positions: Ints) -> npt.NDArray[np.uint64]:
        """The 8 bytes at each position, as one integer."""
        return self.wide_words(positions, 1)[:, 0]

    def wide_words(self, positions: Ints, count: int) -> npt.NDArray[np.uint64]:
        """`count` words from each position on, fetched from memory in one go."""
        windows = np.ndarray(
            len(self.bytes) - 8 * count + 1, f"V{8 * count}", self.bytes, strides=(1,)
        )
        words: npt.NDArray[np.uint64] = windows[positions].view("<u8")
        return words.reshape(-1, count)

    def has(self, positions: Ints, text: bytes) -> Mask:
        """Whether `text`, of up to 8 bytes, stands at each position."""
        kept = np.uint64(2 ** (8 * len(text)) - 1)
        result: Mask = self.words(positions) & kept == np.uint64(int.from_bytes(text, "little"))
        return result

    def strip(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """The same spans without white space, carriage returns included, at either end."""
        ends = self.skip_space(ends - 1, starts - 1, -1) + 1
        return self.skip_space(starts, ends), ends

    def skip_space(self, positions: Ints, limits: Ints, step: int = 1) -> Ints:
        """Moves each position past white space, by `step` at a time and no further than its limit."""
        positions = positions.copy()
        moving = np.flatnonzero((self.bytes.take(positions) <= ord(" ")) & (positions != limits))
        # No real padding is longer, and one step for each byte of a long run would be slow.
        for _ in range(256):
            if not len(moving):
                break
            positions[moving] += step
            here = positions[moving]
            moving = moving[(self.bytes[here] <= ord(" ")) & (here != limits[moving])]
        return positions

    def between(self, borders: Ints, validity: pa.Buffer | None = None) -> pa.Array:
        """The bytes from each border to the next, as an Arrow array that shares the chunk's memory."""
        buffers = [validity, pa.py_buffer(borders), pa.py_buffer(self.bytes)]
        return pa.Array.from_buffers(pa.binary(), len(borders) - 1, buffers)

    def cut(self, starts: Ints, ends: Ints) -> pa.Array:
        """The bytes of spans that are in order and do not overlap."""
        spans = Spans.blank(self, len(starts))
        spans.bounds[::2], spans.bounds[1::2] = starts, ends
        return spans.cut()


@dataclass
class Spans:
    """The starts and ends of values in a chunk, in order and not overlapping."""

    chunk: Chunk
    offsets: Ints

    @classmethod
    def blank(cls, chunk: Chunk, count: int) -> Spans:
        """Room for `count` spans. The caller fills in their `bounds`."""
        return cls(chunk, np.frombuffer(pa.allocate_buffer(4 * (2 * count + 1)), np.int32))

    @property
    def bounds(self) -> Ints:
        """The first span's start and end, then the second's, and so on. It can be written to."""
        return self.offsets[:-1]

    def cut(self) -> pa.Array:
        """A copy of each span's bytes."""
        return pc.take(self._array(), np.arange(0, len(self.bounds), 2), boundscheck=False)

    def numbers(self) -> Floats:
        """Each span as a number; NaN where it is none."""
        return numbers(self._array(gaps_are_null=True), every=2)

    def labels(self, columns: int) -> list[pa.Array]:
        """One dictionary-encoded array of text for each column, where the spans go row by row."""
        encoded = self._array(gaps_are_null=True).dictionary_encode()
        texts, labels = decode(encoded.dictionary), []
        for codes in _values(encoded.indices, np.int32)[::2].reshape(-1, columns).T:
            codes = codes.astype(np.intp)
            used = np.bincount(codes) > 0
            renumbered = (np.cumsum(used, dtype=np.int32) - 1).take(codes)
            own = texts.take(np.flatnonzero(used))
            labels.append(pa.DictionaryArray.from_arrays(renumbered, own, safe=False))
        return labels

    def _array(self, *, gaps_are_null: bool = False) -> pa.Array:
        """The chunk, uncopied, as an array that alternates between a span and what follows it."""
        count = len(self.bounds)
        self.offsets[-1] = self.offsets[-2] if count else 0
        every_other = pa.py_buffer(np.full(count // 8 + 1, 0b01010101, np.uint8))
        return self.chunk.between(self.offsets, every_other if gaps_are_null else None)


def _values(array: pa.Array, kind: npt.DTypeLike) -> npt.NDArray[Any]:
    """A new array's values, with whatever lies under its nulls."""
    return np.frombuffer(array.buffers()[1] or b"", kind, len(array))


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


def numbers(values: pa.Array, every: int = 1) -> Floats:
    """Text as numbers, with NaN for whatever is not a finite number.

    With `every=2`, every second value is returned. The values between must be null, and no others.
    """
    # Whole numbers parse in half the time, but a cast that fails is slow.
    is_whole = (
        len(values) > 1000 and not pc.ascii_is_decimal(values[:32].view(pa.string())).false_count
    )
    for kind in (np.int64, np.float64) if is_whole else (np.float64,):
        with suppress(pa.ArrowInvalid):
            read = values.cast(pa.from_numpy_dtype(kind))
            parsed = _values(read, kind)[::every].astype(np.float64) if every > 1 else floats(read)
            break
    else:
        readable = mask(pc.match_substring_regex(values, f"^{NUMBER}$"))
        parsed = np.full(len(values), np.nan)
        parsed[readable] = floats(values.filter(readable).cast(pa.float64()))
        parsed = parsed[::every].copy()
    infinite = np.isinf(parsed)
    return np.where(infinite, np.nan, parsed) if infinite.any() else parsed
