"""Colon-separated lines: `accounting` in every such dialect, and `reporting`'s acct records."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.readers.base import Problems
from corehours.readers.chunk import Chunk, decode, numbers
from corehours.readers.gridengine.fields import POSITION
from corehours.tables import Floats, Ints, Mask, mask

FEWEST_FIELDS = 43
_MOST_FIELDS = 84
"""Univa has reached 74. Two lines run together have at least 85."""
_MOST_CATEGORY_COLONS = 24
_LINES_IN_CACHE = 8192
_CATEGORY = POSITION["category"]
# What follows the category: iow, pe_taskid and maxvmem.
_AFTER_CATEGORY = r"^[\d.,eE+-]+:(?:NONE|\d+\.[^:]*[a-zA-Z_-][^:]*):[\d.,eE+-]+$"


@dataclass
class Lines:
    """Some lines of a chunk, without the white space around them."""

    marks: Ints
    """Where each field of the chunk ends: at a colon, or with its line."""
    starts: Ints
    ends: Ints
    first: Ints
    """The number, among `marks`, of each line's first."""
    counts: Ints

    @classmethod
    def of(cls, chunk: Chunk) -> "Lines":
        found, counts = zip((np.zeros(0, np.int32), 0), *chunk.scan(b"\n:"), strict=True)
        marks, breaks = np.concatenate(found), sum(counts)
        if chunk.size and chunk.bytes[chunk.size - 1] != ord("\n"):
            marks, breaks = np.append(marks, np.int32(chunk.size)), breaks + 1
        last = _line_ends(chunk, marks, breaks)
        first = np.append(0, last + 1)[:-1]
        starts, ends = chunk.strip(np.append(np.int32(0), marks[last] + 1)[:-1], marks[last])
        marks[last] = ends
        return cls(marks, starts, ends, first, last - first + 1)

    def only(self, wanted: Mask) -> "Lines":
        if wanted.all():
            return self
        return Lines(
            self.marks, *(a[wanted] for a in (self.starts, self.ends, self.first, self.counts))
        )


def _line_ends(chunk: Chunk, marks: Ints, lines: int) -> Ints:
    """Which marks end a line. Usually all lines have as many fields, which is quicker to confirm."""
    if lines and len(marks) % lines == 0:
        last = np.arange(1, lines + 1) * (len(marks) // lines) - 1
        if (chunk.bytes[marks[last]] != ord(":")).all():
            return last
    return np.flatnonzero(chunk.bytes.take(marks) != ord(":"))


class ColonFields:
    """Fields by position. Nothing is quoted, so a colon in `category` moves the fields after it."""

    def __init__(self, chunk: Chunk, lines: Lines, needed: Iterable[str]) -> None:
        """Each line has at least FEWEST_FIELDS from its `first` mark on."""
        self._chunk, self._lines = chunk, lines
        self._extra = self._colons_in_category()
        names = sorted({name for name in needed if name in POSITION}, key=POSITION.__getitem__)
        positions = np.array([POSITION[name] for name in names])
        # Cutting one field from all lines, then the next, would fetch each line many times.
        blocks = [
            self._cut(positions, slice(start, start + _LINES_IN_CACHE))
            for start in range(0, len(self._extra) + 1, _LINES_IN_CACHE)
        ]
        self._values = dict(
            zip(names, map(pa.concat_arrays, zip(*blocks, strict=True)), strict=True)
        )

    def check_shape(self, problems: Problems) -> None:
        problems.add(self._lines.counts - self._extra > _MOST_FIELDS, "two lines run together")
        problems.add(self._extra < 0, "the fields after category are not iow, pe_taskid, maxvmem")

    def text(self, name: str) -> pa.Array:
        if name not in POSITION:
            return pa.nulls(len(self._extra), pa.string())
        values = decode(self._values[name])
        if POSITION[name] < FEWEST_FIELDS:
            return values
        return pc.if_else(self._lines.counts - self._extra > POSITION[name], values, None)

    def number(self, name: str) -> Floats:
        values = self._values[name]
        parsed = numbers(values)
        if (unread := np.isnan(parsed)).any():  # In a German locale, the master writes 1,5.
            parsed = parsed.copy()
            parsed[unread] = numbers(pc.replace_substring(values.filter(unread), ",", "."))
        return parsed

    def _cut(self, positions: Ints, rows: slice) -> list[pa.Array]:
        marks, line_starts = self._lines.marks, self._lines.starts[rows]
        first = last = self._lines.first[rows, None] + positions
        if ((extra := np.maximum(self._extra[rows, None], 0)) > 0).any():
            first, last = (
                first + extra * (positions > _CATEGORY),
                last + extra * (positions >= _CATEGORY),
            )
        starts, ends = marks.take(first - 1, mode="clip"), marks.take(last, mode="clip")
        starts += 1
        if positions[0] == 0:  # It starts with its line, unless a `reporting` prefix comes first.
            starts[:, 0] = np.where(
                first[:, 0] > 0, np.maximum(starts[:, 0], line_starts), line_starts
            )
        if positions[-1] >= FEWEST_FIELDS:
            line_ends = self._lines.ends[rows, None]
            starts, ends = np.minimum(starts, line_ends), np.minimum(ends, line_ends)
        return self._chunk.cut_columns(starts, ends)

    def _colons_in_category(self) -> Ints:
        """How many colons each line's category holds; -1 if no number makes the rest fit."""
        marks, first, counts = self._lines.marks, self._lines.first, self._lines.counts
        plain = self._chunk.has(marks[first + POSITION["pe_taskid"] - 1], b":NONE:")
        extra = np.where(plain, 0, -1)
        # A category can itself hold ":NONE:". Lines timed in seconds have at most 46 fields.
        long = np.flatnonzero(counts > 46)
        submitted = first[long] + POSITION["submission_time"]
        long = long[marks[submitted] - marks[submitted - 1] <= 11]
        extra[long] = -1
        self._try(extra, long, counts[long] - 45)
        for colons in range(_MOST_CATEGORY_COLONS + 1):
            unsolved = np.flatnonzero((extra < 0) & (counts - colons >= FEWEST_FIELDS))
            if not len(unsolved):
                break
            self._try(extra, unsolved, np.full(len(unsolved), colons))
        return extra

    def _try(self, extra: Ints, lines: Ints, colons: Ints) -> None:
        marks, after = self._lines.marks, self._lines.first[lines] + _CATEGORY + colons
        rest = self._chunk.cut(marks[after] + 1, marks[after + 3])
        fits = mask(pc.match_substring_regex(rest, _AFTER_CATEGORY)) & (
            colons <= _MOST_CATEGORY_COLONS
        )
        # Options start with a dash. Without this, a torn line could swallow the next one's start.
        fits &= (colons == 0) | self._chunk.has(marks[after - colons - 1], b":-")
        extra[lines[fits]] = colons[fits]
