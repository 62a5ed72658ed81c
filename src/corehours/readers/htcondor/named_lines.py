"""Finds the lines that set one attribute, among hundreds of thousands, without splitting them."""

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from corehours.readers.chunk import Chunk
from corehours.tables import Ints, Mask

# Setting bit 5 of each byte folds ASCII letters to lower case.
_FOLD = 0x2020202020202020
_IN_NAME = np.array([bytes([byte]).isalnum() or byte == ord("_") for byte in range(256)])
_WIDE = 5
"""Words to fetch from a likely line: enough for all but the longest names."""

Words = npt.NDArray[np.uint64]


class NamedLines:
    def __init__(self, chunk: Chunk, name_starts: Ints, first_words: Words) -> None:
        """`first_words` holds the 8 bytes at each of `name_starts`, and is taken over."""
        self._chunk, self._starts = chunk, name_starts
        first_words |= np.uint64(_FOLD)
        self._words = first_words
        # Each name costs a pass over all lines, so that pass runs on one byte a line.
        self._digests = _digest(first_words)
        self._alike: dict[bytes, tuple[Ints, Words]] = {}

    def find(self, name: str) -> Ints:
        """The numbers of the lines that start with `name`, in any letter case."""
        wanted = name.encode()
        lines, openings = self._opening_with(wanted[:8])
        if not len(lines):
            return lines
        if len(wanted) >= 8 * _WIDE:
            return lines[[self._is_named(start, wanted) for start in self._starts[lines].tolist()]]
        same: Mask = ~_IN_NAME[openings.view(np.uint8)[:, len(wanted)]]
        for word in range(1, -(-len(wanted) // 8)):
            value, kept = _folded(wanted[8 * word : 8 * word + 8])
            same &= (openings[:, word] | np.uint64(_FOLD)) & kept == value
        return lines[same]

    def _is_named(self, start: int, name: bytes) -> bool:
        text = self._chunk.raw(start, start + len(name) + 1)
        return text[:-1].lower() == name and not _IN_NAME[text[-1]]

    def _opening_with(self, head: bytes) -> tuple[Ints, Words]:
        if head not in self._alike:
            value, kept = _folded(head)
            if len(head) < 3:
                lines = np.flatnonzero(self._words & kept == value)
            else:
                lines = np.flatnonzero(self._digests == _digest(np.array([value]))[0])
                lines = lines[self._words[lines] & kept == value]
            self._alike[head] = lines, self._chunk.wide_words(self._starts[lines], _WIDE)
        return self._alike[head]


def _folded(part: bytes) -> tuple[np.uint64, np.uint64]:
    """Up to 8 bytes as a word in lower case, and the mask of the bytes that count."""
    kept = 2 ** (8 * len(part)) - 1
    return np.uint64((int.from_bytes(part, "little") | _FOLD) & kept), np.uint64(kept)


def _digest(words: Words) -> npt.NDArray[np.uint8]:
    """Of the first three bytes: the factor's low byte is 0, which shifts the fourth away."""
    mixed = np.multiply(words, 0x3779B100, dtype=np.uint32, casting="unsafe")
    return mixed.view(np.uint8)[3::4].copy()


def last_in_each(lines: Ints, ad_ends: Ints) -> tuple[Ints, Ints]:
    """Of the lines that set an attribute, the last in each ad, and the numbers of those ads."""
    if len(lines) == len(ad_ends) and (lines < ad_ends).all() and (lines[1:] >= ad_ends[:-1]).all():
        return lines, np.arange(len(lines))
    ads = np.searchsorted(ad_ends, lines, side="right")
    last = np.append(ads[1:] != ads[:-1], True)[: len(ads)] & (ads < len(ad_ends))
    return lines[last], ads[last]


def spread(values: pa.Array, ads: Ints, count: int) -> pa.Array:
    """A column for all `count` ads, from the values of those that have one."""
    if len(ads) == count:
        return values
    if not len(ads):
        return pa.nulls(count, values.type)
    rows = np.full(count, -1)
    rows[ads] = np.arange(len(ads))
    return values.take(pa.array(rows, mask=rows < 0))
