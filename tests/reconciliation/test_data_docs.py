"""Each day's validation result follows its verdict, and is shown as Data Docs."""

import re
from pathlib import Path

import pytest
import time_machine

import corehours
from tests.helpers import DAY, MIDNIGHT, MONDAY, cli, cli_json, export, snapshot
from tests.reconciliation.suite_files import (
    THURSDAY,
    TUESDAY,
    WEDNESDAY,
    checked,
    expect,
    few_cores,
    own,
    site,
)

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def on_friday():
    with time_machine.travel(MIDNIGHT + 4.5 * DAY):
        site(
            few_cores(),
            expect("column_mean_to_be_between", column="cores", max_value=2),
            table="jobs",
            counts_as="drift",
        )
        yield


def text_of(file):
    body = re.sub(r"(?s)<style>.*?</style>", "", Path(file).read_text())
    return " ".join(re.sub(r"<[^>]*>", " ", body).split())


def site_page(source="pool", day=MONDAY, **options):
    corehours.data_docs("docs", day=day, **options)
    return text_of(f"docs/{source}.{day}.5.html")


def test_the_pages_show_every_expectation_and_load_nothing():
    checked(MONDAY, WEDNESDAY)
    assert cli("data-docs", "--out", "docs").status == 0
    index = text_of("docs/index.html")
    assert f"{MONDAY} drift drift , completeness , health , credit , site (2 failed)" in index
    assert f"{THURSDAY} unchecked" in index
    page = site_page()
    for part in (
        "Unsuccessful Expectations 2",
        "1 unexpected values found. 25% of 4",
        "job 4.0",
        "2.75",
    ):
        assert part in page
    assert "Not run, with nothing to test cores mean" in site_page(day=WEDNESDAY)
    assert "Success Percent 100%" in text_of(f"docs/pool.{MONDAY}.3.html")
    for file in Path("docs").iterdir():
        html = file.read_text()
        assert not re.search("https?:|<script", html)
        assert all(Path("docs", link).is_file() for link in re.findall('<a href="(.*?)"', html))


def test_a_suites_text_is_not_taken_for_markup():
    site(
        expect("column_values_to_match_regex", column="owner", regex="<b>$$x$"),
        expect("column_to_exist", column="<b>"),
        table="jobs",
    )
    checked()
    assert "&lt;b&gt;&#36;&#36;x&#36;" in site_page()
    assert "<b>" not in Path(f"docs/pool.{MONDAY}.5.html").read_text()


def test_it_refuses_a_period_without_results_and_anothers_index():
    checked()
    ran = cli("data-docs", "--out", "docs", "--day", TUESDAY)
    assert (ran.status, "`corehours reconcile` first" in ran.err, Path("docs").exists()) == (
        2,
        True,
        False,
    )
    assert "Did you mean 'pool'?" in cli("data-docs", "--out", "docs", "--source", "pol").err
    Path("index.html").write_text("ours")
    assert (cli("data-docs", "--out", ".").status, Path("index.html").read_text()) == (2, "ours")


def test_the_result_is_stored_small_and_not_shown_with_the_verdict():
    [shown] = cli_json("reconcile", "--day", MONDAY)
    [viewed] = cli_json("sql", "FROM verdicts")
    assert ("validation" in shown, viewed.keys()) == (False, shown.keys())
    assert viewed["failed_checks"] == shown["failed_checks"]
    assert next(Path("lake/verdicts").rglob("*.json")).stat().st_size < 8000


def test_the_result_follows_the_verdict():
    assert corehours.check().days  # By the steps of the DAG, which hand it on through a file.
    page = site_page()
    checked(gracc=export([], "other.jsonl"))
    assert site_page() == page
    assert cli("accept", MONDAY, "--reason", "a test job").status == 0
    assert cli("lake", "backup", "copy").status == 0
    assert site_page() == site_page(lake="copy") == page
    assert cli("source", "rename", "pool", "farm").status == 0
    assert (site_page("farm"), cli("lake", "verify").status) == (page.replace("pool", "farm"), 0)


def test_a_forgotten_name_leaves_the_result_and_does_not_come_back():
    site(
        expect("column_values_to_be_in_set", column="owner", value_set=["alice", "osg01"]),
        expect("column_values_to_not_match_regex", column="host", regex="alice"),
        expect("column_distinct_values_to_be_in_set", column="owner", value_set=["osg01"]),
        table="jobs",
    )
    assert "Found: alice" in own(checked()[0])[0].message
    assert cli("lake", "forget", "--owner", "alice", "--yes").status == 0
    for _ in range(2):
        stored = {file: data for file, (_, data) in snapshot().items() if file.suffix == ".json"}
        assert [file for file, data in stored.items() if b"alice" in data] == []
        assert "forgotten-1 osg01" in site_page()
        assert len(own(checked()[0])) == 1
