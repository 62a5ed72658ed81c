"""Reads the lines of a dump that have more or fewer delimiters than its header.

They are matched against what each column can hold, so that a pipe or a line break in a name shifts
nothing. What fits in no way, or in two, is a reject.
"""

from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Ints, Mask, mask
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.reader import CUT_SHORT
from corehours.schedulers.slurm.layout import FREE_TEXT, Layout

_TOO_FEW = f"{CUT_SHORT}: too few fields"
_MISFIT = "its fields do not fit the header"
_AMBIGUOUS = "its fields can be read in two ways, since its names hold the delimiter"

Spans = dict[str, tuple[Ints, Ints]]


class IrregularRows:
    """Sorts a chunk's lines into rows and rejects, and finds the cells of the irregular rows."""

    def __init__(
        self,
        chunk: Chunk,
        layout: Layout,
        wanted: Collection[str],
        starts: Ints,
        ends: Ints,
        counts: Ints,
    ) -> None:
        """The last three give each line's start, its end, and how many delimiters it has."""
        self._chunk, self._layout, self._starts, self._counts = chunk, layout, starts, counts
        self._full = len(layout.columns) - 1
        is_short = counts < self._full
        # A row that breaks off in a name with pipes can have the right count by chance.
        is_doubtful = (counts != self._full) | np.append(is_short[1:], False)[: len(counts)]
        self.is_row = ~is_doubtful
        """Whether a row begins on each line."""
        self.ends = ends
        """Where that row ends."""
        self.place = np.full(len(starts), -1)
        """For an irregular row, its place in `spans`."""
        self.spans: Spans = {}
        """For each wanted column, the starts and ends of the irregular rows' cells."""
        self.unreadable: list[tuple[int, int, str]] = []
        """The start, the end and the reason, for each stretch of text that is no row."""
        if is_doubtful.any():
            lines = np.flatnonzero(is_doubtful & ~is_short)
            self.is_row[lines] = self._fit(lines)
            self._join_loose_lines()
            self._find_cells(np.flatnonzero(is_doubtful & self.is_row), wanted)

    def _texts(self, lines: Ints) -> pa.Array:
        return self._chunk.cut(self._starts[lines], self.ends[lines])

    def _text(self, line: int) -> bytes:
        return self._chunk.raw(self._starts[line], self.ends[line])

    def _fit(self, lines: Ints) -> Mask:
        return mask(pc.match_substring_regex(self._texts(lines), self._layout.row_pattern(())))

    def _reject(self, line: int, reason: str) -> None:
        self.is_row[line] = False
        self.unreadable.append((int(self._starts[line]), int(self.ends[line]), reason))

    def _groups(self) -> Iterator[tuple[int, int, int]]:
        """The first and last of the loose lines that may make one row, and their delimiters."""
        layout, first, last, count = self._layout, -1, -2, 0
        for line in np.flatnonzero(~self.is_row).tolist():
            is_apart = line > last + 1 or layout.row_start.match(self._text(line))
            if is_apart or (count >= self._full and self._make_a_row(first, last)):
                if first >= 0:
                    yield first, last, count
                first, count = line, 0
            last, count = line, count + int(self._counts[line])
        if first >= 0:
            yield first, last, count

    def _make_a_row(self, first: int, last: int) -> bool:
        so_far = pa.array([self._chunk.raw(self._starts[first], self.ends[last])])
        return bool(pc.match_substring_regex(so_far, self._layout.row_pattern(()))[0].as_py())

    def _join_loose_lines(self) -> None:
        """Makes rows of the lines that are none alone, or adds them to a name, or rejects them."""
        layout, groups = self._layout, np.array(list(self._groups()), np.int64).reshape(-1, 3)
        firsts, lasts, _ = groups.T
        self.ends[firsts] = self.ends[lasts]
        self.is_row[firsts] = self._fit(firsts)
        first_of = dict(zip(lasts.tolist(), firsts.tolist(), strict=True))
        for line, _, count in groups[~self.is_row[firsts]].tolist():
            text, before = self._text(line), first_of.get(line - 1, line - 1)
            if layout.row_start.match(text) or layout.sign_of_a_row.search(text):
                self._reject(line, _TOO_FEW if count < self._full else _MISFIT)
            elif layout.columns[-1] in FREE_TEXT and line and self.is_row[before]:
                self.ends[before] = self.ends[line]
            elif layout.columns[0] not in FREE_TEXT:
                self._reject(line, _MISFIT)

    def _find_cells(self, lines: Ints, wanted: Collection[str]) -> None:
        columns = self._layout.columns
        texts = [name for name in columns if name in FREE_TEXT]
        values = [name for name in columns if name in wanted and name not in FREE_TEXT]
        self.place[lines] = np.arange(len(lines))
        self.spans = self._matched(lines, [*texts, *values], is_greedy=False)
        is_ambiguous = np.zeros(len(lines), bool)
        unsure: Spans = {}
        if len(texts) > 1:
            for name, spans in self._matched(lines, [*texts, *values], is_greedy=True).items():
                one, other = self._chunk.cut(*spans), self._chunk.cut(*self.spans[name])
                differs = mask(pc.not_equal(one, other))
                if name not in FREE_TEXT:
                    is_ambiguous |= differs
                elif "submitline" in texts:  # It can hold secrets, and no part may pass for a name.
                    starts, ends = self.spans[name]
                    unsure[name] = starts, np.where(differs, starts, ends)
        for name in texts:  # A row that was torn in a name has the whole of the next row there.
            cells = self._chunk.cut(*self.spans[name])
            counts = pc.count_substring(cells, self._layout.delimiter.encode("latin-1")).to_numpy()
            for row in np.flatnonzero(counts >= self._full).tolist():
                is_ambiguous[row] |= bool(self._layout.sign_of_a_row.search(cells[row].as_py()))
        self.spans |= unsure
        for line in lines[is_ambiguous].tolist():
            self._reject(line, _AMBIGUOUS)

    def _matched(self, lines: Ints, names: Collection[str], *, is_greedy: bool) -> Spans:
        pattern = self._layout.row_pattern(names, is_greedy=is_greedy)
        found = pc.extract_regex_span(self._texts(lines), pattern)
        spans = {}
        for name in names:
            offsets, lengths = found.field(name).flatten().to_numpy().reshape(-1, 2).T
            starts = self._starts[lines] + offsets
            spans[name] = starts, starts + lengths
        return spans
