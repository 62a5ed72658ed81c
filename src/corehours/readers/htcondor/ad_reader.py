"""What all the forms of HTCondor's ads share: from a chunk's ads to jobs and rejects."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import pyarrow as pa

from corehours.readers.base import Parsed, Problems, Reader
from corehours.readers.chunk import Chunk
from corehours.readers.htcondor.attributes import Attributes
from corehours.readers.htcondor.record import job_columns
from corehours.readers.privacy import without_environment
from corehours.tables import Ints, mask


class Ads(ABC):
    """The ads of one chunk."""

    chunk: Chunk
    starts: Ints
    ends: Ints
    problems: Problems

    @abstractmethod
    def written(self, name: str) -> pa.Array:
        """An attribute, by its lower-case name, as history files write it; null where absent."""

    def redact(self, rejected: str) -> str:
        return without_environment(rejected)


class AdReader(Reader):
    kind = "htcondor"

    @abstractmethod
    def split(self, chunk: Chunk) -> Ads: ...

    def parse(self, chunk: Chunk, attributes: Sequence[str] = ()) -> Parsed:
        ads = self.split(chunk)
        if not len(ads.starts):
            return Parsed.join([])
        values = Attributes(ads.written, len(ads.starts))
        if self.kind == "htcondor":
            ads.problems.add(mask(values.text("GlobalJobId").is_null()), "no GlobalJobId")
        ads.problems.add(
            values.present("StarterIpAddr") & values.present("JobState"),
            "one run from a startd's history, not a job",
        )
        columns = job_columns(values, ads.problems, attributes)
        return ads.problems.sort_out(columns, chunk, (ads.starts, ads.ends), ads.redact)
