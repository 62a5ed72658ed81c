"""`lake prune` and `lake forget`, neither of which a later ingest undoes."""

import os
import pty
import subprocess
from datetime import timedelta
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import corehours
from corehours.lake import ad_store
from corehours.lake.layout import Lake
from tests.helpers import (
    DAY,
    GRIDENGINE,
    HTCONDOR,
    MONDAY,
    PROGRAM,
    ads,
    append,
    cli,
    cli_json,
    count,
    days_of,
    export,
    job,
    select,
    statuses,
)
from tests.lake.sites import TUESDAY, configure, hours, on_day, view

pytestmark = pytest.mark.slow

WEDNESDAY = MONDAY + timedelta(2)


def kept_ads():
    return b"".join(
        text
        for _, text in ad_store.batches(Lake("lake"), {MONDAY + timedelta(n) for n in range(9)})
    )


@pytest.mark.usefixtures("site")
def test_prune_takes_the_records_and_keeps_the_verdicts():
    verdicts, events = view("verdicts"), view("events")
    assert "Removed 48 records" in cli("lake", "prune", "--before", WEDNESDAY, "--yes").err
    for _ in range(2):
        assert (hours(), view("findings"), kept_ads().count(b"GlobalJobId")) == (48, [], 24)
        corehours.ingest(again=True)
    ran = cli("reconcile", "--day", TUESDAY)
    assert (ran.status, "pruned before 2026-03-04" in ran.err) == (2, True)
    assert (view("verdicts"), view("events"), cli("lake", "verify").status) == (verdicts, events, 0)
    assert (statuses(0, 2, source="pool"), cli_json("status")[1]["gaps"]) == (["ok"], [])


@pytest.mark.usefixtures("site")
def test_prune_can_be_of_one_source_and_never_of_the_future():
    assert "in the future" in cli("lake", "prune", "--before", "2030-01-01", "--yes").err
    assert cli("lake", "prune", "--before", WEDNESDAY, "--source", "cluster", "--yes").status == 0
    cli("source", "rename", "cluster", "cell")
    corehours.ingest(again=True)
    assert (
        hours("--source", "cell"),
        hours("--source", "pool"),
        kept_ads().count(b"GlobalJobId"),
    ) == (24, 48, 48)


@pytest.mark.usefixtures("site")
@pytest.mark.parametrize(("typed", "left"), [(None, 96), ("n", 96), ("y", 48)])
def test_without_yes_it_shows_what_would_go_and_asks(typed, left):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{typed}\n".encode())
    command = [PROGRAM, "lake", "prune", "--before", str(WEDNESDAY)]
    ran = subprocess.run(
        command, stdin=terminal if typed else subprocess.DEVNULL, capture_output=True, text=True
    )
    assert (ran.returncode, "24" in ran.stdout, hours()) == (0 if typed == "y" else 2, True, left)


def every_byte():
    stored = []
    for file in filter(Path.is_file, Path("lake").rglob("*")):
        stored.append(
            str(pq.ParquetFile(file).read().to_pylist()).encode()
            if file.suffix == ".parquet"
            else file.read_bytes()
        )
    return b"".join(stored) + kept_ads()


