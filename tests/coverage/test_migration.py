"""A lake of format 1, as the release wrote it."""

import json
import os
import tarfile
from pathlib import Path
from unittest.mock import patch

import pytest
import time_machine

import corehours
from corehours.ingestion.catalog import digest
from corehours.lake.layout import Lake, open_for_writing
from tests.helpers import (
    DAY,
    HTCONDOR,
    MIDNIGHT,
    MONDAY,
    SAMPLES,
    append,
    cli,
    cli_json,
    count,
    days_of,
    snapshot,
    statuses,
)

OK, INCOMPLETE = "ok", "incomplete"


class CrashError(BaseException):
    pass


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
    assert (
        cli_json("explain", days_of(1)[4].number, "--source", "pool")[0]["cause"]
        == "missing_in_gracc"
    )
    assert snapshot() == before
    open_for_writing("lake")
    assert everything() == unmigrated
    assert [len(rows) for rows in unmigrated[0]] == [73 + 84, 1, 3 + 3 * 12, 16]
    assert json.loads(Path("lake/corehours-lake.json").read_text()) == {"format": 2}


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
    assert (result.sources["pool"].records, result.warnings) == (12, [])
    assert (count(where="source = 'pool'"), count(where="source = 'cluster'")) == (85, 14 * 12)
    assert [len(status["gaps"]) for status in cli_json("status")] == [0, 1]
    assert cli("resend", "2026-03-03", "--source", "pool", "--out", "out").status == 0
    assert len(list(Path("out").iterdir())) == 3


def test_a_migration_that_is_killed_at_any_step_is_finished_by_the_next_write():
    def state(lake):
        files = (file for file in Path(lake).rglob("*.*") if file.is_file())
        return {file.relative_to(lake): file.read_bytes() for file in files}

    publish, before = Lake.publish, everything()
    with patch.object(Lake, "publish", autospec=True, side_effect=publish) as steps:
        open_for_writing("lake")
    for survived in range(steps.call_count):
        unpack(f"killed-{survived}")
        lake, calls = f"killed-{survived}/lake", iter(range(10**6))

        def publish_or_crash(*arguments, calls=calls, survived=survived):
            if next(calls) >= survived:
                raise CrashError
            publish(*arguments)

        with patch.object(Lake, "publish", publish_or_crash), pytest.raises(CrashError):
            open_for_writing(lake)
        with patch.dict(os.environ, COREHOURS_LAKE=lake):
            assert everything() == before
        open_for_writing(lake)
        assert state(lake) == state("lake")
