"""Against a real schedd, which scans at most 12 ads for one query."""

from pathlib import Path

import pytest

import corehours
from tests.helpers import cli, cli_json, contents, count, select
from tests.services import free_port, schedd

pytestmark = pytest.mark.service


@pytest.fixture(scope="module")
def running_schedd():
    with schedd.running(scan_cap=12) as running:
        yield running


def configure(pool, name=schedd.NAME):
    Path("corehours.toml").write_text(f'[sources.ap]\nschedd = "{name}"\npool = "{pool}"\n')


@pytest.fixture
def live(running_schedd):
    if running_schedd.history.exists():
        running_schedd.history.write_bytes(b"")
    configure(running_schedd.pool)
    return running_schedd


def test_it_resumes_by_identity_and_gives_the_rows_of_the_spool(live, monkeypatch):
    monkeypatch.setattr("corehours.schedulers.htcondor.schedd._ADS_PER_QUERY", 2)
    for jobs in (1, 5, 0, 3):
        if jobs:
            live.finish_jobs(jobs, arguments=b"caf\xe9")
        result = corehours.ingest()
        assert (result.sources["ap"].records, result.warnings) == (jobs, [])
    corehours.ingest(live.history, source="ap", lake="spool")
    assert contents() == contents("spool")
    assert set(select("arguments")) == {("caf\ufffd",)}


def test_the_scan_caps_silent_cut_is_a_gap(live):
    live.finish_jobs(2)
    corehours.ingest()
    live.finish_jobs(15)
    warnings = corehours.ingest().warnings
    assert count() == 2 + 12
    assert "HISTORY_HELPER_MAX_HISTORY" in warnings[0]
    assert len(cli_json("status")[0]["gaps"]) == 1


def test_history_that_rotated_away_is_a_gap(live):
    live.finish_jobs(2)
    corehours.ingest()
    live.history.write_bytes(b"")
    live.finish_jobs(2)
    [warning] = corehours.ingest().warnings
    assert "gone before it could be read" in warning


def test_an_unknown_schedd_or_a_dead_pool_is_an_error(live):
    for pool, name in ((live.pool, "other.example.edu"), (f"127.0.0.1:{free_port()}", schedd.NAME)):
        configure(pool, name)
        ran = cli("ingest")
        assert ran.status == 2
        assert name in ran.err
