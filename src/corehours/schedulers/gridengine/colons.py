"""Colon-separated lines: `accounting` in every such dialect, and `reporting`'s acct records."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Floats, Ints, Mask, mask
from corehours.schedulers.chunk import Chunk, Spans, numbers
from corehours.schedulers.gridengine.fields import POSITION
from corehours.schedulers.gridengine.torn import RUN_TOGETHER
from corehours.schedulers.reader import Problems

FEWEST_FIELDS = 43
_MOST_FIELDS = 84
"""Univa has reached 74. Two lines run together have at least 85."""
_MOST_CATEGORY_COLONS = 24
_LINES_IN_CACHE = 2048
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
    """The index in `marks` of the end of each line's first field."""
    counts: Ints
    """How many fields each line has."""

    @classmethod
    def of(cls, chunk: Chunk) -> Lines:
        """All the lines of a chunk."""
        found, counts = zip((np.zeros(0, np.int32), 0), *chunk.scan(b"\n:"), strict=True)
        marks, breaks = np.concatenate(found), sum(counts)
        if chunk.size and chunk.bytes[chunk.size - 1] != ord("\n"):
            marks, breaks = np.append(marks, np.int32(chunk.size)), breaks + 1
        last = _line_ends(chunk, marks, breaks)
        first = np.append(0, last + 1)[:-1]
        starts, ends = chunk.strip(np.append(np.int32(0), marks[last] + 1)[:-1], marks[last])
        marks[last] = ends
        return cls(marks, starts, ends, first, last - first + 1)

    def only(self, wanted: Mask) -> Lines:
        """The lines that are `wanted`."""
        if wanted.all():
            return self
        return Lines(
            self.marks, *(a[wanted] for a in (self.starts, self.ends, self.first, self.counts))
        )


def _line_ends(chunk: Chunk, marks: Ints, lines: int) -> Ints:
    """The indices of the marks that end a line. Lines of equal width, the usual case, are quicker."""
    if lines and len(marks) % lines == 0:
        last = np.arange(1, lines + 1) * (len(marks) // lines) - 1
        if (chunk.bytes[marks[last]] != ord(":")).all():
            return last
    return np.flatnonzero(chunk.bytes.take(marks) != ord(":"))


class ColonFields:
    """Fields by position. Nothing is quoted, so a colon in `category` moves the fields after it."""

    def __init__(self, chunk: Chunk, lines: Lines, groups: Iterable[Sequence[str]]) -> None:
        """Each line has at least FEWEST_FIELDS from its `first` mark on.

        The fields of a group are read in one pass: one by one, each would wait for memory.
        """
        self._chunk, self._lines = chunk, lines
        self._extra = self._colons_in_category()
        self._groups = [
            sorted({*group} & {*POSITION}, key=POSITION.__getitem__) for group in groups
        ]
        self._numbers: dict[str, Floats] = {}
        self._labels: dict[str, pa.Array] = {}

    def check_shape(self, problems: Problems) -> None:
        """Rejects lines with too many fields, or whose `category` has no end that fits."""
        problems.add(self._lines.counts - self._extra > _MOST_FIELDS, RUN_TOGETHER)
        problems.add(self._extra < 0, "the fields after category are not iow, pe_taskid, maxvmem")

    def text(self, name: str) -> pa.Array:
        """A field as written; null where the line is too short to have it."""
        if name not in POSITION:
            return pa.nulls(len(self._extra), pa.string())
        values = self.label(name).dictionary_decode()
        if POSITION[name] < FEWEST_FIELDS:
            return values
        return pc.if_else(self._lines.counts - self._extra > POSITION[name], values, None)

    def label(self, name: str) -> pa.Array:
        """A field as dictionary-encoded text. It must be in one of the groups."""
        if name not in self._labels:
            names = next(group for group in reversed(self._groups) if name in group)
            self._labels |= zip(names, self._spans(names).labels(len(names)), strict=True)
        return self._labels[name]

    def number(self, name: str) -> Floats:
        """A field as numbers, with NaN where it is none. It must be in one of the groups."""
        if name not in self._numbers:
            names = next(group for group in self._groups if name in group)
            spans = self._spans(names)
            parsed = spans.numbers()
            # In a German locale, the master writes 1,5.
            if (unread := np.isnan(parsed) & (spans.bounds[1::2] > spans.bounds[::2])).any():
                parsed[unread] = numbers(pc.replace_substring(spans.cut().filter(unread), ",", "."))
            self._numbers |= zip(names, parsed.reshape(-1, len(names)).T.copy(), strict=True)
            self._forget_if_cut(names[-1])
        return self._numbers[name]

    def _forget_if_cut(self, name: str) -> None:
        """Makes a line's last field unknown if it lacks the decimals that it always has: it was torn."""
        lines = self._lines
        last = np.flatnonzero(lines.counts - self._extra == POSITION[name] + 1)
        if len(last):
            starts = lines.marks[lines.first[last] + lines.counts[last] - 2] + 1
            has_decimals = pc.match_substring_regex(
                self._chunk.cut(starts, lines.ends[last]), "[.,]"
            )
            self._numbers[name][last[~mask(has_decimals)]] = np.nan

    def _spans(self, names: Sequence[str]) -> Spans:
        """Where these fields are in the first line, then in the second, and so on."""
        lines = self._lines
        borders = np.array([POSITION[name] + side for name in names for side in (-1, 0)])
        spans = Spans.blank(self._chunk, len(lines.first) * len(names))
        bounds = spans.bounds.reshape(-1, len(borders))
        tiled = np.tile(borders, (_LINES_IN_CACHE, 1))
        for start in range(0, len(bounds), _LINES_IN_CACHE):
            rows = slice(start, start + _LINES_IN_CACHE)
            block = bounds[rows]
            marks = lines.first[rows].repeat(len(borders)).reshape(block.shape)
            marks += tiled[: len(block)]
            if (extra := self._extra[rows, None]).max() > 0:
                marks += np.maximum(extra, 0) * (borders >= _CATEGORY)
            lines.marks.take(marks, mode="clip", out=block)
        spans.bounds[::2] += 1
        if borders[0] < 0:  # It starts with its line, unless a `reporting` prefix comes first.
            bounds[:, 0] = np.where(lines.first > 0, bounds[:, 0], 0).clip(lines.starts)
        if borders[-1] >= FEWEST_FIELDS:
            np.minimum(bounds, lines.ends[:, None], out=bounds)
        return spans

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
        if len(long):
            self._try(extra, long, counts[long] - 45)
        for colons in range(_MOST_CATEGORY_COLONS + 1):
            unsolved = np.flatnonzero((extra < 0) & (counts - colons >= FEWEST_FIELDS))
            if not len(unsolved):
                break
            self._try(extra, unsolved, np.full(len(unsolved), colons))
        return extra

    def _try(self, extra: Ints, lines: Ints, colons: Ints) -> None:
        """Sets `extra` for the lines whose later fields fit if their category has this many colons."""
        marks, after = self._lines.marks, self._lines.first[lines] + _CATEGORY + colons
        rest = self._chunk.cut(marks[after] + 1, marks[after + 3])
        fits = mask(pc.match_substring_regex(rest, _AFTER_CATEGORY))
        fits &= colons <= _MOST_CATEGORY_COLONS
        # Options start with a dash. Without this, a torn line could swallow the next one's start.
        fits &= (colons == 0) | self._chunk.has(marks[after - colons - 1], b":-")
        extra[lines[fits]] = colons[fits]
