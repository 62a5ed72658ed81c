"""The `Name = value` lines of a chunk: all of them, or a copy of those likely to be asked for."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Ints, Mask
from corehours.schedulers.chunk import PADDING, Chunk, decode
from corehours.schedulers.htcondor.named_lines import LikelyNames, NamedLines


def _is_odd(first_bytes: Ints) -> Mask:
    """Banners, blank lines and indented ones all start with a byte below the letters."""
    return first_bytes <= ord("*")


class Assignments:
    def __init__(self, text: Chunk, borders: Ints, numbers: Ints) -> None:
        """The lines of `text`, which have these `numbers` among all of the chunk's."""
        self._text, self._numbers = text, numbers
        self._starts, self._ends = borders[:-1].copy(), borders[1:] - 1
        odd = np.flatnonzero(_is_odd(text.bytes.take(self._starts)))
        starts, ends = text.strip(self._starts[odd], self._ends[odd])
        self.has_indented = bool(((starts > self._starts[odd]) & (starts < ends)).any())
        self._starts[odd] = starts
        self.blanks = numbers[odd[starts == ends]]
        self.banners = numbers[odd[text.has(starts, b"***") & (starts < ends)]]
        self._named = NamedLines(text, self._starts)

    @classmethod
    def all(cls, chunk: Chunk) -> Assignments:
        return cls(chunk, chunk.line_borders, np.arange(len(chunk.line_borders) - 1))

    @classmethod
    def likely(cls, chunk: Chunk, names: LikelyNames) -> Assignments:
        """Copied while they are in the cache, with each name's lines side by side.

        Fetched later from all over the chunk, each line would be a trip to memory.
        """
        copies, numbers, passed = [], [np.zeros(0, int)], 0
        for borders in chunk.line_blocks():
            words = chunk.words(borders[:-1])
            groups = names.groups(words) | _is_odd(words.astype(np.uint8)) * np.uint8(255)
            kept = np.flatnonzero(groups > 0)
            kept = kept.take(np.argsort(groups.take(kept), kind="stable"))
            copies.append(pc.take(chunk.between(borders), kept, boundscheck=False))
            numbers.append(kept + passed)
            passed += len(words)
        _, offsets, data = pa.concat_arrays([*copies, pa.array([bytes(PADDING)])]).buffers()
        borders = np.frombuffer(offsets, np.int32, sum(map(len, copies)) + 1)
        text = Chunk(np.frombuffer(data, np.uint8), int(borders[-1]))
        return cls(text, borders, np.concatenate(numbers))

    def find(self, name: str) -> tuple[Ints, Ints]:
        """The lines that set an attribute: their places here, and their numbers in the chunk."""
        places = self._named.find(name)
        return places, self._numbers.take(places)

    def values(self, places: Ints, name_length: int) -> pa.Array:
        after_name, ends = self._starts.take(places) + name_length, self._ends.take(places)
        starts, text = after_name + len(" = "), self._text
        usual = text.has(after_name, b" = ")
        outer = np.minimum(text.bytes.take(starts), text.bytes.take(ends - 1))
        if not (usual.all() and outer.min() > ord(" ")):
            equals, _ = text.strip(after_name, ends)
            starts = np.where(usual, starts, np.minimum(equals + 1, ends))
            starts, ends = text.strip(starts, ends)
        return decode(text.cut(starts, ends))
