"""The suites alone decide, and none can pass by accident."""

import re
import shutil
from pathlib import Path

import pytest

import corehours
from corehours.core import resources
from corehours.reconciliation import judge
from tests.helpers import DAY, HTCONDOR, MONDAY, export, job

FINE = dict.fromkeys(
    (
        "unexplained_percent",
        "drifting_jobs_percent",
        "summary_short_percent",
        "summary_other_site_percent",
    ),
    0,
)


@pytest.fixture
def drift_suite(monkeypatch):
    original = resources.folder
    copy = Path(shutil.copytree(original("expectations"), "expectations")).absolute()
    monkeypatch.setattr(
        resources, "folder", lambda name: copy if name == "expectations" else original(name)
    )
    return copy / "drift.json"


def test_the_suite_decides_the_verdict(drift_suite):
    export([])
    HTCONDOR.write([job(1, end=5), job(2, end=DAY - 5)])
    assert corehours.reconcile("history", day=MONDAY).status == "drift"
    drift_suite.write_text(
        re.sub(r'"max_value": {[^}]*}', '"min_value": 0', drift_suite.read_text())
    )
    assert corehours.reconcile("history", day=MONDAY).status == "ok"


def test_a_misspelt_expectation_is_an_error(drift_suite):
    drift_suite.write_text(drift_suite.read_text().replace("be_between", "be_betwen", 1))
    with pytest.raises(corehours.CorehoursError, match="Only 3 of the 4 checks"):
        judge.judge([FINE], 0.1, ["drift"])


@pytest.mark.parametrize(
    "days", [[], [FINE | {"unexplained_percent": float("nan")}], [{"unexplained_percent": 0}]]
)
def test_no_rows_a_nan_or_a_missing_column_is_an_error(days):
    with pytest.raises(corehours.CorehoursError, match="lacked values"):
        judge.judge(days, 0.1, ["drift"])


def test_each_failure_goes_to_its_day():
    failed = judge.judge([FINE, FINE | {"drifting_jobs_percent": 5}, FINE], 0.1, ["drift"])
    assert [[check.message for check in day] for day in failed] == [
        [], ["5.00% of the jobs differ; the tolerance is 0.1%."], [],
    ]  # fmt: skip
