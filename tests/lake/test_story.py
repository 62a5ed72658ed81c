"""What is kept of an incident, and which verdict stands."""

import getpass
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

import corehours
from corehours.lake.site import load
from corehours.operations.schedule import owed_days
from tests.helpers import (
    DAY,
    HTCONDOR,
    MONDAY,
    ROOT,
    append,
    cli,
    cli_json,
    days_of,
    export,
    statuses,
)
from tests.lake.sites import TUESDAY, gracc_without, on_day, view


def stored(day=TUESDAY):
    return next(v["status"] for v in view("verdicts", "--source", "pool") if v["day"] == str(day))


@pytest.mark.usefixtures("site")
def test_a_days_story_runs_from_found_to_confirmed():
    gracc_without([])
    for _ in range(2):
        assert statuses(1, 1, source="pool") == ["ok"]
    story = cli_json("status", "--day", TUESDAY, "--source", "pool")
    assert [(each["event"], each["status"], each["jobs"]) for each in story] == [
        ("verdict", "drift", 3), ("resent", None, 3), ("accepted", "drift", None), ("verdict", "ok", 0),
    ]  # fmt: skip
    assert {each["user"] for each in story} == {getpass.getuser()}
    told = cli("status", "--day", TUESDAY, "--source", "pool").out.splitlines()[1:]
    assert [line.split("UTC  ")[1].partition(":")[0] for line in told] == [
        "Found",
        "Resent",
        "Accepted",
        "Confirmed",
    ]
    query = f"SELECT count(*) FROM events WHERE source = 'pool' AND day = '{TUESDAY}'"
    assert corehours.connect().sql(query).fetchall() == [(4,)]


@pytest.mark.usefixtures("site")
def test_status_says_when_records_have_landed_since_the_verdict():
    assert "landed since" not in cli("status").out
    append("spool/history", HTCONDOR.text(days_of(2, every=DAY)))
    corehours.ingest()
    assert cli("status").out.count("landed since") == 1
    later = owed_days(load(), "pool", MONDAY + timedelta(40), load().gracc_to_use())
    assert later[0].first == MONDAY + timedelta(2)


@pytest.mark.usefixtures("site")
def test_a_sign_off_does_not_rest_on_a_messages_wording(monkeypatch, tmp_path):
    thursday = MONDAY + timedelta(3)
    assert statuses(3, 3, source="cluster") == ["incomplete"]  # For its reject.
    cli("accept", thursday, "--source", "cluster", "--reason", "one torn line")
    suites = shutil.copytree(ROOT / "expectations", tmp_path / "expectations")
    file = suites / "completeness.json"
    file.write_text(file.read_text().replace("could not be read", "were illegible"))
    folder = corehours.core.resources.folder
    monkeypatch.setattr(
        "corehours.core.resources.folder",
        lambda name: suites if name == "expectations" else folder(name),
    )
    ran = cli("reconcile", "--day", thursday, "--source", "cluster")
    assert (ran.status, "illegible" in ran.out) == (0, True)
    append("accounting", "nor is this\n")
    assert cli("reconcile", "--day", thursday, "--source", "cluster").status == 2


@pytest.mark.usefixtures("site")
@pytest.mark.parametrize("trial", [["--probe", "condor-ap:typo"], ["--gracc", "other.jsonl"]])
def test_a_trial_neither_replaces_a_verdict_nor_holds_its_place(trial):
    export([], "other.jsonl")
    thursday = MONDAY + timedelta(3)
    ran = cli("reconcile", "--source", "pool", "--from", MONDAY, "--to", thursday, *trial)
    assert (ran.status, "stay as they are" in ran.err, stored(MONDAY)) == (1, True, "ok")
    assert (statuses(3, 3, source="pool"), stored(thursday)) == (["ok"], "ok")


@pytest.mark.usefixtures("site")
def test_a_wrong_clock_neither_freezes_a_verdict_nor_replaces_one():
    with on_day(400):
        statuses(1, 1, source="pool")
    gracc_without([])
    assert (statuses(1, 1, source="pool"), stored()) == (["ok"], "ok")
    with on_day(1):
        ran = cli("reconcile", "--day", TUESDAY, "--source", "pool")
    assert (ran.status, "clock" in ran.err, stored()) == (2, True, "ok")


@pytest.mark.usefixtures("site")
def test_resend_leaves_out_what_it_wrote_recently():
    def written(*options):
        shutil.rmtree("next", ignore_errors=True)
        assert cli("resend", TUESDAY, "--source", "pool", "--out", "next", *options).status == 0
        return len(list(Path("next").iterdir()))

    assert "from before" not in cli("resend", TUESDAY, "--source", "pool", "--out", "out").err
    assert (written(), written("--again")) == (0, 3)
    with on_day(10):
        assert written() == 3


def test_an_outage_of_days_gets_one_instruction_and_can_be_resent_months_later():
    HTCONDOR.write(jobs := days_of(*range(5)), "spool/history")
    export(HTCONDOR.documents(jobs[:12] + jobs[48:]))
    with on_day(100):
        ran = cli("reconcile", "spool", "--week", "2026W10")
        said = " ".join(ran.out.split())
        assert (
            said.count("corehours resend"),
            "resend --from 2026-03-03 --to 2026-03-05" in said,
        ) == (1, True)
        shutil.rmtree("spool")
        assert cli("resend", "--from", TUESDAY, "--to", "2026-03-05", "--out", "out").status == 0
        assert len(list(Path("out").iterdir())) == 36
    with on_day(122):
        ran = cli("resend", "--from", TUESDAY, "--to", "2026-03-05", "--out", "late")
    assert (ran.status, "past the probe's 120 days" in ran.err) == (2, True)


def test_an_accepted_gap_clears_its_gauge_and_stays_accepted_when_it_is_checked():
    def gauge():
        return cli("status", "--prometheus").out.split('history_gaps{source="htcondor"} ')[1][0]

    corehours.ingest(
        [HTCONDOR.write(days_of(0, 1), "a/history"), HTCONDOR.write(days_of(4, 5), "b/history")]
    )
    export(HTCONDOR.documents(days_of(*range(6))))
    assert (cli("accept", "2026-03-04", "--reason", "disk died").status, gauge()) == (0, "1")
    assert (cli("accept", "2026W10", "--reason", "disk died").status, gauge()) == (0, "0")
    assert ", accepted" in cli("status").out
    assert cli("reconcile", "--from", MONDAY, "--to", "2026-03-07").status == 0
