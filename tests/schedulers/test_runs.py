"""A startd's history and epoch history have an ad for each run, and must never count as jobs."""

from pathlib import Path

import pytest

import corehours
from corehours.schedulers.htcondor.history import HistoryReader
from tests.helpers import SAMPLES, count, parse, select

HTCONDOR = SAMPLES / "htcondor"
PARALLEL = HTCONDOR / "parallel-23/history"


def first_record(path):
    data = (HTCONDOR / path).read_bytes()
    return data[: HistoryReader.record_end.search(data).end()]


def test_parallel_jobs_of_version_23_land_among_the_others():
    assert corehours.ingest(PARALLEL.parent).warnings == []
    assert (select("count(*), sum(wall_seconds)"), count(table="rejects")) == ([(7, 19)], 0)
    held = select("job_id, round(allocated_core_hours * 3600)", where="queue = 'parallel'")
    assert held == [("2.0", 30), ("3.0", 8), ("4.0", 0)]


@pytest.mark.parametrize("comes_first", [True, False])
@pytest.mark.parametrize("path", ["startd/startd_history", "epoch/epoch_history"])
def test_a_stray_run_is_a_reject_and_the_rest_lands(path, comes_first):
    parts = [first_record(path), PARALLEL.read_bytes()]
    Path("history").write_bytes(b"".join(parts if comes_first else parts[::-1]))
    corehours.ingest("history")
    assert select("count(*), sum(wall_seconds)") == [(7, 19)]
    assert select("starts_with(reason, 'one run from')", table="rejects") == [(True,)]
    corehours.ingest("history", again=True)
    assert count() == 7


def test_an_epoch_is_known_by_its_banner_alone():
    ad = first_record(PARALLEL).rpartition(b"***")[0]
    parsed = parse(ad + b'*** EPOCH ClusterId=1 ProcId=0 RunInstanceId=0 Owner="alice"\n')
    assert [reject.reason for reject in parsed.rejects] == ["one run from epoch history, not a job"]
