"""Kills, full disks, parallel runs and bad inputs: no record is lost or doubled."""

import gzip
import os
import random
import resource
import signal
import subprocess
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import corehours
from corehours.schedulers.gridengine import record
from tests.helpers import (
    GRIDENGINE,
    HTCONDOR,
    PROGRAM,
    THOROUGH,
    append,
    both_schedulers,
    cli,
    cli_json,
    contents,
    count,
    job,
    select,
)
from tests.services import require, wait_for

pytestmark = pytest.mark.slow

TWICE = "count(*) - count(DISTINCT (source, gracc_id, pe_task))"


def start(*arguments):
    return subprocess.Popen([PROGRAM, *map(str, arguments)], stdout=subprocess.DEVNULL)


def test_kills_at_random_moments_lose_and_double_nothing():
    """Each run has 12 days to add to, and dies a random while after it has begun to write."""
    rng, killed, kills = random.Random(1), 0, 100 if THOROUGH else 30
    paths = {each: each.write([]) for each in (HTCONDOR, GRIDENGINE)}
    for round_ in range(400):
        for scheduler, path in paths.items():
            append(
                path,
                scheduler.text([job(round_ * 6 + day, end=day * 86400 + 5) for day in range(6)]),
            )
        before = os.stat("lake/staging").st_mtime_ns if round_ else 0
        run = start("ingest", *paths.values())
        while round_ and run.poll() is None and os.stat("lake/staging").st_mtime_ns == before:
            time.sleep(0.001)
        if round_:
            time.sleep(rng.uniform(0, 0.25) * rng.random())
            run.kill()
        killed += run.wait() == -signal.SIGKILL
        assert select(TWICE) == [(0,)]
        if killed == kills:
            break
    assert killed == kills
    corehours.ingest(paths.values())
    corehours.ingest(paths.values(), lake="clean")
    assert contents() == contents("clean")
    assert count() == 12 * (round_ + 1)


def test_ingests_at_once_converge_and_a_reader_never_sees_a_record_twice():
    jobs = GRIDENGINE.jobs(days=20, per_day=500)
    corehours.ingest(GRIDENGINE.write(jobs[::3], "a"))
    paths = [GRIDENGINE.write(jobs[1::2], "b"), GRIDENGINE.write(jobs, "c"), "c"]
    runs = [start("ingest", path) for path in paths]
    while any(run.poll() is None for run in runs):
        assert cli_json("sql", f"SELECT {TWICE} AS twice FROM jobs") == [{"twice": 0}]
    assert [run.returncode for run in runs] == [0, 0, 0]
    corehours.ingest("c", lake="clean")
    assert contents() == contents("clean")


@pytest.mark.service
def test_a_full_disk_is_named_and_the_next_run_finishes():
    require(os.geteuid() == 0, "root, to mount a small disk")
    path = GRIDENGINE.write(GRIDENGINE.jobs(days=20, per_day=500))
    Path("disk").mkdir()
    script = """
        mount -t tmpfs -o size=300k tmpfs disk
        "$0" ingest accounting --lake disk/lake; echo "status $?"
        mount -o remount,size=20m disk
        "$0" ingest accounting --lake disk/lake && cp -r disk/lake lake
    """
    ran = subprocess.run(
        ["unshare", "--mount", "sh", "-c", script, PROGRAM], capture_output=True, text=True
    )
    assert "status 2" in ran.stdout
    assert "No space left on device. Nothing is lost" in ran.stderr
    corehours.ingest(path, lake="clean")
    assert contents() == contents("clean")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"Dear admin,\nplease find attached\n", "expected HTCondor history"),
        (random.Random(1).randbytes(5000), "expected HTCondor history"),
        (GRIDENGINE.text([job(1)]).encode("utf-16"), "UTF-16"),
        ((GRIDENGINE.header + GRIDENGINE.text([job(1)])).replace("\n", "\r").encode(), "CR alone"),
        (b"ClusterId Args Environment QDate\n1 a A=1 B=2 1772400000\n", "-af:th"),
        ((GRIDENGINE.text([job(1)]) + HTCONDOR.text([job(1)])).encode(), "give each a file"),
        (b'{"ProbeName": "condor:x"}\n', "--gracc"),
        (gzip.compress(GRIDENGINE.text([job(1)]).encode())[:-20], "Cannot read"),
    ],
    ids=range(8),
)
def test_a_file_that_is_no_history_gets_one_line_and_the_others_land(data, cause):
    Path("notes").write_bytes(data)
    ran = cli("ingest", "notes", HTCONDOR.write([job(1)]))
    [line] = ran.err.splitlines()
    assert (ran.status, count()) == (2, 1)
    assert "/notes" in line
    assert cause in line


