"""A lake of format 1, as the release wrote it."""

import json
import os
import shutil
import subprocess
import tarfile
from itertools import count as forever
from pathlib import Path

import pytest
import time_machine

import corehours
from corehours.ingestion.files.catalog import digest
from corehours.lake import site
from corehours.lake.coverage_store import read_ledgers
from corehours.lake.layout import Lake
from corehours.lake.writing import open_for_writing
from tests.helpers import (
    DAY,
    HTCONDOR,
    MIDNIGHT,
    MONDAY,
    PROGRAM,
    SAMPLES,
    THOROUGH,
    append,
    cli,
    cli_json,
    count,
    days_of,
    snapshot,
    statuses,
)
from tests.lake.sites import Killer

pytestmark = pytest.mark.slow

OK, INCOMPLETE = "ok", "incomplete"


def unpack(folder="."):
    """With its paths changed to where it now lies."""
    with tarfile.open(SAMPLES / "lake-format-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    for file in list(Path(folder, "lake").rglob("*.json")):
        text = file.read_text().replace("/srv/site", os.getcwd())
        if file.parent.name == "paths":
            file.unlink()
            file = file.with_stem(digest(json.loads(text)["path"].encode()))
        file.write_text(text)
        os.utime(file, (MIDNIGHT + 16 * DAY,) * 2)


@pytest.fixture(autouse=True)
def old_lake():
    unpack()
    with time_machine.travel(MIDNIGHT + 20 * DAY):
        yield


def everything():
    views = [
        cli_json("sql", f"FROM {view} ORDER BY ALL")
        for view in ("jobs", "rejects", "findings", "verdicts")
    ]
    return views, [(s["jobs"], s["gaps"], s["not_ingested"]) for s in cli_json("status")]


def test_it_reads_the_same_before_and_after_and_reading_writes_nothing():
    before = snapshot()
    unmigrated = everything()
    assert (cli("lake", "verify").status, cli("lake", "backup", "safe").status) == (0, 0)
    assert corehours.connect().sql("SELECT count(*) FROM rejects").fetchall() == [(1,)]
    assert (
        cli_json("explain", days_of(1)[4].number, "--source", "pool")[0]["cause"]
        == "missing_in_gracc"
    )
    assert snapshot() == before
    open_for_writing(site.load(lake="lake"))
    assert everything() == unmigrated
    assert [len(rows) for rows in unmigrated[0]] == [73 + 84, 1, 3 + 3 * 12, 16]
    assert json.loads(Path("lake/corehours-lake.json").read_text())["format"] == 2
    assert [
        each["event"] for each in cli_json("status", "--day", "2026-03-03", "--source", "pool")
    ] == ["verdict", "accepted"]
    assert cli("lake", "verify").status == 0


def test_its_coverage_and_sign_offs_carry_over():
    Path("corehours.toml").unlink()
    result = corehours.reconcile(source="pool", first=MONDAY, last="2026-03-10")
    assert [day.status for day in result.days] == [
        OK,
        "drift",
        *[INCOMPLETE] * 4,
        INCOMPLETE,
        OK,
        INCOMPLETE,
    ]
    assert [bool(day.accepted) for day in result.days[:5]] == [False, True, True, True, False]
    assert statuses(5, 8, source="cluster") == [OK, OK, INCOMPLETE, INCOMPLETE]


def test_it_ingests_on_without_doubling_or_a_false_gap():
    append("spool/history", HTCONDOR.text(days_of(10)))
    result = corehours.ingest()
    [warning] = result.warnings
    assert (result.sources["pool"].records, "chmod -R o-rwx" in warning) == (12, True)
    assert (count(where="source = 'pool'"), count(where="source = 'cluster'")) == (85, 14 * 12)
    assert [len(status["gaps"]) for status in cli_json("status")] == [0, 1]
    assert cli("resend", "2026-03-03", "--source", "pool", "--out", "out").status == 0
    assert len(list(Path("out").iterdir())) == 3


def test_a_migration_that_gets_kill_9_at_any_step_is_finished_by_the_next_write():
    def state():
        lake = Lake("lake")
        ledgers = [read_ledgers(lake, source) for source in lake.source_names()]
        return (
            everything(),
            ledgers,
            cli_json("sql", "FROM events ORDER BY ALL"),
            cli("lake", "verify").status,
        )

    command, before = ["source", "retire", "pool", "--undo"], everything()
    shutil.copytree("lake", "start")
    cli(*command)
    after = state()
    with Killer() as killer:
        for steps in forever(0, 1 if THOROUGH else 2):
            shutil.rmtree("lake")
            shutil.copytree("start", "lake")
            if not killer.is_killed(steps, *command):
                break
            # The ledgers and every view would take most of the time, so each third step has them.
            assert steps % 3 or everything() == before
            cli(*command)
            assert (cli("lake", "verify").status, count()) == (0, len(before[0][0]))
            assert steps % 3 or state() == after
    assert steps > 50


@pytest.mark.parametrize(
    "pattern",
    [
        "jobs/source=pool/day=2026-03-08/*",
        "rejects/*/*",
        "state/sources/pool.json",
        "state/files/*",
    ],
)
def test_one_that_was_damaged_before_its_migration_is_named_and_mended(pattern):
    [jobs, *_], _ = everything()
    os.truncate(file := min(Path("lake").glob(pattern)), 20)
    assert file.name in cli("lake", "verify").out
    assert cli("report", "usage").status == 0 or file.name in cli("report", "usage").err
    assert (ran := cli("lake", "verify", "--repair")).status == 0, ran.out + ran.err
    assert cli("lake", "verify").status == 0
    assert count(where="source = 'pool'") == sum(job["source"] == "pool" for job in jobs)


def test_a_day_that_was_lost_before_the_migration_is_found_missing():
    shutil.rmtree("lake/jobs/source=cluster/day=2026-03-03")
    open_for_writing(site.load())
    assert "day=2026-03-03/jobs.parquet" in cli("lake", "verify").out
    assert cli("lake", "verify", "--repair").status == 0
    assert count(where="source = 'cluster' AND day = '2026-03-03'") == 12


def test_a_folder_that_may_not_be_read_is_an_error_and_no_smaller_total():
    min(Path("lake/jobs/source=pool").iterdir()).chmod(0)
    # Root reads any folder, until it gives up these rights.
    plain = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    command = [*plain, PROGRAM, "sql", "SELECT count(*) FROM jobs"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (2, "")
    assert "Permission denied" in ran.stderr
