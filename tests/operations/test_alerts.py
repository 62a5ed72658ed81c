"""What is not known never looks fine."""

import re
from contextlib import suppress
from pathlib import Path

import pytest

import corehours
from corehours.demo import gracc
from corehours.lake import site
from corehours.operations import health
from corehours.operations.alerts import alerts
from corehours.operations.announcements import announce
from corehours.render.dashboard import Actions, Pages
from tests.helpers import HTCONDOR, ads, append, cli, cli_json, days_of, export
from tests.operations.sites import JOBS, day, gauge, gracc_without, kinds, on_day

pytestmark = pytest.mark.usefixtures("pool")


def pages():
    return Pages(site.load(), lambda *_: "")


def overview():
    sources = health.of_site(site.load())
    return pages().overview(sources, alerts(site.load(), sources), [], day(10), lists_all=False)


def calendar():
    [source] = health.of_site(site.load())
    return re.findall(r'title="[\d-]+: (\w+)"', pages().month(source, [], day(0).replace(day=1)))[
        :11
    ]


def test_before_any_check_nothing_is_green():
    assert kinds() == [("pool", "stale")]
    append("corehours.toml", "[alerts]\nstale_after_hours = 0\n")
    assert "pool has not been checked yet" in overview()
    corehours.ingest()
    assert calendar() == ["unchecked"] * 9 + ["due", "due"]
    assert "No check has run" in overview()
    assert "Nothing needs attention" not in overview()
    corehours.check()
    assert calendar() == ["ok"] * 10 + ["due"]
    assert f"Nothing needs attention. Every source is checked up to {day(9)}" in overview()


def test_a_day_is_overdue_a_day_after_the_lag_and_for_120_days():
    corehours.reconcile(first=day(1), last=day(8))
    for when, days in (
        ((11, 1.9), [0]),
        ((11, 2.1), [0, 9]),
        ((120, 12), [0, 9]),
        ((121, 12), [9]),
    ):
        with on_day(*when):
            [status] = cli_json("status")
            assert status["unchecked_days"] == [str(day(number)) for number in days]
            assert gauge("unchecked_days")[0].value == len(days)


def test_only_covered_days_of_a_source_in_use_are_overdue():
    corehours.ingest(day=day(3))
    assert gauge("unchecked_days")[0].value < 9
    corehours.ingest()
    assert gauge("unchecked_days")[0].value == 9
    cli("source", "retire", "pool")
    assert (kinds(), gauge("unchecked_days")) == ([], [])


def test_a_trial_or_a_check_by_totals_is_no_plain_ok():
    copy = export(HTCONDOR.documents(JOBS), "copy.jsonl")
    assert "OK (in a trial)" in cli("reconcile", "--day", day(0), "--gracc", copy).out
    corehours.reconcile(day=day(1), totals=True)
    corehours.reconcile(first=day(2), last=day(9))
    assert calendar()[:3] == ["qualified", "qualified", "ok"]
    assert (kinds(), "A trial does not count" in overview()) == ([("pool", "unchecked")], True)
    [source] = health.of_site(site.load())
    for number, caveat in ((0, "against another GRACC"), (1, "by totals")):
        assert f'qualified">\n<strong>OK {caveat}:' in pages().day(
            source, day(number), Actions(None)
        )
    corehours.reconcile(day=day(9), totals=True)  # Which replaces no verdict by jobs.
    corehours.check()
    assert (calendar()[:3], kinds()) == (["ok", "qualified", "ok"], [])


def test_a_day_that_was_checked_before_its_end_or_has_gained_records_is_no_plain_ok():
    with on_day(8):
        corehours.reconcile(first=day(0), last=day(8))
    append("history", HTCONDOR.text(days_of(2, every=86400)))
    corehours.ingest()
    assert (calendar()[2], calendar()[8]) == ("qualified", "unchecked")


def test_the_worst_comes_first_and_damage_to_one_source_hides_no_other():
    append("corehours.toml", '[sources.zoo]\npath = "zoo"\n')
    Path("zoo").write_text(ads(JOBS, schedd="zoo"))
    theirs = [
        gracc.from_htcondor(j, "condor-ap:zoo", "zoo")
        for j in JOBS
        if j not in days_of(2) + days_of(5)[:2]
    ]
    export([*HTCONDOR.documents(j for j in JOBS if j not in days_of(7)[:3]), *theirs])
    corehours.check()
    assert [(alert.source, alert.day) for alert in alerts(site.load())] == [
        ("zoo", day(2)),
        ("pool", day(7)),
    ]
    for top in ("lake", "lake/spare"):
        Path(top, f"verdicts/source=zoo/day={day(2)}/verdicts.json").write_text("{")
    assert kinds() == [("pool", "drift"), ("zoo", "failing")]
    assert "lake verify" in overview()
    assert [(s.labels["source"], s.value) for s in gauge("damaged_files")] == [
        ("pool", 0),
        ("zoo", 1),
    ]
    assert [sample.value for sample in gauge("open_drift_days")] == [1]


def test_a_drift_without_a_pattern_still_has_a_next_step():
    gracc_without(days_of(3)[4])
    [verdict] = corehours.reconcile(day=day(3)).days
    assert verdict.diagnosis == []
    assert f"corehours resend {day(3)}" in " ".join(cli("reconcile", "--day", day(3)).out.split())


def test_a_channel_that_fails_midway_repeats_nothing_and_loses_nothing():
    append("corehours.toml", '[sources.zoo]\npath = "zoo"\n')
    Path("zoo").write_text(ads(JOBS, schedd="zoo"))
    export([])
    corehours.check()
    sent = []

    def send_one(news):
        if len(sent) > run:
            raise ConnectionError
        sent.append(news.verdicts[0].source)

    for run in range(3):  # noqa: B007
        with suppress(ConnectionError):
            announce(site.load(), "chat", send_one, ())
    assert sent == ["pool", "zoo"]
