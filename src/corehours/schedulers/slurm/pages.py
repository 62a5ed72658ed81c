"""Live rows on their way to the job record: as pages, in which each cell ends with one byte."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Ints, mask
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.reader import Parsed, Signs
from corehours.schedulers.slurm.fields import Fields
from corehours.schedulers.slurm.reader import DumpReader
from corehours.schedulers.slurm.record import Steps
from corehours.schedulers.slurm.sacct import Record

_CELL_END = b"\x1f"
_PAGE_BYTES = 8 * 2**20


def paged(records: Iterable[Record]) -> Iterator[bytes]:
    """Joins jobs, each with its steps, into pages."""
    page = bytearray()
    for record in records:
        for row in record:
            # No cell can hold a NUL, so that keeps them apart while the other byte is taken out.
            page += b"\0".join([*row, b""]).replace(_CELL_END, b"?").replace(b"\0", _CELL_END)
        if len(page) >= _PAGE_BYTES:
            yield bytes(page)
            page.clear()
    if page:
        yield bytes(page)


class PageReader(DumpReader):
    """Unlike a dump, a page leaves no doubt where a cell ends, whatever a job is called."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = columns

    def parse(self, chunk: Chunk, attributes: Sequence[str] = ()) -> Parsed:
        ends = np.flatnonzero(chunk.bytes[: chunk.size] == ord(_CELL_END))
        starts = np.append(0, ends[:-1] + 1).reshape(-1, len(self._columns))
        ends = ends.reshape(starts.shape)

        def cut(name: str, rows: Ints) -> pa.Array:
            column = self._columns.index(name)
            return chunk.cut(starts[rows, column], ends[rows, column])

        every = Fields(self._columns, cut, np.arange(len(starts)))
        is_step = mask(pc.match_substring(every.cells("jobidraw"), "."))
        jobs, steps = np.flatnonzero(~is_step), np.flatnonzero(is_step)
        of_jobs = Steps(every.of_rows(steps), (np.cumsum(~is_step) - 1)[steps])
        spans = starts[jobs, 0], ends[jobs, -1]
        return self._parsed(chunk, every.of_rows(jobs), of_jobs, spans, attributes)

    def objection(self, found: Signs) -> None:
        return  # Jobs that start on a whole minute are no sign of --truncate, which was not given.

    def warnings(self, found: Signs) -> Iterable[str]:
        # The other signs are those of a dump that was made with the wrong options.
        return super().warnings(Counter(resized_twice=found["resized_twice"]))
