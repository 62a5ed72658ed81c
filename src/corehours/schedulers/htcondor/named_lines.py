"""Finds the lines that set one attribute, among hundreds of thousands, without splitting them.

Lines are first picked by a *digest*: a 16-bit hash of their first bytes, whatever their case.
"""

import math
from functools import lru_cache

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from corehours.core.tables import Ints, Mask
from corehours.schedulers.chunk import Chunk

# Setting bit 5 of each byte folds ASCII letters to lower case.
_FOLD = 0x2020202020202020
_IN_NAME = np.array([bytes([byte]).isalnum() or byte == ord("_") for byte in range(256)])
_SHORTEST = 3
"""A shorter name has no digest."""
_LINES_IN_CACHE = 32768
_WIDE = 5
"""Words to fetch from a likely line: enough for all but the longest names."""

Words = npt.NDArray[np.uint64]
_DIGEST_BITS = 16


def digests(words: Words) -> tuple[Ints, Ints]:
    """From the 8 bytes at each name's start: one digest of all of them, and one of the first 3."""
    whole = words | np.uint64(_FOLD)
    short = whole * np.uint64(0x3779B1 << 40)  # The shift drops the bytes after the third.
    whole *= np.uint64(0x9E3779B97F4A7C15)
    whole >>= np.uint64(64 - _DIGEST_BITS)
    short >>= np.uint64(64 - _DIGEST_BITS)
    return whole.view(np.int64), short.view(np.int64)


@lru_cache(maxsize=4096)
def _digest_of(head: bytes) -> tuple[int, int]:
    """Which of the two digests finds a name, and its value."""
    kind = int(len(head) < 8)
    return kind, int(digests(np.array([_folded(head[:8])[0]]))[kind][0])


class LikelyNames:
    """A set of attribute names, kept as digests, so that it may seem to hold a few others too."""

    def __init__(self) -> None:
        self._groups = np.zeros((2, 2**_DIGEST_BITS), np.uint8)

    def add(self, name: str) -> None:
        """Adds a name, unless it is too short to have a digest."""
        if len(name) >= _SHORTEST:
            kind, digest = _digest_of(name.encode())
            self._groups[kind, digest] = 1 + digest % 127 + 127 * kind

    def __contains__(self, name: str) -> bool:
        return len(name) >= _SHORTEST and bool(self._groups[_digest_of(name.encode())])

    def groups(self, words: Words) -> Ints:
        """From each line's first 8 bytes: its name's group, from 1 to 254, or 0 if not in the set."""
        whole, short = (
            groups.take(found, mode="wrap")
            for groups, found in zip(self._groups, digests(words), strict=True)
        )
        # A short name's 8 bytes take in its value, so the group of its first 3 is the higher.
        groups: Ints = np.maximum(whole, short)
        return groups


class NamedLines:
    """An index of lines by the name that starts at each of `name_starts`."""

    def __init__(self, chunk: Chunk, name_starts: Ints) -> None:
        self._chunk, self._starts = chunk, name_starts
        blocks = np.array_split(name_starts, len(name_starts) // _LINES_IN_CACHE + 1)
        self._digests = np.concatenate(
            [np.array(digests(chunk.words(block)), np.uint16) for block in blocks], axis=1
        )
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
        for word in range(math.ceil(len(wanted) / 8)):
            value, kept = _folded(wanted[8 * word : 8 * word + 8])
            same &= (openings[:, word] | np.uint64(_FOLD)) & kept == value
        return lines[same]

    def _is_named(self, start: int, name: bytes) -> bool:
        text = self._chunk.raw(start, start + len(name) + 1)
        return text[:-1].lower() == name and not _IN_NAME[text[-1]]

    def _opening_with(self, head: bytes) -> tuple[Ints, Words]:
        """The lines that may start with `head`, and the first words of each."""
        if head not in self._alike:
            kind, digest = _digest_of(head)
            lines = np.flatnonzero(self._digests[kind] == digest)
            if len(head) < _SHORTEST:
                lines = np.flatnonzero(self._chunk.bytes[self._starts] | 0x20 == head[0] | 0x20)
            self._alike[head] = lines, self._chunk.wide_words(self._starts.take(lines), _WIDE)
        return self._alike[head]


def _folded(part: bytes) -> tuple[np.uint64, np.uint64]:
    """Up to 8 bytes as a word in lower case, and the mask of the bytes that count."""
    kept = 2 ** (8 * len(part)) - 1
    return np.uint64((int.from_bytes(part, "little") | _FOLD) & kept), np.uint64(kept)


def last_in_each(lines: Ints, ad_ends: Ints) -> tuple[Mask, Ints]:
    """Which of the lines that set an attribute are the last in their ad, and the numbers of those ads."""
    if len(lines) == len(ad_ends) and (lines < ad_ends).all() and (lines[1:] >= ad_ends[:-1]).all():
        return np.ones(len(lines), bool), np.arange(len(lines))
    ads = np.searchsorted(ad_ends, lines, side="right")
    last = np.append(ads[1:] != ads[:-1], True)[: len(ads)] & (ads < len(ad_ends))
    return last, ads[last]


def spread(values: pa.Array, ads: Ints, count: int) -> pa.Array:
    """A column for all `count` ads, from the values of those that have one."""
    if len(ads) == count:
        return values
    if not len(ads):
        return pa.nulls(count, values.type)
    rows = np.full(count, -1)
    rows[ads] = np.arange(len(ads))
    return values.take(pa.array(rows, mask=rows < 0))
