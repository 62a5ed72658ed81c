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
Digests = npt.NDArray[np.uint16]


def digests(words: Words) -> Digests:
    """From the 8 bytes at each name's start: one digest of all of them, and one of the first 3."""
    folded = words | np.uint64(_FOLD)
    # The factor's low byte is 0, which shifts the fourth byte away.
    short = np.multiply(folded, 0x3779B100, dtype=np.uint32, casting="unsafe")
    folded *= np.uint64(0x9E3779B97F4A7C15)
    return np.stack([folded.view(np.uint16)[3::4], short.view(np.uint16)[1::2]])


class NamedLines:
    def __init__(self, chunk: Chunk, name_starts: Ints, name_digests: Digests) -> None:
        self._chunk, self._starts, self._digests = chunk, name_starts, name_digests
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
        for word in range(-(-len(wanted) // 8)):
            value, kept = _folded(wanted[8 * word : 8 * word + 8])
            same &= (openings[:, word] | np.uint64(_FOLD)) & kept == value
        return lines[same]

    def _is_named(self, start: int, name: bytes) -> bool:
        text = self._chunk.raw(start, start + len(name) + 1)
        return text[:-1].lower() == name and not _IN_NAME[text[-1]]

    def _opening_with(self, head: bytes) -> tuple[Ints, Words]:
        if head not in self._alike:
            kind = int(len(head) < 8)
            wanted = digests(np.array([_folded(head)[0]]))[kind, 0]
            lines = np.flatnonzero(self._digests[kind] == wanted)
            if len(head) < 3:
                lines = np.flatnonzero(self._chunk.bytes[self._starts] | 0x20 == head[0] | 0x20)
            self._alike[head] = lines, self._chunk.wide_words(self._starts.take(lines), _WIDE)
        return self._alike[head]


def _folded(part: bytes) -> tuple[np.uint64, np.uint64]:
    """Up to 8 bytes as a word in lower case, and the mask of the bytes that count."""
    kept = 2 ** (8 * len(part)) - 1
    return np.uint64((int.from_bytes(part, "little") | _FOLD) & kept), np.uint64(kept)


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
