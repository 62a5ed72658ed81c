"""What all the forms of HTCondor's ads share: from a chunk's ads to jobs and rejects."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Floats, Ints, Mask, first_known, mask
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.htcondor.attributes import Attributes
from corehours.schedulers.htcondor.record import job_columns
from corehours.schedulers.htcondor.runs import reject_runs
from corehours.schedulers.privacy import without_environment
from corehours.schedulers.reader import NO_JOBS, Parsed, Problems, Reader, legible_number


class Ads(ABC):
    """The ads of one chunk: where each starts and ends, its attributes, and what is wrong with it."""

    chunk: Chunk
    starts: Ints
    ends: Ints
    problems: Problems

    @abstractmethod
    def written(self, name: str) -> pa.Array:
        """An attribute, by its lower-case name, as history files write it; null where absent."""

    def redact(self, rejected: str) -> str:
        """A rejected ad's text as it may be stored, without the job's environment."""
        return without_environment(rejected)

    def writing_times(self) -> Floats:
        """When each ad was written, in epoch milliseconds; NaN where the file does not say."""
        return np.full(len(self.starts), np.nan)

    def of_epochs(self) -> Mask:
        """Which ads the file marks as epoch history: one run of a job, not the whole job."""
        return np.zeros(len(self.starts), bool)

    def opening_files(self) -> Mask:
        """Which ads start another file, where files were concatenated."""
        return np.zeros(len(self.starts), bool)


class AdReader(Reader):
    """Reads HTCondor's ads. A subclass for each form says how to `split` a chunk into ads."""

    def __init__(self, *, has_global_ids: bool = True) -> None:
        self.has_global_ids = has_global_ids
        self.kind = "htcondor" if has_global_ids else "htcondor-table"

    @abstractmethod
    def split(self, chunk: Chunk) -> Ads:
        """Finds the ads in a chunk."""

    def parse(self, chunk: Chunk, attributes: Sequence[str] = ()) -> Parsed:
        ads = self.split(chunk)
        if not len(ads.starts):
            return Parsed(NO_JOBS)
        values = Attributes(ads.written, len(ads.starts))
        reject_runs(values, ads.of_epochs(), ads.problems)
        self.check_identity(values, ads.problems)
        columns = job_columns(values, ads.problems, attributes)
        # A job that may stay in the queue is written an unknown time after its last change.
        may_stay = mask(pc.not_equal(pc.ascii_lower(values.written("LeaveJobInQueue")), "false"))
        written, left = ads.writing_times(), columns["left_queue_time"]
        columns["left_queue_time"] = np.where(may_stay & (written > left), written, left)
        written = first_known(written, np.where(may_stay, np.nan, left))
        parsed = ads.problems.sort_out(columns, chunk, (ads.starts, ads.ends), ads.redact, written)
        parsed.file_starts = [chunk.offset + at for at in ads.starts[ads.opening_files()].tolist()]
        return parsed

    def legible_core_hours(self, rejected: str) -> float | None:
        wall = legible_number(rejected, "RemoteWallClockTime")
        cores = max(
            legible_number(rejected, name) or 1 for name in ("RequestCpus", "CpusProvisioned")
        )
        return None if wall is None else wall * cores / 3600

    def check_identity(self, values: Attributes, problems: Problems) -> None:
        """Rejects ads without a GlobalJobId or, in a file that has none, without a ClusterId."""
        name = "GlobalJobId" if self.has_global_ids else "ClusterId"
        problems.add(mask(values.text(name).is_null()), f"no {name}")
