"""Damage is named, stays with its source and day, and is mended from what is left."""

import os
import random
import shutil
from datetime import timedelta
from functools import cache
from pathlib import Path

import duckdb
import pytest

import corehours
from tests.helpers import (
    DAY,
    GRIDENGINE,
    HTCONDOR,
    MONDAY,
    THOROUGH,
    append,
    cli,
    cli_json,
    count,
    days_of,
    job,
    statuses,
)
from tests.lake.sites import LOST, TUESDAY, VIEWS, hours, view, views

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("site")]

TUESDAYS_JOBS = Path(f"lake/jobs/source=pool/day={TUESDAY}/jobs.parquet")
KINDS = [
    "corehours-lake.json",
    "jobs/source=pool/day=2026-03-03/*",
    "jobs/source=cluster/day=NULL/*",
    "rejects/*/*/*",
    "findings/source=pool/*/*",
    *(f"{table}/source=pool/day=2026-03-03/*" for table in ("verdicts", "accepted", "resent", "events")),
    "ads/*",
    "state/*.key",
    "state/site.json",
    "state/ads.json",
    *(f"state/{kind}/*" for kind in ("sources", "manifests", "check-manifests", "files", "paths", "rotations", "weeks")),
    "spare/verdicts/*/*/*",
    "spare/state/manifests/*",
]  # fmt: skip
QUESTIONS = [
    *(("sql", f"FROM {name} ORDER BY ALL") for name in VIEWS),
    ("report", "usage"),
    ("export", "--anonymize"),
    ("status",),
    ("status", "--day", TUESDAY),
    ("source", "list"),
    ("explain", LOST[0].number, "--source", "pool"),
]


def delete(file, _):
    file.unlink()


def truncate(file, chance):
    os.truncate(file, chance.randrange(file.stat().st_size))


def flip_a_bit(file, chance):
    data = bytearray(file.read_bytes())
    data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
    file.write_bytes(data)


def ask(question):
    ran = cli(*question, "--format", "json")
    return ran, sorted(line.rstrip(",") for line in ran.out.splitlines())


@cache
def sound_answers():
    return [ask(question)[1] for question in QUESTIONS], views()


def test_the_kinds_are_all_that_there_are():
    kind = lambda file: file.parts[1:3] if file.parts[1] == "state" else file.parts[1]  # noqa: E731
    present = {kind(f) for f in Path("lake").rglob("*") if f.is_file() and "locks" not in f.parts}
    assert present == {kind(file) for pattern in KINDS for file in Path("lake").glob(pattern)}


@pytest.mark.parametrize("pattern", KINDS)
def test_every_command_is_right_or_names_the_damage_and_a_repair_restores_all(pattern):
    chance, right, whole = random.Random(pattern), *sound_answers()
    shutil.copytree("lake", "sound")
    harms = (delete, truncate, flip_a_bit)
    for harm in harms if THOROUGH else [harms[KINDS.index(pattern) % 3]]:
        shutil.rmtree("lake")
        shutil.copytree("sound", "lake")
        file = chance.choice(sorted(Path("lake").glob(pattern)))
        harm(file, chance)
        name = str(file.relative_to("lake"))
        for question, expected in zip(QUESTIONS, right, strict=True):
            ran, answer = ask(question)
            assert (ran.status, answer) == (0, expected) or (ran.status == 2 and name in ran.err), (
                harm,
                question,
                ran,
            )
        verified = cli("lake", "verify")
        is_dispensable = harm is delete and ("spare" in file.parts or "weeks" in file.parts)
        assert is_dispensable or (verified.status == 2 and name in verified.out + verified.err), (
            harm,
            verified,
        )
        if "knows formats up to" in verified.err:
            file.unlink()
        assert cli("lake", "verify", "--repair").status == 0
        assert (cli("lake", "verify").status, views()) == (0, whole)
    assert statuses(0, 2, source="pool") == ["ok", "drift", "ok"]
    shutil.rmtree("spool")
    HTCONDOR.write([], "spool/history")
    assert len(cli_json("resend", TUESDAY, "--source", "pool", "--out", "more", "--again")) == 3


