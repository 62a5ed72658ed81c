"""The demo site: both schedulers, three weeks, and a GRACC export with a few planted faults."""

import shutil
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.core.periods import DAY, Period
from corehours.demo import gracc, gridengine, htcondor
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
