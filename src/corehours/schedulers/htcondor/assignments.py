"""The `Name = value` lines of a chunk: all of them, or a copy of those likely to be asked for."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Ints, Mask
from corehours.schedulers.chunk import PADDING, Chunk, decode
from corehours.schedulers.htcondor.named_lines import LikelyNames, NamedLines


def _is_irregular(first_bytes: Ints) -> Mask:
    """Which lines are banners, blank or indented: all of these start with a byte below the letters."""
    return first_bytes <= ord("*")


class Assignments:
    """Some or all of a chunk's lines, indexed by the attribute that each one sets.

    A line's *place* counts among these lines, and its *number* among all of the chunk's. `blanks`
    and `banners` have the numbers of the blank lines and the banners.
    """

    def __init__(self, text: Chunk, borders: Ints, numbers: Ints) -> None:
        """Indexes the lines of `text`, which have these `numbers` in the chunk."""
        self._text, self._numbers = text, numbers
        self._starts, self._ends = borders[:-1].copy(), borders[1:] - 1
        irregular = np.flatnonzero(_is_irregular(text.bytes.take(self._starts)))
        starts, ends = text.strip(self._starts[irregular], self._ends[irregular])
        self.has_indented = bool(((starts > self._starts[irregular]) & (starts < ends)).any())
        self._starts[irregular] = starts
        self.blanks = numbers[irregular[starts == ends]]
        self.banners = numbers[irregular[text.has(starts, b"***") & (starts < ends)]]
        self._named = NamedLines(text, self._starts)

    @classmethod
    def all(cls, chunk: Chunk) -> Assignments:
        """Every line of the chunk."""
        return cls(chunk, chunk.line_borders, np.arange(len(chunk.line_borders) - 1))

    @classmethod
    def likely(cls, chunk: Chunk, names: LikelyNames) -> Assignments:
        """A copy of the lines that may set one of `names`, and of banners, blank and indented lines.

        They are copied while they are in the processor's cache, with each name's lines side by
        side. Fetching them later from all over the chunk would be slower.
        """
        copies, numbers, passed = [], [np.zeros(0, int)], 0
        for borders in chunk.line_blocks():
            words = chunk.words(borders[:-1])
            groups = names.groups(words) | _is_irregular(words.astype(np.uint8)) * np.uint8(255)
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
        """The text after the `=` of the lines at these places, which all set the same attribute."""
        after_name, ends = self._starts.take(places) + name_length, self._ends.take(places)
        starts, text = after_name + len(" = "), self._text
        usual = text.has(after_name, b" = ")
        outer = np.minimum(text.bytes.take(starts), text.bytes.take(ends - 1))
        if not (usual.all() and outer.min() > ord(" ")):
            equals, _ = text.strip(after_name, ends)
            starts = np.where(usual, starts, np.minimum(equals + 1, ends))
            starts, ends = text.strip(starts, ends)
        return decode(text.cut(starts, ends))
