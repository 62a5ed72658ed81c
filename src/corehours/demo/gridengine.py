"""Made-up jobs as Grid Engine's master writes them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from corehours.demo.jobs import Job

HEADER = "# Version: 8.1.9\n# \n# DO NOT MODIFY THIS FILE MANUALLY!\n# \n"

_FAILED_AND_EXIT = {"removed": (100, 137), "never started": (26, 0)}


def at_a_master(jobs: Iterable[Job]) -> Iterator[Job]:
    """The jobs with what is peculiar to Grid Engine: a line for each task of a wide job."""
    for job in jobs:
        if job.cores >= 16 and job.fate == "completed" and not job.index:
            job.cpu /= 3
            yield from (replace(job, fate="task", task=task) for task in (1, 2))
        yield job


def record(job: Job) -> str:
    """A job's line in `accounting`."""
    failed, exit_status = _FAILED_AND_EXIT.get(job.fate, (0, job.exit_code))
    requests = f"h_rt={job.requested_seconds},mem_free={job.requested_mb // job.cores}M"
    category = f"-U {job.project} -u {job.owner} -l {'gpu=1,' * job.gpus}{requests}"
    if job.cores > 1:
        category += f" -pe smp {job.cores}"
    noise = job.used_kb
    return (
        f"{job.queue}:{job.host}.example.edu:{job.project}:{job.owner}:{job.command}:{job.number}:"
        f"sge:0:{job.submit}:{job.start}:{job.start and job.end}:{failed}:{exit_status}:{job.wall}:"
        f"{job.cpu * 0.98:.6f}:{job.cpu * 0.02:.6f}:{job.used_kb}.000000:0:0:0:0:{noise // 3}:"
        f"{noise % 17}:0:{noise % 9973}.000000:{noise % 7919}:0:0:0:{noise % 50021}:{noise % 3571}:"
        f"{job.project}:defaultdepartment:{'smp' if job.cores > 1 else 'NONE'}:{job.cores}:"
        f"{job.index}:{job.cpu:.6f}:{job.cpu * noise / 2**20:.6f}:{noise / 2**22:.6f}:{category}:"
        f"0.000000:{f'{job.task}.{job.host}' if job.task else 'NONE'}:{noise * 1024}.000000:0:0\n"
    )


def write_accounting(file: Path, jobs: Iterable[Job]) -> None:
    """Writes an `accounting` file of these jobs, with its header."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w") as out:
        out.write(HEADER)
        out.writelines(map(record, jobs))
