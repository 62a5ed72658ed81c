"""The demo site: three schedulers, three weeks, and a GRACC export with a few planted faults."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.core.periods import DAY, Period
from corehours.demo import entrypoint, gracc, gridengine, htcondor, slurm
from corehours.demo.gracc import Document
from corehours.demo.jobs import Job, make_jobs

DAYS = 21

_MARK = "# Written by `corehours demo`, which replaces this folder's files each time."
_CONFIG = f"""{_MARK}
lake = "lake"

[gracc]
url = "gracc.jsonl"

[sources.pool]
path = "spool"

[sources.cluster]
path = "accounting"
users = ["osg*"]

# A Slurm cluster, and the entrypoint that reports its grid jobs.
[sources.campus]
path = "sacct.psv"
users = ["osg*"]
via = "ce"

[sources.ce]
path = "ce-history"
"""


def is_demo(folder: Path) -> bool:
    """Whether `corehours demo` wrote this folder, so that its files may be replaced."""
    config = folder / "corehours.toml"
    return config.is_file() and config.read_text().startswith(_MARK)


def write_site(folder: Path, last_day: date, seed: int = 1, per_day: int = 600) -> Period:
    """Writes the config, history and GRACC export, and returns the days that they cover in full.

    The folder must be new, empty or an earlier demo.
    """
    config = folder / "corehours.toml"
    if is_demo(folder):
        for name in ("lake", "spool", "airflow"):
            shutil.rmtree(folder / name, ignore_errors=True)
    elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CorehoursError(
            f"{folder} is not empty, and not an earlier demo. Name another folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    config.write_text(_CONFIG)
    period = Period(last_day - (DAYS - 1) * DAY, last_day)
    pool = list(htcondor.at_a_schedd(make_jobs(seed, period.first, DAYS, per_day)))
    cluster = list(gridengine.at_a_master(make_jobs(seed + 1, period.first, DAYS, per_day)))
    htcondor.write_spool(folder / "spool", pool)
    gridengine.write_accounting(folder / "accounting", cluster)
    documents = [*_pool_documents(pool, last_day), *_cluster_documents(cluster, last_day)]
    documents += _write_campus(folder, period, seed + 2, per_day // 4 + 1)
    gracc.write_export(folder / "gracc.jsonl", documents)
    return period


def _pool_documents(jobs: Sequence[Job], last_day: date) -> Iterator[Document]:
    for job in filter(gracc.is_sent, jobs):
        ended, document = periods.from_ms(job.end * 1000), gracc.from_htcondor(job)
        age = (last_day - ended.date()).days
        if age == 2 and 3 <= ended.hour < 8:  # The probe was down.
            continue
        if age == 9 and job.cores == 8 and job.fate == "completed":
            document = gracc.changed(document, Processors=1)
        yield document


def _cluster_documents(jobs: Sequence[Job], last_day: date) -> Iterator[Document]:
    for job in filter(gracc.is_sent, jobs):
        if job.owner.startswith("osg"):
            yield (document := gracc.from_gridengine(job))
            ended = periods.from_ms(job.end * 1000)
            if (last_day - ended.date()).days == 5 and ended.hour == 14:  # Resent after an upgrade.
                yield document | {"GratiaVersion": "1.24.0"}


def _write_campus(folder: Path, period: Period, seed: int, per_day: int) -> list[Document]:
    """Writes the Slurm cluster's dump and its entrypoint's history. Returns that one's documents."""

    def is_removed(job: Job) -> bool:
        age = (period.last - periods.from_ms(job.end * 1000).date()).days
        return age == 4 and job.owner == "osg01" and job.fate == "completed"

    made = slurm.with_pilots_lives(
        slurm.at_a_controller(make_jobs(seed, period.first, DAYS, per_day))
    )
    jobs = [replace(job, fate="cancelled") if is_removed(job) else job for job in made]
    forwarded = entrypoint.polled(jobs, "slurm")
    for each in forwarded:
        if each.ad.fate == "removed":  # All that its ad has left is the one core that it asked for.
            each.ad.cores = 1
    slurm.write_dump(folder / "sacct.psv", jobs, {f.line.number: f.work_dir for f in forwarded})
    entrypoint.write_history(folder / "ce-history", forwarded)
    return [each.document() for each in forwarded]
