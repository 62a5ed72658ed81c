"""What the readers of sacct's text and of its JSON share."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from corehours.core.tables import Ints
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.reader import Parsed, Problems, Reader
from corehours.schedulers.slurm import runs, signs
from corehours.schedulers.slurm.fields import Fields
from corehours.schedulers.slurm.privacy import without_exports
from corehours.schedulers.slurm.record import Steps, job_columns


class DumpReader(Reader):
    """A dump has the jobs that were eligible or running at any time in a window."""

    kind = "slurm"
    is_extract = True
    is_window = True

    def check(self, head: bytes) -> None:
        self.parse_times(Chunk.of(head))

    def warnings(self, found: Counter[str]) -> Iterable[str]:
        return signs.warnings(found)

    def _parsed(
        self,
        chunk: Chunk,
        jobs: Fields,
        steps: Steps,
        spans: tuple[Ints, Ints],
        attributes: Sequence[str] | None,
    ) -> Parsed:
        """The jobs that have ended. Without `attributes`, only their times are filled in."""
        has_ended = runs.has_ended(jobs)
        unfinished = jobs.rows - int(has_ended.sum())
        if unfinished:
            jobs, kept = (
                jobs.of_rows(np.flatnonzero(has_ended)),
                np.flatnonzero(has_ended[steps.jobs]),
            )
            steps = Steps(steps.fields.of_rows(kept), (np.cumsum(has_ended) - 1)[steps.jobs[kept]])
            spans = spans[0][has_ended], spans[1][has_ended]
        problems = Problems(jobs.rows)
        ended = runs.read_runs(jobs, self.zone, problems)
        if signs.is_truncated(ended):
            raise runs.truncation()
        if attributes is None:
            columns = ended.time_columns()
        else:
            columns = job_columns(jobs, ended, steps, problems, attributes)
        parsed = problems.sort_out(columns, chunk, spans, without_exports)
        parsed.signs = signs.count(jobs, ended, unfinished)
        parsed.has_local_times = ended.has_local_times
        return parsed
