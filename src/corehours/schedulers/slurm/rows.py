"""Finds the rows of a parsable dump in a chunk, and cuts cells out of them."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Ints, mask
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.slurm.command import refusal
from corehours.schedulers.slurm.header import header_in, lacking_columns
from corehours.schedulers.slurm.irregular import IrregularRows
from corehours.schedulers.slurm.layout import Layout


class Rows:
    """A chunk's rows, of jobs and of steps, in the order of the file."""

    def __init__(self, chunk: Chunk, layout: Layout, wanted: Collection[str]) -> None:
        """`wanted` has the columns that `cells` may be asked for."""
        self._chunk, self._layout = chunk, layout
        self.headers: list[int] = []
        """The offsets at which the header comes again, as it does in dumps that were joined."""
        self._delimiters = _delimiters(chunk, layout.delimiter.encode("latin-1"))
        starts, ends = self._lines()
        first = np.searchsorted(self._delimiters, starts)
        counts = np.searchsorted(self._delimiters, ends) - first
        self._irregular = irregular = IrregularRows(chunk, layout, wanted, starts, ends, counts)
        self.unreadable = irregular.unreadable
        is_row = irregular.is_row
        self.starts, self.ends, self._first = starts[is_row], irregular.ends[is_row], first[is_row]
        self._place = irregular.place[is_row]

    def _lines(self) -> tuple[Ints, Ints]:
        """The lines that are neither empty nor a header, nor above the first header."""
        chunk, layout = self._chunk, self._layout
        starts, ends = chunk.lines
        ends = ends - ((chunk.bytes[ends - 1] == ord("\r")) & (ends > starts))
        is_kept = ends - starts > 0
        if chunk.is_first:
            is_kept &= starts >= layout.body_start
        suspects = np.flatnonzero(is_kept)
        # Rows have digits where a header has none, and most have one very early.
        for position in (0, 1):
            byte = chunk.bytes[starts[suspects] + position]
            suspects = suspects[(byte < ord("0")) | (byte > ord("9"))]
        lines = chunk.cut(starts[suspects], ends[suspects])
        for line in suspects[~mask(pc.match_substring_regex(lines, r"\d\d"))].tolist():
            is_kept[line] = not self._is_filler(int(starts[line]), int(ends[line]))
        return starts[is_kept], ends[is_kept]

    def _is_filler(self, start: int, end: int) -> bool:
        """Whether a line is a header, or a row of empty cells."""
        line, layout = self._chunk.raw(start, end), self._layout
        if not (found := header_in(line)) or lacking_columns(found):
            return not line.strip(b' \t"`' + layout.delimiter.encode("latin-1"))
        if found.columns != layout.columns or layout.delimiter not in found.delimiter:
            raise refusal("joins dumps that have different columns, and each needs a file")
        self.headers.append(self._chunk.offset + start)
        return True

    def cells(self, name: str, rows: Ints) -> pa.Array:
        """One column of these rows, as bytes."""
        layout = self._layout
        column, first = layout.columns.index(name), self._first[rows]
        if column:
            starts = self._delimiters.take(first + (column - 1)) + len(layout.delimiter)
        else:
            starts = self.starts[rows]
        is_last = column == len(layout.columns) - 1
        ends = self.ends[rows] if is_last else self._delimiters.take(first + column)
        if spans := self._irregular.spans.get(name):
            place = self._place[rows]
            odd = np.flatnonzero(place >= 0)
            starts[odd], ends[odd] = spans[0][place[odd]], spans[1][place[odd]]
        if layout.has_quotes:  # sacct itself turns every double quote into a backtick.
            data = self._chunk.bytes
            is_quoted = (
                (ends - starts > 1) & (data[starts] == ord('"')) & (data[ends - 1] == ord('"'))
            )
            starts, ends = starts + is_quoted, ends - is_quoted
        return self._chunk.cut(starts, ends)


def _delimiters(chunk: Chunk, delimiter: bytes) -> Ints:
    """Where each delimiter starts."""
    if len(delimiter) > 1:
        marked = chunk.raw(0, chunk.size).replace(b"\0", b" ")
        chunk = Chunk.of(marked.replace(delimiter, b"\0".ljust(len(delimiter))))
        delimiter = b"\0"
    return np.concatenate([np.zeros(0, np.int32), *(found for found, _ in chunk.scan(delimiter))])
