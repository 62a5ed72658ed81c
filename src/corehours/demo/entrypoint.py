"""A compute entrypoint in front of a made-up cluster."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from corehours.core import periods
from corehours.demo import gracc, htcondor
from corehours.demo.jobs import Job

SCHEDD = "ce.example.edu"
PROBE = f"htcondor-ce:{SCHEDD}"
_POLL_SECONDS = 60


@dataclass
class Forwarded:
    """A grid job as the cluster's accounting has it (`line`), and as the entrypoint does (`ad`)."""

    line: Job
    ad: Job
    blahp_name: str = "sge"

    @property
    def work_dir(self) -> str:
        """Where the entrypoint spooled the job, and the cluster started it."""
        source = self.ad.number - 1
        return f"/var/lib/condor-ce/spool/{source % 10_000}/0/cluster{source}.proc0.subproc0"

    def records(self) -> str:
        """The job's two ads: the routed copy that went to the cluster, then the one submitted."""
        submitted = f"{periods.from_ms(self.ad.submit * 1000):%Y%m%d%H%M%S}"
        name = f"{SCHEDD}_9619_{htcondor.global_id(self.ad, SCHEDD)}"
        system = self.blahp_name
        routed = (
            f'JobUniverse = 9\nRoutedFromJobId = "{self.ad.number - 1}.0"\nIwd = "{self.work_dir}"\n'
            f'GridJobId = "batch {system} {name} {system}/{submitted}/{self.line.number}"\n'
        )
        source = replace(self.ad, number=self.ad.number - 1, fate="routed source")
        return "".join(
            htcondor.with_banner(job, htcondor.ad(job, SCHEDD, more))
            for job, more in ((self.ad, routed), (source, ""))
        )

    def document(self) -> gracc.Document:
        """The document that the entrypoint's probe would give GRACC."""
        # GRACC works out a start that the ad lacks, from the end and the wall time.
        return gracc.from_htcondor(
            replace(self.ad, start=self.ad.start or self.ad.end), PROBE, SCHEDD
        )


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


def polled(lines: Iterable[Job], blahp_name: str) -> list[Forwarded]:
    """The jobs of OSG's users as an entrypoint sees them that polls once a minute, in its order.

    It misses a job that runs between two polls, and takes one that it did not remove for completed.
    """
    forwarded = []
    for line in lines:
        if line.owner.startswith("osg") and line.start:
            start, end = (at - at % _POLL_SECONDS + _POLL_SECONDS for at in (line.start, line.end))
            ad = replace(
                line,
                number=2 * line.number + 2,
                submit=line.submit - 10,
                start=start if start < end else 0,
                end=end,
                wall=end - start,
                fate="removed" if line.fate == "cancelled" and start < end else "completed",
            )
            forwarded.append(Forwarded(line, ad, blahp_name))
    return sorted(forwarded, key=lambda each: each.ad.end)


def write_history(file: Path, forwarded: Iterable[Forwarded]) -> None:
    """Writes the entrypoint's history."""
    with file.open("w") as out:
        out.writelines(each.records() for each in forwarded)
