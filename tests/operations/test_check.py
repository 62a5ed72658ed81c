"""`check`, as cron would run it."""

import shutil
import subprocess
from pathlib import Path

import pytest

import corehours
from corehours import config
from corehours.operations import schedule
from tests.helpers import GRIDENGINE, HTCONDOR, append, cli, cli_json, days_of, export
from tests.operations.sites import CONFIG, JOBS, day, gauge, gracc_without, kinds, on_day
from tests.services import free_port, require

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("pool")]


def quietly(command="check"):
    ran = cli(command, "--quiet")
    return ran.status, ran.out + ran.err


def test_a_skipped_day_alerts_and_a_mended_one_clears_and_each_is_told_once():
    gracc_without(*days_of(1)[:6])
    status, said = quietly()
    assert (status, said.count("\n")) == (1, 1)
    assert said.startswith(f"pool, {day(1)}: drift of 6.00 core-hours")
    assert quietly() == (1, "")
    gracc_without()
    assert quietly() == (0, f"pool, {day(1)}: agrees with GRACC.\n")
    assert quietly() == (0, "")


def test_it_takes_the_unchecked_the_open_and_the_recent_days():
    append("corehours.toml", "[checks]\nrecheck_days = 1\n")
    gracc_without(*days_of(1))
    corehours.reconcile(first=day(0), last=day(3))
    corehours.reconcile(first=day(5), last=day(9))
    result = corehours.check()
    assert [verdict.day for verdict in result.days] == [day(1), day(4), day(8), day(9)]
    assert (result.status, [verdict.day for verdict in result.open_days]) == ("drift", [day(1)])
    assert "1 open day" in cli("check").out


def test_it_waits_for_graccs_lag_and_goes_back_120_days():
    with on_day(10, hour=1.99):
        assert corehours.check().days[-1].day == day(8)
    gracc_without(*days_of(1))
    corehours.reconcile(day=day(1))
    settings = config.load()
    for last, first in ((121, 1), (122, 9)):
        assert schedule.owed_days(settings, "pool", day(last), settings.gracc_to_use())[
            0
        ].first == day(first)


def test_an_open_day_that_is_too_old_to_recheck_still_decides_the_exit_status():
    gracc_without(*days_of(1))
    corehours.reconcile(day=day(1))
    with on_day(130):
        assert corehours.check().status == "drift"


def test_a_gracc_that_refuses_is_told_once_and_shows_everywhere_until_it_answers(monkeypatch):
    working = str(Path("gracc.jsonl").absolute())
    monkeypatch.setenv("COREHOURS_GRACC", f"http://127.0.0.1:{free_port()}")
    status, said = quietly()
    assert (status, said.count("check has been failing since 2026-03-12 12:00 UTC")) == (2, 1)
    assert f"9 days unchecked, since {day(0)}. Its check is failing." in said
    with on_day(10, hour=13):
        assert quietly() == (2, "")
    assert kinds() == [("pool", "failing"), ("pool", "unchecked")]
    assert "failing since 2026-03-12 12:00 UTC" in cli("status").out
    [failing] = gauge("failing_since_timestamp_seconds")
    assert (failing.labels["step"], "127.0.0.1" in failing.labels["reason"]) == ("check", True)
    assert [gauge(name)[0].value for name in ("unchecked_days", "failing_steps")] == [9, 1]

    monkeypatch.setenv("COREHOURS_GRACC", working)
    corehours.reconcile(day=day(9))
    assert ("pool", "failing") in kinds()
    status, said = quietly()
    assert (status, kinds()) == (0, [])
    assert sorted(said.splitlines()) == [
        "pool: check works again.",
        "pool: no day is overdue any more.",
    ]


def test_a_source_that_cannot_be_read_stops_no_other():
    append("corehours.toml", """[sources.cluster]\npath = 'acc"oun\\ting'\n""")
    ran = cli("check")
    assert (ran.status, "pool: checked 10 days: 10 ok." in ran.out) == (2, True)
    assert kinds() == [("cluster", "failing"), ("cluster", "stale")]
    assert 'acc"oun\\ting' in gauge("failing_since_timestamp_seconds")[0].labels["reason"]
    with pytest.raises(corehours.CorehoursError, match="acc"):
        corehours.check()


def test_a_trial_has_its_own_answer_and_leaves_no_alert():
    assert cli("check").status == 0
    assert cli("check", "--gracc", export([], "other.jsonl")).status == 1
    assert cli("check", "--gracc", f"http://127.0.0.1:{free_port()}").status == 2
    assert (kinds(), quietly()) == ([], (0, ""))


