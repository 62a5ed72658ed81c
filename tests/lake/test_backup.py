"""Backups, and other readers, while ingests run."""

import subprocess
import threading
import time
from contextlib import contextmanager
from itertools import count as forever
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import corehours
from tests.helpers import (
    DAY,
    GRIDENGINE,
    HTCONDOR,
    PROGRAM,
    ads,
    append,
    cli,
    contents,
    count,
    job,
    snapshot,
)
from tests.lake.sites import configure, views

pytestmark = pytest.mark.slow


@contextmanager
def ingests_running():
    """Each round adds to three days of two sources."""
    configure()
    HTCONDOR.write([job(1)], "spool/history")
    GRIDENGINE.write([job(1)])
    corehours.ingest()
    stop = threading.Event()

    def write():
        for number in forever(2, 3):
            jobs = [job(number + day, end=day * DAY + 50_000 + number) for day in range(3)]
            append("spool/history", HTCONDOR.text(jobs))
            append("accounting", GRIDENGINE.text(jobs) + f"junk {number}\n")
            if stop.wait(0.03):
                return

    command = [PROGRAM, "ingest", "--follow", "--every", "0.05"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as follower:
        (writer := threading.Thread(target=write)).start()
        try:
            while count() < 10:
                time.sleep(0.05)
            yield
        finally:
            stop.set()
            writer.join()
            follower.terminate()
    assert follower.returncode == 0


def test_twenty_backups_during_ingests_each_verify_and_converge():
    folders = [f"backup-{number}" for number in range(20)]
    with ingests_running():
        for folder in folders:
            assert (ran := cli("lake", "backup", folder)).status == 0, ran.err
            assert (ran := cli("lake", "verify")).status == 0, ran.out
    assert len({count(folder) for folder in folders}) > 3
    corehours.ingest()
    for folder in folders:
        assert cli("lake", "verify", "--lake", folder).status == 0
        assert corehours.ingest(lake=folder).warnings == []
        assert contents(folder) == contents()


def test_a_connection_outlives_ingests_and_sees_what_they_land():
    seen = []
    with ingests_running(), corehours.connect() as database:
        while len(set(seen)) < 12:
            [(jobs, distinct, _)] = database.sql(
                "SELECT count(*), count(DISTINCT (source, job_id)), max(command) FROM site_jobs"
            ).fetchall()
            assert jobs == distinct
            seen.append(jobs)
    assert seen == sorted(seen)


def test_a_connection_counts_once_what_an_entrypoint_forwards_later():
    configure('[sources.ce]\npath = "ce"\n[sources.cluster]\npath = "accounting"\nvia = "ce"\n')
    Path("ce").mkdir()
    Path("accounting").touch()
    corehours.ingest()
    database = corehours.connect()
    for number in (1, 2):
        jobs = [job(number, end=number * 9 * DAY)]
        append("ce/history", ads(jobs, f'GridJobId = "batch sge sge/20260302/{number}"\n'))
        append("accounting", GRIDENGINE.text(jobs))
        corehours.ingest()
        assert database.sql("SELECT sum(core_hours) FROM site_jobs").fetchall() == [(number,)]


@pytest.mark.usefixtures("site")
def test_a_backup_is_the_same_lake_and_never_replaces_anything():
    before = snapshot()
    assert cli("lake", "backup", "safe").status == 0
    assert (views("--lake", "safe"), snapshot()) == (views(), before)
    for folder, cause in (
        ("safe", "not empty"),
        ("lake/copy", "inside the lake"),
        ("s3://b/c", "not an address"),
    ):
        assert cause in cli("lake", "backup", folder).err
    next(Path("lake/jobs").rglob("*.parquet")).unlink()
    ran = cli("lake", "backup", "later")
    assert (ran.status, "Keep your earlier backups" in ran.err) == (2, True)


@pytest.mark.usefixtures("site")
def test_pandas_and_polars_read_the_jobs_with_an_undated_one():
    frames = (
        pd.read_parquet("lake/jobs"),
        pl.read_parquet("lake/jobs"),
        pl.read_parquet("lake/jobs/**/*.parquet"),
    )
    assert [(len(frame), frame["core_hours"].sum()) for frame in frames] == [(97, 96)] * 3
    assert count(where="day IS NULL") == 1
