"""A source keeps all that it has, whatever it is called, and only `remove` takes any of it."""

import shutil
import threading
from datetime import timedelta
from itertools import count as forever
from pathlib import Path

import pytest

import corehours
from corehours.ingestion.follow import follow
from corehours.lake import ad_store
from corehours.lake.layout import Lake
from corehours.lake.site import load
from corehours.operations.alerts import alerts
from tests.helpers import (
    DAY,
    GRIDENGINE,
    HTCONDOR,
    MONDAY,
    THOROUGH,
    ads,
    append,
    cli,
    cli_json,
    days_of,
    job,
    snapshot,
    statuses,
)
from tests.lake.sites import (
    CONFIG,
    TUESDAY,
    Killer,
    configure,
    gracc_without,
    hours,
    on_day,
    views,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("site")]


def all_of(source):
    return {
        name: [row | {"source": None} for row in rows]
        for name, rows in views("--source", source).items()
    }


def names():
    return {row["source"]: row["records"] for row in cli_json("source", "list")}


def by_config():
    configure(CONFIG.replace("pool]", "ap01]"))
    corehours.ingest()


def by_command():
    assert "Rename it in the config too" in cli("source", "rename", "pool", "ap01").err


def by_command_without_a_config():
    Path("corehours.toml").unlink()
    assert cli("source", "rename", "pool", "ap01").status == 0


@pytest.mark.parametrize("rename", [by_config, by_command, by_command_without_a_config])
def test_a_renamed_source_keeps_all_and_reads_on(rename):
    before = all_of("pool")
    rename()
    assert all_of("ap01") == before
    HTCONDOR.write(days_of(4), "spool/history.new")
    Path("spool/history").rename("spool/history.20260306T000000")
    Path("spool/history.new").rename("spool/history")
    assert corehours.ingest("spool").sources["ap01"].records == 12
    assert (names(), cli("lake", "verify").status) == ({"ap01": 60, "cluster": 49}, 0)
    assert cli("reconcile", "--source", "ap01", "--day", TUESDAY).status == 0
    assert "already written" in cli("resend", TUESDAY, "--source", "ap01", "--out", "out").err


def test_a_first_config_keeps_what_was_checked_under_the_default_name():
    Path("corehours.toml").unlink()
    shutil.rmtree("lake")
    assert statuses(0, 2, paths="spool") == ["ok", "drift", "ok"]
    cli("accept", TUESDAY, "--reason", "ticket 7")
    before = all_of("htcondor")
    configure()
    corehours.ingest()
    assert (all_of("pool"), set(names())) == (before, {"pool", "cluster"})


def merge():
    """Another path of the pool has been checked under a name of its own."""
    HTCONDOR.write(days_of(4), "more/history")
    corehours.reconcile("more", source="more", day=MONDAY + timedelta(4))
    cli("accept", MONDAY + timedelta(4), "--source", "more", "--reason", "ticket 9")
    configure(CONFIG.replace('"spool"', '["spool", "more"]'))
    return ["ingest"]


@pytest.mark.parametrize(
    "prepare",
    [
        merge,
        lambda: ["source", "rename", "pool", "ap01"],
        lambda: ["source", "remove", "cluster", "--yes"],
    ],
    ids=["merge", "rename", "remove"],
)
def test_a_move_that_is_killed_at_any_step_shows_nothing_wrong_and_is_finished(prepare):
    command = prepare()
    before = hours()
    shutil.copytree("lake", "start")
    assert cli(*command).status == 0
    after = views()
    assert "ticket 123" in str(after["verdicts"])
    assert prepare is not merge or "ticket 9" in str(after["verdicts"])
    totals = (before, hours())
    with Killer() as killer:
        for steps in forever(0, 1 if THOROUGH else 3):
            shutil.rmtree("lake")
            shutil.copytree("start", "lake")
            if not killer.is_killed(steps, *command):
                break
            ran = cli("sql", "SELECT sum(core_hours) AS hours FROM jobs", "--format", "json")
            assert "was interrupted" in ran.err or ran.json[0]["hours"] in totals
            assert cli("lake", "verify", "--repair").status == 0
            cli(*command)
            assert (views(), cli("lake", "verify").status) == (after, 0)
    assert steps > 4


def test_a_new_schedd_at_an_old_path_is_a_new_source():
    before = all_of("pool")
    Path("spool/history").rename("spool/history.20260306T000000")
    Path("spool/history").write_text(ads(days_of(4), schedd="new.example.edu"))
    configure(CONFIG.replace("pool]", "new]"))
    for _ in range(2):
        corehours.ingest()
    assert (names(), all_of("pool")) == ({"cluster": 49, "new": 12, "pool": 48}, before)


def test_a_retired_source_keeps_its_records_and_raises_no_alert():
    gracc_without(days_of(2))
    assert cli("reconcile", "--day", MONDAY + timedelta(2)).status == 1
    assert cli("source", "retire", "pool").status == 0
    shutil.rmtree("spool")
    assert (
        cli("ingest").status,
        cli("reconcile", "--day", MONDAY + timedelta(2)).status,
        hours(),
    ) == (0, 0, 96)
    assert [a for a in alerts(load()) if a.source == "pool"] == []
    assert 'open_drift_days{source="pool"}' not in cli("status", "--prometheus").out
    assert cli("source", "retire", "pool", "--undo").status == 0
    assert 'open_drift_days{source="pool"} 1' in cli("status", "--prometheus").out