def test_a_history_without_a_whole_day_is_not_fine():
    HTCONDOR.write(JOBS[-4:])
    status, said = quietly()
    assert (status, "covers no whole day yet" in said) == (2, True)


def test_it_says_once_that_it_sends_no_mail():
    append("corehours.toml", '[alerts]\nemail = "admin@example.edu"\n')
    assert "have no effect here" in quietly()[1]
    assert quietly() == (0, "")
    assert "have no effect here" in cli("check").err


def test_it_checks_the_sources_that_reconcile_does():
    corehours.ingest(GRIDENGINE.write(days_of(0, 1)))
    export([*HTCONDOR.documents(JOBS), *GRIDENGINE.documents(days_of(0, 1))])
    checked = [(row["source"], row["day"]) for row in cli_json("check")]
    assert {source for source, _ in checked} == {v.source for v in corehours.reconcile().days}
    assert [when for source, when in checked if source == "gridengine"] == [
        str(day(0)),
        str(day(1)),
    ]
    cli("source", "retire", "gridengine")
    assert {row["source"] for row in cli_json("check")} == {"pool"}


def test_a_quiet_ingest_tells_of_trouble_once_and_of_new_jobs_never():
    assert quietly("ingest") == (0, "")
    Path("history").rename("away")
    status, said = quietly("ingest")
    assert (status, "history" in said, quietly("ingest")) == (2, True, (2, ""))
    assert ("pool", "failing") in kinds()
    Path("away").rename("history")
    assert (quietly("ingest"), ("pool", "failing") in kinds()) == ((0, ""), False)
    Path("history").rename("away")
    assert quietly("ingest") == (2, said)


def test_the_config_is_looked_for_in_etc_last():
    system = config.loading.SYSTEM_FILE
    system.parent.mkdir()
    system.write_text(CONFIG.replace("pool", "other"))
    assert list(config.load().sources) == ["pool"]
    Path("corehours.toml").unlink()
    assert (config.load().file, list(config.load().sources)) == (system, ["other"])


@pytest.mark.service
def test_systemd_takes_the_units_whatever_the_configs_path():
    require(shutil.which("systemd-analyze"), "systemd")
    Path(folder := 'a "b" 100%d $HOME').mkdir()
    file = Path(shutil.copy("corehours.toml", folder)).absolute()
    assert cli("init", "--systemd", "--config", file).status == 0
    assert file.read_text() == CONFIG
    units = sorted(map(str, Path().absolute().glob("corehours-*")))
    ran = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert (len(units), ran.returncode, ran.stderr) == (4, 0, "")
    assert '\\"b\\" 100%%d $$HOME/corehours.toml"' in Path("corehours-check.service").read_text()
    assert "OnCalendar=*-*-* 02:30 UTC" in Path("corehours-check.timer").read_text()


def test_without_a_url_another_gracc_is_a_trial_once_the_usual_one_was_used(monkeypatch):
    Path("corehours.toml").write_text(CONFIG.replace('url = "gracc.jsonl"\n', ""))
    copy = export(HTCONDOR.documents(JOBS), "copy.jsonl")
    Path("gracc.jsonl").rename("away")
    assert cli("check").status == 2
    assert "10 ok against another GRACC" in cli("check", "--gracc", copy).out
    assert kinds() == [("pool", "failing")]
    Path("away").rename("gracc.jsonl")
    assert "10 ok." in cli("check").out
    with on_day(11):
        assert cli("check", "--gracc", export([], "empty.jsonl")).status == 1
        assert cli("check", "--gracc", "typo.jsonl").status == 2
    assert kinds() == []


def test_a_check_whose_verdicts_cannot_be_stored_is_failing(monkeypatch):
    corehours.check()
    monkeypatch.setenv("COREHOURS_GRACC", str(Path(export([], "empty.jsonl")).absolute()))
    assert "could not replace them" in quietly()[1]
    assert kinds() == [("pool", "failing")]


def test_each_new_reject_is_told():
    GRIDENGINE.write(JOBS, "history")
    for number in range(2):
        append("history", f"broken line {number}\n")
        assert "1 record of pool could not be read" in quietly()[1]


def test_a_lost_file_of_jobs_is_an_alert_and_no_pass():
    corehours.check()
    Path(f"lake/jobs/source=pool/day={day(0)}/jobs.parquet").unlink()
    status, said = quietly()
    assert (status, "lake verify --repair" in said, kinds()) == (2, True, [("pool", "failing")])
