"""Made-up jobs as `sacct` prints them, with the options that corehours asks for."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from corehours.demo.jobs import Job
from corehours.schedulers.slurm.command import FIELDS

CLUSTER = "campus"
HEADER = FIELDS.replace(",", "|") + "\n"

_STATES = {
    "removed": "TIMEOUT",
    "never started": "CANCELLED by 2001",
    "cancelled": "CANCELLED by 2001",
}


def at_a_controller(jobs: Iterable[Job]) -> Iterator[Job]:
    """The jobs with a number each, which they are given in the order of submission."""
    for number, job in enumerate(sorted(jobs, key=lambda job: job.submit), 1000):
        yield replace(job, number=number, index=0, evicted=0, is_payload=False)


def _cpu_time(seconds: float) -> str:
    minutes, rest = divmod(seconds, 60)
    if minutes < 60:
        return f"{minutes:02.0f}:{rest:06.3f}"
    days, hours = divmod(int(minutes // 60), 24)
    return f"{f'{days}-' if days else ''}{hours:02}:{minutes % 60:02.0f}:{int(rest):02}"


def record(job: Job, work_dir: str = "") -> str:
    """A job's row and, if it started, the rows of its two steps."""
    state = _STATES.get(job.fate) or ("FAILED" if job.exit_code else "COMPLETED")
    code = f"{job.exit_code if state == 'FAILED' else 0}:0"
    gpus = f"gres/gpu:a100={job.gpus},gres/gpu={job.gpus}," if job.gpus else ""
    resources = f"cpu={job.cores},{gpus}mem={job.requested_mb}M,node=1"
    billed, cpu = f"billing={job.cores},{resources}", _cpu_time(job.cpu)
    given = (
        f"{job.cores}|{job.cores}|{billed}|{billed}" if job.start else f"0|{job.cores}|{billed}|"
    )
    row = (
        f"{job.number}|{job.number}|{CLUSTER}|{job.owner}|{job.project}|{job.project}|"
        f"{job.queue.removesuffix('.q')}|normal|{state}|{code}|{job.submit}|{job.start or None}|"
        f"{job.end}|{job.wall}|{job.requested_seconds // 60}|{given}|{cpu}||"
        f"{job.host if job.start else 'None assigned'}|{work_dir or f'/home/{job.owner}'}|"
        f"{job.command}\n"
    )
    steps = (("batch", cpu, job.used_kb * 1024), ("extern", "00:00:00", 0)) if job.start else ()
    return row + "".join(
        f"{job.number}.{name}|{job.number}.{name}|{CLUSTER}|||{job.project}|||COMPLETED|{code}|"
        f"{job.start}|{job.start}|{job.end}|{job.wall}||{job.cores}|{job.cores}||{resources}|{used}|"
        f"cpu={used[:8]},energy=0,fs/disk={job.used_kb},mem={memory},pages=0,vmem={2 * memory}|"
        f"{job.host}||{name}\n"
        for name, used, memory in steps
    )


def write_dump(file: Path, jobs: Iterable[Job], work_dirs: Mapping[int, str] = {}) -> None:
    """Writes a dump of these jobs, with its header. `work_dirs` are by job number."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w") as out:
        out.write(HEADER)
        out.writelines(record(job, work_dirs.get(job.number, "")) for job in jobs)


def with_pilots_lives(jobs: Iterable[Job]) -> Iterator[Job]:
    """The jobs, of which a few find no work and exit at once, and a few are suspended for a time."""
    for job in jobs:
        if job.fate == "completed" and job.number % 31 == 0:
            yield replace(job, start=job.end - min(job.wall, 9), wall=min(job.wall, 9), cpu=1)
        elif job.fate == "completed" and job.number % 47 == 0:
            yield replace(job, wall=job.wall - job.wall // 4, cpu=job.cpu / 2)
        else:
            yield job
