"""What is too much is refused early, and rejects cost only their own day."""

from pathlib import Path

import pytest

import corehours
from tests.helpers import GRIDENGINE, HTCONDOR, MONDAY, append, cli, count, days_of, job, snapshot

pytestmark = pytest.mark.slow


@pytest.fixture
def few_rejects(monkeypatch):
    monkeypatch.setattr("corehours.ingestion.files.refusal.MOST_REJECTS", 500)
    monkeypatch.setattr("corehours.ingestion.files.chunks._MOST_RECORDS", 200)


@pytest.mark.usefixtures("few_rejects")
@pytest.mark.parametrize("command", [["ingest"], ["ingest", "--day", MONDAY], ["index"]])
def test_a_file_that_is_mostly_unreadable_is_left_early(command):
    append(GRIDENGINE.write(days_of(0)), "x\n" * 100_000)
    ran = cli(*command, "accounting")
    assert (ran.status, "Most of" in ran.err, count(table="rejects") < 10_000) == (2, True, True)


@pytest.mark.usefixtures("few_rejects")
def test_one_bad_stretch_does_not_cost_the_rest_of_its_file(monkeypatch):
    monkeypatch.setattr("corehours.ingestion.files.chunks.CHUNK_BYTES", 20_000)
    append(GRIDENGINE.write(days_of(0)), "x\n" * 12_000 + GRIDENGINE.text(days_of(1, 2, every=60)))
    result = corehours.ingest("accounting")
    assert (result.new_jobs, result.rejects) == (12 + 2880, 12_000)


def test_one_more_reject_rewrites_only_its_own_day():
    GRIDENGINE.write([])
    for day in range(3):
        before = snapshot("lake/rejects")
        append("accounting", GRIDENGINE.text(days_of(day)) + "junk\n")
        corehours.ingest("accounting")
        assert len(snapshot("lake/rejects").items() - before.items()) == 1
    assert count(table="rejects") == 3


@pytest.mark.parametrize("text", ["[\n" + "{},\n" * 1000, "[" + "{}," * 1000])
def test_an_export_past_its_limit_is_refused_before_it_is_parsed(text, monkeypatch):
    monkeypatch.setattr("corehours.gracc.export_file._LARGEST_SINGLE_VALUE", 2000)
    monkeypatch.setattr("corehours.gracc.export_file._LONG_LINE", 100)
    Path("gracc.jsonl").write_text(text)
    assert "which has no limit" in cli("reconcile", HTCONDOR.write([job(1)]), "--day", MONDAY).err


def test_a_reject_that_gets_a_date_when_it_is_read_again_is_still_one():
    Path("history").write_text("ClusterId = 1\n***\n")
    cli("ingest", "history", "--day", MONDAY)
    assert count(table="rejects") == 1
    append("history", HTCONDOR.text([job(2)]))
    corehours.ingest("history")
    assert count(table="rejects") == 1
