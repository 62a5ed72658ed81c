"""The suites alone decide, each day by itself, and none can pass by accident."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import corehours
from corehours.core import resources
from corehours.core.verdicts import Verdict
from corehours.operations.alerts import told_in_full
from corehours.reconciliation import measures
from tests.helpers import DAY, HTCONDOR, MONDAY, ROOT, cli, cli_json, export, job
from tests.reconciliation.suite_files import (
    JOBS,
    TUESDAY,
    WEDNESDAY,
    checked,
    expect,
    few_cores,
    own,
    site,
)

pytestmark = pytest.mark.slow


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
    text = drift_suite.read_text()
    drift_suite.write_text(text.replace('"name": "drift"', '"name": "health"'))
    assert corehours.reconcile("history", day=MONDAY).status == "drift"
    drift_suite.write_text(re.sub(r'"max_value": {[^}]*}', '"min_value": 0', text))
    assert corehours.reconcile("history", day=MONDAY).status == "ok"


@pytest.mark.parametrize(
    ("meta", "status", "exit_status"),
    [({}, "ok", 0), ({"counts_as": "drift"}, "drift", 1), ({"counts_as": "incomplete"}, "incomplete", 2)],
)  # fmt: skip
def test_a_sites_suite_counts_as_it_says_and_names_the_job(meta, status, exit_status):
    site(few_cores(), table="jobs", **meta)
    [day] = checked()
    [failed] = day.failed_checks
    assert (day.status, failed.suite, failed.measure, failed.job_ids) == (
        status,
        "site",
        "cores",
        ["4.0"],
    )
    assert failed.message.endswith("That fails for 1 of the day's 4 jobs. See job 4.0.")
    assert (failed.message in told_in_full(day)) == (status != "ok")
    ran = cli("reconcile", "--from", MONDAY, "--to", TUESDAY)
    said = " ".join(ran.out.split())
    assert (ran.status, "See job 20.0." in said, "Warning" in said) == (
        exit_status,
        True,
        status == "ok",
    )
    assert "OSG" not in said


def test_a_failure_gives_the_count_and_a_few_ids():
    site(
        expect("column_values_to_be_null", {"message": "{value} {{odd}}."}, column="host"),
        table="jobs",
    )
    [failed] = own(checked(TUESDAY)[0])
    assert (failed.jobs, failed.message) == (
        10,
        "10 {odd}. See jobs 11.0, 12.0, 13.0, 14.0, 15.0 and 5 more.",
    )


def test_days_is_the_default_table():
    limit = {"$PARAMETER": "tolerance_percent"}
    site(
        expect("column_values_to_be_between", column="local_jobs", min_value=5),
        expect("column_max_to_be_between", {"message": "{value:.1f} > {tolerance_percent}"}, column="gracc_core_hours", max_value=limit),
    )  # fmt: skip
    assert [[check.message for check in own(day)] for day in checked(MONDAY, TUESDAY)] == [
        ["site: local_jobs values must be greater than or equal to 5.0. Found: 4.", "11.0 > 0.1"],
        ["17.0 > 0.1"],
    ]


def test_a_suite_on_findings():
    suite = expect("column_values_to_not_be_in_set", column="owner", value_set=["alice"])
    site(
        suite,
        table="findings",
        documents=HTCONDOR.documents([j for j in JOBS if j.number not in (4, 11)]),
    )
    assert [[check.job_ids for check in own(day)] for day in checked(MONDAY, TUESDAY)] == [
        [["4.0"]],
        [],
    ]


def test_jobs_has_the_columns_of_the_lakes_view():
    site(few_cores(), table="jobs")
    corehours.ingest()
    columns = corehours.connect().sql("FROM jobs").columns
    columns += ["excess_wall_seconds", "cpu_load", "jobs_with_its_id"]
    site(expect("table_columns_to_match_ordered_list", column_list=columns), table="jobs")
    [day] = checked()
    assert [each.success for each in day.validation if each.suite == "site"] == [True]


BY_OWNER = {
    "type": "comparison",
    "column": {"name": "owner"},
    "operator": "==",
    "parameter": "alice",
}
Y, N, NOT_RUN = True, False, None
# How each fares on Monday, on Tuesday, and on Wednesday, which has no jobs.
KINDS = [
    (few_cores(mostly=0.8), [N, Y, Y]),
    (few_cores(row_condition=BY_OWNER | {"operator": "!="}), [Y, Y, Y]),
    (few_cores(row_condition="cores < 3 * cores.mean()", condition_parser="pandas"), [N, Y, Y]),
    (expect("column_values_to_be_in_set", column="cores", value_set=[1]), [N, N, Y]),
    (expect("column_values_to_not_be_null", column="exit_signal"), [N, N, Y]),
    (expect("column_values_to_match_regex", column="job_id", regex=r"^\d\."), [Y, N, Y]),
    (expect("column_values_to_not_match_regex_list", column="owner", regex_list=["^a"], mostly=0.9), [N, Y, Y]),
    (expect("column_value_lengths_to_equal", column="job_id", value=3), [Y, N, Y]),
    (expect("column_values_to_be_between", column="end_time", max_value="2026-03-03T00:00:00Z"), [Y, N, Y]),
    (expect("column_values_to_be_of_type", column="cores", type_="int64"), [Y, Y, Y]),
    (expect("column_values_to_be_in_type_list", column="queue", type_list=["str"]), [Y, Y, Y]),
    (expect("column_values_to_be_unique", column="owner", row_condition=BY_OWNER), [Y, Y, Y]),
    (expect("column_values_to_be_unique", column="owner"), [N, N, Y]),
    (expect("column_values_to_be_increasing", column="cores"), [Y, Y, Y]),
    (expect("column_value_z_scores_to_be_less_than", column="core_hours", threshold=2, double_sided=True), [Y, N, Y]),
    (expect("column_pair_values_to_be_equal", column_A="cores", column_B="runs"), [N, N, Y]),
    (expect("multicolumn_sum_to_equal", column_list=["cores", "runs"], sum_total=2, mostly=0.8), [N, Y, Y]),
    (expect("compound_columns_to_be_unique", column_list=["owner", "job_id"]), [Y, Y, Y]),
    (expect("select_column_values_to_be_unique_within_record", column_list=["owner", "host"]), [Y, Y, Y]),
    (expect("column_mean_to_be_between", column="cores", max_value=2), [N, Y, NOT_RUN]),
    (expect("column_median_to_be_between", column="cores", max_value=2), [Y, Y, NOT_RUN]),
    (expect("column_stdev_to_be_between", column="cores", max_value=3), [N, Y, NOT_RUN]),
    (expect("column_min_to_be_between", column="cores", min_value=1, row_condition=BY_OWNER | {"parameter": "bob"}), [NOT_RUN] * 3),
    (expect("column_max_to_be_between", column="exit_signal", max_value=9), [N, N, NOT_RUN]),
    (expect("column_quantile_values_to_be_between", column="cores", quantile_ranges={"quantiles": [1], "value_ranges": [[1, 2]]}), [N, N, NOT_RUN]),
    (expect("column_sum_to_be_between", column="core_hours", min_value=12), [N, Y, N]),
    (expect("column_unique_value_count_to_be_between", column="owner", min_value=2), [Y, Y, N]),
    (expect("column_proportion_of_unique_values_to_be_between", column="owner", min_value=0.5), [Y, N, NOT_RUN]),
    (expect("column_distinct_values_to_be_in_set", column="owner", value_set=["osg01"]), [N, N, Y]),
    (expect("column_distinct_values_to_contain_set", column="owner", value_set=["alice"]), [Y, Y, N]),
    (expect("table_row_count_to_be_between", min_value=1, max_value=5), [Y, N, N]),
    (expect("column_to_exist", column="colour"), [N, N, N]),
]  # fmt: skip


@pytest.mark.parametrize("rows_at_once", [100_000, 5])
def test_every_kind_of_expectation_holds_for_each_day_by_itself(rows_at_once, monkeypatch):
    monkeypatch.setattr("corehours.reconciliation.suite_tables.ROWS_AT_ONCE", rows_at_once)
    site(*(written for written, _ in KINDS), table="jobs")
    together = checked(MONDAY, WEDNESDAY)
    by_day = [[each.success for each in day.validation if each.suite == "site"] for day in together]
    found = [
        (written, list(each))
        for (written, _), each in zip(KINDS, zip(*by_day, strict=True), strict=True)
    ]
    assert [each for each, wanted in zip(found, KINDS, strict=True) if each != wanted] == []
    for day in together:
        [alone] = checked(day.day)
        assert (alone.failed_checks, alone.validation) == (day.failed_checks, day.validation)


@pytest.mark.parametrize(
    ("written", "meta", "cause"),
    [
        (expect("column_values_to_be_betwen", column="cores"), {}, "Did you mean 'expect_column_values_to_be_between'?"),
        (expect("column_values_to_be_null", column="corse"), {}, "no column 'corse'. Did you mean 'cores'?"),
        (expect("column_mean_to_be_between", column="corse", max_value=1), {}, "no column 'corse'"),
        (few_cores(), {"table": "days"}, "The table `days` has no column 'cores'"),
        (few_cores(mostli=0.5), {}, "mostli"),
        (few_cores(min_value={"$PARAMETER": "least"}), {}, "least"),
        (few_cores(row_condition=BY_OWNER | {"column": {"name": "ownr"}}), {}, "ownr"),
        (expect("column_max_to_be_between", column="cores", max_value=1, row_condition="ownr == 1", condition_parser="pandas"), {}, "ownr"),
        (expect("column_values_to_be_between", column="owner", max_value=1), {}, "same type"),
        (expect("column_mean_to_be_between", column="owner", max_value=1), {}, "Great Expectations says"),
        (expect("column_values_to_match_like_pattern", column="owner", like_pattern="a%"), {}, "Pandas"),
        (few_cores({"message": "{count}"}), {}, "may hold only {value} and {tolerance_percent}"),
        (few_cores(), {"counts_as": "drfit"}, "Did you mean 'drift'?"),
        (few_cores(), {"count_as": "drift"}, "Did you mean 'counts_as'?"),
        (few_cores(), {"table": "job"}, "Did you mean 'jobs'?"),
        (few_cores() | {"counts_as": "drift"}, {}, "It belongs in `meta`."),
        ({"kwargs": {}}, {}, "expectation 2 has no `type`"),
        ("cores < 4", {}, "expectation 2 must be a JSON object"),
    ],
)  # fmt: skip
def test_an_expectation_that_cannot_run_is_an_error(written, meta, cause):
    site(expect("table_row_count_to_be_between", min_value=0), written, **{"table": "jobs"} | meta)
    ran = cli("reconcile", "--from", MONDAY, "--to", TUESDAY)
    assert (ran.status, ran.out, Path("lake/verdicts").exists()) == (2, "", False)
    for part in (str(Path("site.json").absolute()), cause, "`suites` in [checks]"):
        assert part in ran.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [(None, "No such file"), (" ", "empty"), ("{", "not JSON"), ("[]", "JSON object"), ("{}", "at least one"), ('{"expectations": []}', "at least one")],
)  # fmt: skip
def test_a_suite_file_that_cannot_be_used_is_an_error(text, cause):
    site()
    Path("site.json").unlink() if text is None else Path("site.json").write_text(text)
    with pytest.raises(corehours.CorehoursError, match=rf"site\.json.*{cause}.*\[checks\]"):
        checked()


@pytest.mark.parametrize("table", ["jobs", "findings"])
@pytest.mark.parametrize("totals", [False, True])
def test_a_misspelling_is_an_error_even_with_no_rows_to_test(table, totals):
    site(expect("column_values_to_be_nul", column="owner"), table=table)
    with pytest.raises(corehours.CorehoursError, match="no such type"):
        checked(WEDNESDAY, totals=totals)


def test_a_figure_that_is_not_a_number_is_an_error(monkeypatch):
    site(few_cores(), table="jobs")
    monkeypatch.setattr(measures, "percent", lambda *_: float("nan"))
    with pytest.raises(corehours.CorehoursError, match="unexplained_percent is not a number"):
        checked()


def test_by_totals_jobs_are_tested_and_findings_are_not():
    on_findings = expect("table_row_count_to_equal", {"table": "findings"}, value=0)
    site(few_cores(), on_findings, table="jobs")
    [day] = checked(totals=True)
    of_jobs, of_findings = own(day)
    assert (day.compared, day.status, of_jobs.job_ids) == ("totals", "ok", ["4.0"])
    assert "was not tested" in of_findings.message


@pytest.mark.parametrize(("meta", "compared"), [({}, "jobs"), ({"by_totals": "skip"}, "totals")])
def test_totals_cannot_settle_a_day_that_findings_may_decide(meta, compared):
    site(expect("table_row_count_to_equal", value=0), table="findings", counts_as="drift", **meta)
    [day] = checked(totals=True)
    assert (day.compared, day.status, day.failed_checks) == (compared, "ok", [])


def test_the_built_in_checks_on_rows_name_their_jobs():
    odd = [replace(each, start=each.end + 5) if each.number == 2 else each for each in JOBS]
    HTCONDOR.write(odd)
    documents = HTCONDOR.documents(odd)
    documents[1] |= {"VOName": "Unknown"}
    documents[3] |= {"GPUs": "3", "ResourceType": "Payload"}
    documents[4] |= {"CpuDuration": 5}
    site(expect("table_row_count_to_equal", value=1), documents=documents)
    [day] = checked()
    assert (day.status, [(c.suite, c.measure, c.job_ids) for c in day.failed_checks]) == ("ok", [
        ("health", "ends_before_start", ["2.0"]), ("health", "other_resource_types", ["3.0"]),
        ("credit", "unknown_vo", ["1.0"]), ("credit", "gpus_differ", ["3.0"]), ("credit", "cpu_differs", ["4.0"]),
    ])  # fmt: skip


def test_a_sign_off_does_not_cover_a_sites_check_that_fails_later():
    site(few_cores(), table="jobs", counts_as="drift")
    checked()
    assert cli("accept", MONDAY, "--reason", "a test job").status == 0
    assert not checked()[0].is_open
    site(
        few_cores(),
        expect("column_values_to_be_null", column="host"),
        table="jobs",
        counts_as="drift",
    )
    assert checked()[0].is_open


def test_a_failed_check_of_format_1_counts_as_its_suite_did():
    site(few_cores(), table="jobs")
    [stored] = cli_json("reconcile", "--day", MONDAY)
    suites = ("drift", "completeness", "health", "credit")
    stored["failed_checks"] = [
        {"suite": each, "measure": "m", "message": "Odd."} for each in suites
    ]
    checks = Verdict.from_json(json.loads(json.dumps(stored))).failed_checks
    assert [(check.counts_as, check.sentence) for check in checks] == [
        ("drift", "Odd."), ("incomplete", "Odd."), *[("warning", "Warning: Odd.")] * 2,
    ]  # fmt: skip


def test_the_documented_suite_runs_and_the_figures_are_documented():
    page = (ROOT / "docs/suites.md").read_text()
    site()
    Path("site.json").write_text(re.search(r"(?s)```json\n(.*?)```", page)[1])
    [day] = checked()
    assert [check.message in page for check in own(day)] == [True]
    site(expect("column_values_to_be_null", column="?"))
    with pytest.raises(corehours.CorehoursError) as raised:
        checked()
    figures = re.search(r"Choose from: (.*?)\.", str(raised.value))[1].split(", ")
    assert [name for name in figures if f"`{name}`" not in page] == []
