"""A compute entrypoint in front of the made-up Grid Engine cluster."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from corehours.core import periods
from corehours.demo import gracc, htcondor
from corehours.demo.jobs import Job

SCHEDD = "ce.example.edu"
PROBE = f"htcondor-ce:{SCHEDD}"


@dataclass
class Forwarded:
    """A grid job as the cluster's accounting has it (`line`), and as the entrypoint does (`ad`)."""

    line: Job
    ad: Job

    def records(self) -> str:
        """The job's two ads: the routed copy that went to Grid Engine, then the one submitted."""
        submitted = f"{periods.from_ms(self.ad.submit * 1000):%Y%m%d%H%M%S}"
        name = f"{SCHEDD}_9619_{htcondor.global_id(self.ad, SCHEDD)}"
        routed = (
            f'JobUniverse = 9\nRoutedFromJobId = "{self.ad.number - 1}.0"\n'
            f'GridJobId = "batch sge {name} sge/{submitted}/{self.line.number}"\n'
        )
        source = replace(self.ad, number=self.ad.number - 1, fate="routed source")
        return "".join(
            htcondor.with_banner(job, htcondor.ad(job, SCHEDD, more))
            for job, more in ((self.ad, routed), (source, ""))
        )

    def document(self) -> gracc.Document:
        """The document that the entrypoint's probe would give GRACC."""
        return gracc.from_htcondor(self.ad, PROBE, SCHEDD)


def without_arrays(jobs: Iterable[Job], highest_number: int = 9_999_999) -> Iterator[Job]:
    """The jobs numbered one by one, as an entrypoint submits them. Numbers wrap after the highest."""
    for count, job in enumerate(jobs):
        yield replace(job, number=count % highest_number + 1, index=0, is_payload=False)


def forward(seed: int, lines: Iterable[Job]) -> Iterator[Forwarded]:
    """Gives an entrypoint's ad to each job of an OSG user that started.

    The entrypoint polls the cluster, so it sees each start and end a minute or two late.
    """
    rng = random.Random(seed)
    for count, line in enumerate(job for job in lines if job.owner.startswith("osg") and job.start):
        start, end = line.start + rng.randrange(90), line.end + rng.randrange(90, 150)
        ad = replace(
            line,
            number=2 * count + 2,
            submit=line.submit - 20,
            start=start,
            end=end,
            wall=end - start,
        )
        yield Forwarded(line, replace(ad, fate="completed", evicted=0))