@pytest.mark.parametrize("users", ['"osg01", "j.doe"', '"osg01", "j.*"'])
def test_forget_leaves_no_name_or_argument_and_every_hour_and_verdict(users):
    theirs = [
        job(n, end=DAY + 5000 * n, owner="j.doe", command="/home/j.doe/run") for n in range(1, 9)
    ]
    others = [
        job(20, end=DAY + 70, command="/home/j.doe/tool"),
        job(21, end=DAY + 80, owner="j.doer"),
    ]
    jobs = sorted([*days_of(0, 1, 2), *theirs, *others], key=lambda each: each.end)

    def more(each):
        return 'Arguments = "--key SEKRET"\nIwd = "/home/j.doe"\n' if each in theirs else ""

    configure(
        f'[sources.pool]\npath = "history"\nattributes = ["Iwd"]\nusers = [{users}, "j.doer"]\n'
    )
    torn = 'Owner = "j.doe"\nArguments = "SEKRET"\n*** \n'
    Path("history").write_text("".join(ads([each], more(each)) for each in jobs) + torn)
    export(HTCONDOR.documents(each for each in jobs if each not in theirs[:4]))
    with on_day(6):
        [before] = corehours.reconcile(day=TUESDAY).days
        cli("accept", TUESDAY, "--reason", "asked j.doe")
        total = hours()
        assert "Did you mean 'j.doe'" in cli("lake", "forget", "--owner", "j.do", "--yes").err
        assert (cli("lake", "forget", "--owner", "j.doe").status, b"SEKRET" in every_byte()) == (
            2,
            True,
        )
        assert "forgotten-1" in cli("lake", "forget", "--owner", "j.doe", "--yes").err
        for _ in range(2):
            left = every_byte().replace(b"j.doer", b"")
            assert (b"j.doe" in left, b"SEKRET" in left, hours()) == (False, False, total)
            assert (count(where="owner = 'forgotten-1'"), count(where="owner = 'j.doer'")) == (8, 1)
            corehours.ingest(again=True)
            [after] = corehours.reconcile(day=TUESDAY).days
            assert (after.causes, bool(after.accepted)) == (before.causes, True)
        assert cli("lake", "verify").status == 0


@pytest.mark.usefixtures("site")
def test_a_prune_follows_its_records_to_another_source():
    corehours.ingest(GRIDENGINE.write(days_of(0, 2, host="other"), "more/accounting"))
    cli("lake", "prune", "--before", WEDNESDAY, "--source", "gridengine", "--yes")
    configure('[sources.cluster]\npath = ["accounting", "more"]\n')
    corehours.ingest(again=True)
    assert (hours("--source", "cluster"), cli("lake", "verify").status) == (48 + 12, 0)


def test_forget_spares_an_owner_whose_name_holds_the_other():
    jobs = [job(n, owner=name, command="run") for n, name in enumerate(["li", "li.wei"], 1)]
    with on_day(2):
        corehours.ingest(HTCONDOR.write(jobs))
        cli("lake", "forget", "--owner", "li", "--yes")
        corehours.ingest("history", again=True)
    assert select("command") == [("/home/forgotten-1/run",), ("/home/li.wei/run",)]
    assert kept_ads().count(b"GlobalJobId") == 1


@pytest.mark.parametrize("lack", ["gap", "reject", "schedd"])
def test_a_prune_does_not_make_an_incomplete_day_ok(lack):
    early, late = days_of(0, 1), days_of(3, 4)
    paths = ["a", "b"]
    if lack == "gap":
        late = late[6:]
        texts = ads(early), ads(late)
    elif lack == "reject":
        texts, paths = (
            (GRIDENGINE.text(days_of(0, 1, 2)) + "torn\n" + GRIDENGINE.text(late),),
            ["a"],
        )
    else:
        texts = ads(early, schedd="other"), ads(days_of(0, 1, 2, 3, 4))
    for path, text in zip(paths, texts, strict=True):
        Path(path).write_text(text)
    export((GRIDENGINE if lack == "reject" else HTCONDOR).documents(late))
    assert statuses(3, 3, paths=paths) == ["incomplete"]
    assert cli("lake", "prune", "--before", MONDAY + timedelta(3), "--yes").status == 0
    assert statuses(3, 3) == ["incomplete"]


@pytest.mark.usefixtures("site")
def test_a_pattern_that_is_newer_than_a_forgetting_is_not_guessed_at():
    cli("lake", "forget", "--owner", "osg01", "--yes")
    append("accounting", GRIDENGINE.text([job(9, end=4 * DAY - 9, owner="osg02")]))
    configure('[sources.cluster]\npath = "accounting"\nusers = ["osg*"]\n')
    assert "once more" in cli("reconcile", "--day", TUESDAY, "--source", "cluster").err
    cli("lake", "forget", "--owner", "osg01", "--yes")
    assert statuses(1, 1, source="cluster") == ["ok"]