@pytest.mark.parametrize("harm", [delete, truncate, flip_a_bit])
def test_damage_stays_with_its_source_and_day(harm):
    harm(TUESDAYS_JOBS, random.Random(1))
    assert hours("--source", "cluster") == 48
    assert hours(table=f"jobs WHERE day = '{MONDAY}'") == 24
    assert cli_json("report", "usage", "--day", MONDAY + timedelta(3))
    with pytest.raises(duckdb.Error, match="verify --repair"):
        corehours.connect().sql("SELECT count(*) FROM jobs").fetchall()
    ran = cli("reconcile", "--from", MONDAY, "--to", MONDAY + timedelta(2), "--format", "json")
    assert (ran.status, str(TUESDAYS_JOBS) in ran.err) == (2, True)
    assert [(day["source"], day["status"]) for day in ran.json if day["day"] != "2026-03-02"] == [
        ("cluster", "ok"), ("cluster", "ok"), ("pool", "ok"),
    ]  # fmt: skip
    assert [v["status"] for v in view("verdicts", "--source", "pool")] == ["ok", "drift", "ok"]
    assert 'corehours_damaged_files{source="pool"} 1' in cli("status", "--prometheus").out


@pytest.mark.parametrize("position", [100, -40])
def test_a_bit_that_flips_and_leaves_no_newer_time_is_seen_by_a_check_and_by_verify(position):
    status, data = TUESDAYS_JOBS.stat(), bytearray(TUESDAYS_JOBS.read_bytes())
    data[position] ^= 4
    TUESDAYS_JOBS.write_bytes(data)
    os.utime(TUESDAYS_JOBS, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert str(TUESDAYS_JOBS) in cli("reconcile", "--day", TUESDAY).err
    assert cli("lake", "verify").status == 2


def test_new_records_land_beside_damage_and_do_not_hide_it():
    file = Path("lake/jobs/source=cluster/day=2026-03-05/jobs.parquet")
    os.truncate(file, 10)
    append("accounting", GRIDENGINE.text(job(n, end=4 * DAY - 60 + n) for n in range(20)))
    [warning] = corehours.ingest().warnings
    assert f"{file} lacks 12 records" in warning
    assert (
        count(where="source = 'cluster' AND day = '2026-03-05'"),
        cli("report", "usage").status,
    ) == (20, 2)
    assert [path.stat().st_size for path in Path("lake/damaged").rglob("jobs.*")] == [10]
    assert corehours.ingest(again=True).warnings == []
    assert hours("--source", "cluster") == 48 + 20


def test_what_the_history_has_forgotten_comes_back_from_the_kept_ads():
    before = view("jobs")
    TUESDAYS_JOBS.unlink()
    shutil.rmtree("spool")
    assert (cli("lake", "verify", "--repair").status, view("jobs")) == (0, before)


def test_what_nothing_holds_becomes_a_gap_until_a_backup_is_found():
    before, file = view("jobs"), Path(f"lake/jobs/source=cluster/day={TUESDAY}/jobs.parquet")
    assert cli("lake", "backup", "safe").status == 0
    file.unlink()
    GRIDENGINE.write(days_of(2, 3))
    ran = cli("lake", "verify", "--repair")
    assert (ran.status, "lost: jobs/source=cluster" in ran.out, "12 records" in ran.out) == (
        2,
        True,
        True,
    )
    assert (cli("lake", "verify").status, hours("--source", "cluster")) == (0, 36)
    assert statuses(1, 1, source="cluster") == ["incomplete"]
    assert cli("lake", "verify", "--repair", "--from", "safe").status == 0
    assert (view("jobs"), statuses(1, 1, source="cluster")) == (before, ["ok"])


@pytest.mark.parametrize(
    "folder", ["state", "state/manifests", "state/sources", "verdicts", "jobs"]
)
@pytest.mark.parametrize("with_spares", [False, True])
def test_whole_folders_can_go(folder, with_spares):
    jobs = view("jobs")
    assert cli("lake", "backup", "safe").status == 0
    for top in ("lake", "lake/spare")[: 1 + with_spares]:
        shutil.rmtree(f"{top}/{folder}", ignore_errors=True)
    ran = cli(
        "sql", "SELECT (SELECT count(*) FROM jobs), count(*) FROM verdicts", "--format", "csv"
    )
    assert ran.out.endswith(f"{len(jobs)},6\n") or "--repair" in ran.err
    assert cli("lake", "verify").status == 2
    assert cli("lake", "verify", "--repair", "--from", "safe").status == 0
    assert (cli("lake", "verify").status, view("jobs")) == (0, jobs)
    assert cli("reconcile", "--source", "pool", "--day", TUESDAY).status == 0  # As it is accepted.


@pytest.mark.parametrize(
    "older",
    [["jobs"], ["jobs", "state/manifests", "spare/state/manifests"], ["state", "spare/state"]],
    ids=["rows", "rows and manifest", "state"],
)
def test_a_plain_copy_made_during_an_ingest_loses_no_job(older):
    shutil.copytree("lake", "earlier")
    append("spool/history", HTCONDOR.text([job(5, end=4 * DAY - 60), *days_of(4)]))
    corehours.ingest()
    jobs = view("jobs")
    for folder in older:
        shutil.rmtree(f"lake/{folder}")
        shutil.copytree(f"earlier/{folder}", f"lake/{folder}")
    corehours.ingest()
    if older == ["jobs"]:
        assert "older than the lake's manifest" in cli("lake", "verify").out
        assert cli("report", "usage").status == 2
        assert cli("lake", "verify", "--repair").status == 0
    assert view("jobs") == jobs


def test_a_lake_that_was_copied_without_its_times_is_whole():
    shutil.copytree("lake", "copy", copy_function=shutil.copy)
    assert (views("--lake", "copy"), cli("lake", "verify", "--lake", "copy").status) == (views(), 0)


def test_a_repair_takes_a_backup_from_before_a_rename_and_none_of_another_lake():
    cli("lake", "backup", "safe")
    corehours.ingest(lake="other")
    cli("source", "rename", "cluster", "cell")
    Path(f"lake/jobs/source=cell/day={TUESDAY}/jobs.parquet").unlink()
    GRIDENGINE.write([])
    assert "is another lake" in cli("lake", "verify", "--repair", "--from", "other").err
    assert (cli("lake", "verify", "--repair", "--from", "safe").status, hours()) == (0, 96)


def test_a_lost_description_is_named_and_never_taken_for_an_empty_one():
    for top in ("lake", "lake/spare"):
        Path(top, "state/site.json").unlink()
    for command in (["ingest"], ["lake", "verify"], ["lake", "verify", "--repair"]):
        ran = cli(*command)
        assert (ran.status, "site.json" in ran.out + ran.err) == (2, True)
    assert cli("ingest").status == 0


@pytest.mark.parametrize(
    "copy",
    ["pool/day=2026-03-09/jobs.parquet", "pool/day=2026-03-03/old.parquet", "pool.bak/day=2026-03-03/jobs.parquet", "pool/day=2026-03-02/jobs.parquet"],
)  # fmt: skip
def test_a_file_that_was_copied_in_by_hand_is_never_counted(copy):
    saved = Path(
        f"lake/jobs/source=pool/day={MONDAY if '03-02' in copy else TUESDAY}/jobs.parquet"
    ).read_bytes()
    cli("lake", "prune", "--before", TUESDAY, "--yes")
    total = hours()
    (file := Path(f"lake/jobs/source={copy}")).parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(saved)
    assert cli("sql", "SELECT count(*) FROM jobs").status == 2 or hours() == total
    assert (cli("lake", "verify").status, cli("lake", "verify", "--repair").status) == (2, 0)
    assert (cli("lake", "verify").status, hours(), count()) == (0, total, 73)