def test_remove_asks_first_and_leaves_nothing_of_its_source():
    before, other = snapshot(), all_of("cluster")
    ran = cli("source", "remove", "pool")
    assert (ran.status, "--yes" in ran.err, "48" in ran.out, snapshot()) == (2, True, True, before)
    assert "out of the config" in cli("source", "remove", "pool", "--yes").err
    assert not list(Path("lake").rglob("*pool*"))
    assert not list(ad_store.batches(Lake("lake"), {MONDAY}))
    assert (all_of("cluster"), cli("lake", "verify").status) == (other, 0)
    assert corehours.ingest().new_jobs == 48


@pytest.mark.parametrize(
    "command",
    [["report", "weekly"], ["export"], ["replay"], ["report", "usage", "--source", "cluster"]],
)
def test_looking_at_a_strangers_file_leaves_the_lake_as_it_was(command):
    before, theirs = snapshot(), GRIDENGINE.write(days_of(0, cores=64), "theirs/accounting")
    for _ in ("with the config", "and without"):
        ran = cli(*command, theirs)
        assert (ran.status, bool(ran.out), snapshot()) == (0, True, before)
        Path("corehours.toml").unlink(missing_ok=True)


def test_without_the_config_the_lake_gives_the_same_numbers():
    forwarded = [job(9, cores=8)]
    Path("ce").write_text(
        ads(forwarded, 'GridJobId = "batch sge sge/20260302/9"\n', "ce.example.edu")
    )
    append("accounting", GRIDENGINE.text(forwarded))
    configure(
        CONFIG
        + 'via = "ce"\nusers = ["osg*"]\n[sources.ce]\npath = "ce"\n[checks]\ntolerance_percent = 30\n'
    )
    corehours.ingest()
    assert (hours(), hours(table="jobs")) == (104, 112)
    Path("corehours.toml").unlink()
    assert (hours(), statuses(1, 1, source="pool")) == (104, ["ok"])
    configure('[sources.pool]\npath = "spool"\n')
    corehours.ingest()
    assert hours() == 104


def test_ads_go_only_by_the_stored_keep_ads_days():
    def after(day, config=None):
        configure(config + CONFIG) if config is not None else Path("corehours.toml").unlink()
        append("spool/history", HTCONDOR.text([job(day, end=day * DAY)]))
        with on_day(day):
            corehours.ingest("spool")
        return Path("lake/ads/2026-03-05.ads").exists()

    assert [after(100, "keep_ads_days = 365\n"), after(200), after(201, "")] == [True] * 3
    with on_day(5000):  # A clock that is ahead.
        Path("corehours.toml").unlink()
        corehours.ingest("spool")
    assert Path("lake/ads/2026-03-05.ads").exists()
    assert not after(202, "keep_ads_days = 30\n")


def test_ads_stay_small_however_often_they_are_read():
    def size():
        return sum(file.stat().st_size for file in Path("lake/ads").iterdir())

    before = size()
    corehours.ingest(again=True)
    assert size() == before
    for number in range(1, 67):
        append("spool/history", HTCONDOR.text([job(number, end=4 * DAY + number)]))
        corehours.ingest(source="pool")
    kept = b"".join(text for _, text in ad_store.batches(Lake("lake"), {MONDAY + timedelta(4)}))
    assert (kept.count(b"GlobalJobId"), size() - before < 66 * 200) == (66, True)


@pytest.mark.parametrize("configured", [["a", "b"], ["a"]])
def test_paths_that_were_ingested_together_can_be_configured_apart(configured):
    Path("corehours.toml").unlink()
    shutil.rmtree("lake")
    for name in "ab":
        Path(name).mkdir()
        Path(name, "history").write_text(ads(days_of(0), schedd=name))
    corehours.ingest(["a", "b"])
    configure("".join(f'[sources.{name}]\npath = "{name}"\n' for name in configured))
    for day in (1, 2):
        append("a/history", ads(days_of(day), schedd="a"))
        corehours.ingest()
        assert (names()["a"], sum(names().values())) == (12 + 12 * day, 24 + 12 * day)


@pytest.mark.parametrize("path", ["spool", "elsewhere"])
def test_a_name_can_pass_to_a_successor(path):
    cli("source", "rename", "pool", "old")
    cli("source", "retire", "old")
    Path(path).mkdir(exist_ok=True)
    Path(path, "history").write_text(ads(days_of(4), schedd="new.example.edu"))
    configure(CONFIG.replace("spool", path))
    corehours.ingest()
    assert names() == {"cluster": 49, "old": 48, "pool": 12}


def test_per_job_files_that_are_moved_and_renamed_at_once_count_once():
    for name in ("before", "after"):
        Path(name).mkdir()
        Path(name, "history.9.0").write_text(ads([job(9)], schedd="ce").rpartition("***")[0])
        configure(f'{CONFIG}[sources.{name}]\npath = "{name}"\n')
        corehours.ingest()
    assert names() == {"after": 1, "cluster": 49, "pool": 48}


def test_a_follower_does_not_undo_a_rename():
    rounds = follow(load(), [], None, 0, threading.Event())
    next(rounds)
    cli("source", "rename", "pool", "ap01")
    append("spool/history", HTCONDOR.text(days_of(4)))
    assert (next(rounds).sources["ap01"].new_jobs, set(names())) == (12, {"ap01", "cluster"})