@both_schedulers
def test_one_record_of_the_other_scheduler_does_not_get_a_file_refused(scheduler):
    other = GRIDENGINE if scheduler is HTCONDOR else HTCONDOR
    append(
        scheduler.write([job(1), job(2)]), other.text([job(9)]) + scheduler.text([job(3), job(4)])
    )
    assert cli("ingest", scheduler.file).status == 0
    assert count() + count(table="rejects") >= 4 >= count() >= 3


def test_a_mistyped_path_leaves_no_lake():
    ran = cli("ingest", "spoool")
    assert (ran.status, Path("lake").exists()) == (2, False)
    assert "spoool does not exist" in ran.err


@both_schedulers
@pytest.mark.parametrize("megabytes", [17, 70])
def test_a_record_past_the_limit_is_rejected_and_the_rest_lands(scheduler, megabytes):
    path = scheduler.write([job(1)])
    offset = path.stat().st_size
    append(
        path,
        "x" * megabytes * 2**20
        + "\n"
        + "***\n" * (scheduler is HTCONDOR)
        + scheduler.text([job(2)]),
    )
    ran = cli("ingest", path)
    assert "1 record of" in ran.err
    assert select("file_offset, reason", table="rejects") == [
        (offset, "larger than the limit of 16 MiB for one record")
    ]
    assert count() == 2


def test_after_a_parser_fix_rejects_are_read_again_though_their_file_is_gone(monkeypatch):
    path = GRIDENGINE.write([job(1), job(2, fate="removed")])
    append(path, "broken\n")
    with monkeypatch.context() as patch:
        patch.setattr(record, "_HIGHEST_FAILED_CODE", 99)
        corehours.ingest(path)
    assert (count(), count(table="rejects")) == (1, 2)
    corehours.ingest(GRIDENGINE.write([job(3)]), again=True)
    assert select("job_id") == [("1",), ("2",), ("3",)]
    assert select("text", table="rejects") == [("broken",)]


def test_no_environment_reaches_the_lake():
    path = HTCONDOR.write([job(1)])
    append(path, HTCONDOR.record(job(2)).replace("JobStatus = 4", "JobStatus = x"))
    corehours.ingest(path)
    stored = "".join(
        str(pq.read_table(file).to_pylist()) for file in Path("lake").rglob("*.parquet")
    )
    assert "JobStatus = x" in stored
    assert "OMP_NUM_THREADS" not in stored


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_follow_survives_rotation_and_stops_cleanly(stop):
    path = HTCONDOR.write([job(0)], "spool/history")
    run = start("ingest", "spool", "--follow", "--every", "0.05")
    try:
        for number in range(1, 12):
            wait_for(
                lambda n=number: (
                    cli("sql", "SELECT count(*) FROM jobs").out.split()[-1:] == [str(n)]
                ),
                "a job",
                30,
                0.05,
            )
            if number % 4 == 0:
                path.rename(f"{path}.2026030{number}T000000")
            append(path, HTCONDOR.record(job(number, end=40_000 + number)))
    finally:
        run.send_signal(stop)
    assert run.wait(30) == 0
    assert len([file for file in Path("lake/jobs").rglob("*") if file.is_file()]) == 1
    assert list(Path("lake/staging").iterdir()) == []


def test_days_wait_on_disk_without_holding_many_files_open(small_chunks):
    jobs = GRIDENGINE.jobs(days=40, per_day=200)
    random.Random(1).shuffle(jobs)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/proc/self/fd")) + 30, limits[1]))
    try:
        corehours.ingest(GRIDENGINE.write(jobs))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert (count(), select(TWICE)) == (len(jobs), [(0,)])
