"""What the readers of sacct's text and of its JSON share."""

from collections.abc import Iterable, Sequence

import numpy as np

from corehours.core.tables import Ints
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.reader import Parsed, Problems, Reader, Signs, UnusableError
from corehours.schedulers.slurm import runs, signs, truncation
from corehours.schedulers.slurm.fields import Fields
from corehours.schedulers.slurm.privacy import without_exports
from corehours.schedulers.slurm.record import Steps, job_columns


class DumpReader(Reader):
    """A dump has the jobs that were eligible or running at any time in a window."""

    kind = "slurm"
    is_extract = True

    def clusters_in(self, head: bytes) -> set[str]:
        parsed = self.parse(Chunk.of(head))
        if error := self.objection(parsed.signs):
            raise error
        ids = parsed.jobs["gracc_id"].to_pylist()
        return {each.removeprefix("slurm:").rpartition(".")[0] for each in ids} - {""}

    def objection(self, found: Signs) -> UnusableError | None:
        return truncation.objection(found)

    def warnings(self, found: Signs) -> Iterable[str]:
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
        cut_short = truncation.count_running(jobs, has_ended)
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
        if attributes is None:
            columns = ended.time_columns()
        else:
            columns = job_columns(jobs, ended, steps, problems, attributes)
        parsed = problems.sort_out(columns, chunk, spans, without_exports)
        parsed.signs = signs.count(jobs, ended, unfinished) + truncation.count(ended) + cut_short
        parsed.has_local_times = ended.has_local_times
        return parsed
