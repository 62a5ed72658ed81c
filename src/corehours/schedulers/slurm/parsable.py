"""Reads the output of `sacct --parsable2` or `--parsable`."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Ints, mask
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.reader import Parsed, reject
from corehours.schedulers.slurm import values
from corehours.schedulers.slurm.fields import Fields
from corehours.schedulers.slurm.layout import Layout
from corehours.schedulers.slurm.privacy import without_exports
from corehours.schedulers.slurm.reader import DumpReader
from corehours.schedulers.slurm.record import READ_COLUMNS, Steps
from corehours.schedulers.slurm.rows import Rows

_LONG_JOBS_STEP = r"\.\d{5,}$"


class ParsableReader(DumpReader):
    """A record is a job's row, and the rows of its steps that follow it."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.record_end, self.body_start = layout.record_end, layout.body_start
        self.has_exact_ids = "jobid" in layout.columns

    def parse(self, chunk: Chunk, attributes: Sequence[str] = ()) -> Parsed:
        return self._parse(chunk, attributes)

    def parse_times(self, chunk: Chunk) -> Parsed:
        return self._parse(chunk, None)

    def ends_whole(self, chunk: Chunk) -> bool:
        return bool(chunk.bytes[chunk.size - 1] == ord("\n"))

    def _parse(self, chunk: Chunk, attributes: Sequence[str] | None) -> Parsed:
        layout = self._layout
        rows = Rows(chunk, layout, READ_COLUMNS | {name.lower() for name in attributes or ()})
        every = Fields(layout.columns, rows.cells, np.arange(len(rows.starts)))
        jobs, steps, owners = _jobs_and_steps(every.cells(layout.id_column))
        strays = steps[owners < 0]
        parsed = self._parsed(
            chunk,
            every.of_rows(jobs),
            Steps(every.of_rows(steps[owners >= 0]), owners[owners >= 0]),
            (rows.starts[jobs], rows.ends[jobs]),
            attributes,
        )
        unreadable = rows.unreadable + _lost_jobs(rows, every.of_rows(strays), layout.id_column)
        parsed.rejects += [reject(chunk, *each, without_exports) for each in unreadable]
        for each in parsed.rejects if "submitline" in layout.columns else ():
            if not layout.row_start.match(each.text.encode()):  # It may begin after an --export.
                each.text = ""
        parsed.rejects.sort(key=lambda each: each.offset)
        parsed.file_starts = rows.headers
        return parsed


def _jobs_and_steps(ids: pa.Array) -> tuple[Ints, Ints, Ints]:
    """The rows of jobs, those of steps, and for each step its job's place among the jobs, or -1."""
    dots = pc.find_substring(ids, ".").to_numpy()
    if (ranges := np.flatnonzero(mask(pc.match_substring(ids, "[")))).size:
        dots = dots.copy()
        dots[ranges] = -1  # A long range of tasks is cut short with "...".
    is_job = dots < 0
    jobs, steps = np.flatnonzero(is_job), np.flatnonzero(~is_job)
    owners = (np.cumsum(is_job) - 1)[steps]
    job_ids, named = ids.take(jobs), values.prefixes(ids, steps, dots[steps])
    is_elsewhere = owners < 0
    if len(jobs):
        is_elsewhere |= mask(pc.not_equal(job_ids.take(np.maximum(owners, 0)), named))
    if is_elsewhere.any():  # The rows were sorted.
        found = pc.index_in(named.filter(is_elsewhere), job_ids)
        owners[is_elsewhere] = found.fill_null(-1).to_numpy()
    return jobs, steps, owners


def _lost_jobs(rows: Rows, strays: Fields, id_column: str) -> list[tuple[int, int, str]]:
    """A reject for the first step of each job whose own row is nowhere, not even unreadable."""
    ids = strays.cells(id_column)
    after_a_reject = {end for _, end, _ in rows.unreadable}
    seen, lost = set(), []
    is_continued = mask(pc.match_substring_regex(ids, _LONG_JOBS_STEP)).tolist()
    for row, step, continues in zip(
        strays.numbers.tolist(), ids.to_pylist(), is_continued, strict=True
    ):
        job, start = step.partition(b".")[0], int(rows.starts[row])
        is_explained = continues or after_a_reject & {start - 1, start - 2}
        if job not in seen and not is_explained:
            lost.append((start, int(rows.ends[row]), "a step whose job has no row"))
        seen.add(job)
    return lost
