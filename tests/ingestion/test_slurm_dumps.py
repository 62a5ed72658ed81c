"""Several dumps of one cluster: their zones, and what they have in common."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

import corehours
from corehours.coverage.known import Coverage
from corehours.lake.coverage_store import read_ledgers
from corehours.lake.layout import Lake
from tests.helpers import DAY, HOUR, MIDNIGHT, SLURM, cli, contents, count, days_of, job, select
from tests.schedulers.test_slurm import dump

CHICAGO = "America/Chicago"
JOBS = days_of(0, 1, every=HOUR + 7)


def in_zone(name, zone, jobs=JOBS):
    """Writes a dump whose times are those on that zone's clocks."""

    def clock(cell):
        is_time = cell.isdecimal() and len(cell) == 10
        return f"{datetime.fromtimestamp(int(cell), ZoneInfo(zone)):%FT%T}" if is_time else cell

    lines = (SLURM.header + SLURM.text(jobs)).splitlines()
    Path(name).write_text("".join("|".join(map(clock, line.split("|"))) + "\n" for line in lines))
    return name


def truth(jobs=JOBS):
    corehours.ingest(SLURM.write(jobs, "epoch.psv"), lake="truth")
    return contents("truth")


def test_local_times_need_a_zone_and_this_machines_is_suggested(monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Zurich")
    ran = cli("ingest", in_zone("a.psv", CHICAGO))
    assert (ran.status, "--tz Europe/Zurich" in ran.err, count()) == (2, True, 0)
    assert "Did you mean America/Chicago?" in cli("ingest", "a.psv", "--tz", "Chicago").err
    assert cli("ingest", "a.psv", "--tz", "america/chicago").status == 0
    assert contents() == truth()


def test_a_file_that_needs_a_zone_is_not_just_skipped_in_a_folder():
    SLURM.write(JOBS[:5], "dumps/a.psv")
    in_zone("dumps/b.psv", CHICAGO)
    assert cli("ingest", "dumps").status == 2


def test_a_file_keeps_its_zone_when_the_config_changes_or_is_left_out():
    config, source = Path("corehours.toml"), '[sources.slurm]\npath = "dumps"\ntimezone = "{}"\n'
    Path("dumps").mkdir()
    in_zone("dumps/a.psv", CHICAGO, JOBS[:30])
    config.write_text(source.format(CHICAGO))
    corehours.ingest()
    in_zone("dumps/b.psv", "UTC", JOBS[20:])
    config.write_text(source.format("UTC"))
    assert ["stays so" in warning for warning in corehours.ingest().warnings] == [True]
    config.unlink()
    assert corehours.ingest(again=True).warnings == []
    assert contents() == truth()


def test_a_wrong_zone_is_put_right_without_doubling():
    corehours.ingest(in_zone("a.psv", CHICAGO), tz="Asia/Tokyo")
    ran = cli("ingest", "a.psv", "--tz", CHICAGO)
    assert (ran.status, f"--tz {CHICAGO} --again" in ran.err) == (2, True)
    corehours.ingest("a.psv", tz=CHICAGO, again=True)
    assert contents() == truth()
    covered = [Coverage.of(read_ledgers(Lake(lake), "slurm")) for lake in ("lake", "truth")]
    assert covered[0] == covered[1]


@pytest.mark.parametrize("together", [False, True])
def test_a_dump_that_has_anothers_jobs_hours_apart_is_refused(together):
    right, wrong = SLURM.write(JOBS, "right.psv"), in_zone("wrong.psv", "UTC", JOBS[30:])
    if not together:
        corehours.ingest(right)
    for _ in range(2):
        ran = cli("ingest", wrong, right, "--tz", CHICAGO)
        assert (ran.status, "wrong.psv has the same jobs" in ran.err, "6 hours" in ran.err) == (
            2,
            True,
            True,
        )
        assert contents() == truth()
    corehours.ingest(wrong, tz="UTC")
    assert contents() == truth()


def test_a_job_wholly_in_the_repeated_hour_is_one_row_with_its_true_time():
    second_pass = 1793516400 - MIDNIGHT
    jobs = [job(1, second_pass - 2 * HOUR), job(2, second_pass + 1500, wall=600)]
    corehours.ingest(in_zone("local.psv", CHICAGO, jobs), tz=CHICAGO)
    corehours.ingest(SLURM.write(jobs))
    assert contents() == truth(jobs)


def test_a_task_that_one_dump_knows_only_by_its_own_number_is_one_row():
    Path("raw.psv").write_text(
        dump({"JobID": None, "JobIDRaw": "34"}, {"JobID": None, "JobIDRaw": "35"})
    )
    Path("both.psv").write_text(dump({"JobID": "32_1", "JobIDRaw": "34"}))
    for lake, files in (("one", ["raw.psv", "both.psv"]), ("other", ["both.psv", "raw.psv"])):
        assert sum(corehours.ingest(file, lake=lake).new_jobs for file in files) == 2
        assert select("job_id", lake) == [("32_1",), ("35",)]


@pytest.mark.usefixtures("small_chunks")
def test_dumps_with_different_columns_in_one_file_shift_nothing():
    swapped = SLURM.header.replace("User|Group", "Group|User")
    Path("joined.psv").write_text(
        SLURM.header + SLURM.text(JOBS) + swapped + SLURM.text(days_of(2, 3, 4, 5))
    )
    ran = cli("ingest", "joined.psv")
    assert (ran.status, "different columns" in ran.err) == (2, True)
    assert count(where=f"epoch(end_time) > {MIDNIGHT + 2 * DAY + 600}") == 0


def test_a_job_with_very_many_steps_is_read(monkeypatch):
    monkeypatch.setattr("corehours.ingestion.files.chunks.CHUNK_BYTES", 200_000)
    monkeypatch.setattr("corehours.ingestion.files.chunks.LARGEST_RECORD", 1_000_000)
    steps = ({"JobID": f"7.{number}"} for number in range(35_000))
    Path("steps.psv").write_text(dump({}, *steps, {"JobID": "8"}))
    result = corehours.ingest("steps.psv")
    assert (result.new_jobs, result.rejects) == (2, 0)


def test_a_week_of_a_dump_and_its_index():
    jobs = days_of(*range(21))
    weeks = corehours.index(in_zone("a.psv", CHICAGO, jobs), tz=CHICAGO).rows
    assert [week["jobs"] for week in weeks] == [84] * 3
    corehours.ingest("a.psv", week="2026W11", tz=CHICAGO)
    assert count(where="day BETWEEN '2026-03-09' AND '2026-03-15' AND cpu_seconds > 0") == 84
    assert count() < 90


def test_a_dump_of_no_jobs_is_no_error():
    assert corehours.ingest(SLURM.write([])).new_jobs == 0


def test_a_refusal_takes_nothing_that_other_dumps_gave():
    corehours.ingest(in_zone("early.psv", "UTC", JOBS[:20]), tz="UTC")
    corehours.ingest(in_zone("late.psv", CHICAGO, JOBS[40:]), tz="UTC")
    assert cli("ingest", in_zone("all.psv", "UTC"), "--tz", "UTC").status == 2
    assert count() == 20 + len(JOBS[40:])
    ran = cli("ingest", SLURM.write(JOBS))
    assert (ran.status, "late.psv has the same jobs" in ran.err) == (2, True)
    assert contents() == truth()


def test_dumps_in_a_wrong_zone_can_be_put_right_one_by_one():
    files = [in_zone(f"{n}.psv", CHICAGO, JOBS[n : n + 20]) for n in (0, 15, 30)]
    corehours.ingest(files, tz="UTC")
    for file in files:
        corehours.ingest(file, tz=CHICAGO, again=True)
    assert contents() == truth()
    assert Coverage.of(read_ledgers(Lake("lake"), "slurm")).gaps == []


@pytest.mark.parametrize("runs", [2, 30])
def test_a_job_that_recurs_on_the_hour_is_not_taken_for_a_wrong_zone(runs):
    hourly = [
        replace(job(7, n * HOUR, wall=30), submit=MIDNIGHT + (n - 1) * HOUR) for n in range(runs)
    ]
    for number, each in enumerate(hourly):
        corehours.ingest(in_zone(f"{number}.psv", CHICAGO, [each]), tz=CHICAGO)
    assert count() == runs


@pytest.mark.parametrize("how", ["config", "rename", "option"])
def test_overlapping_dumps_count_once_though_their_source_gets_a_name(how):
    corehours.ingest(SLURM.write(JOBS[:30], "first.psv"))
    later = SLURM.write(JOBS[20:], "dumps/later.psv")
    if how == "config":
        Path("corehours.toml").write_text('[sources.campus]\npath = "dumps"\n')
    if how == "rename":
        assert cli("source", "rename", "slurm", "campus").status == 0
    corehours.ingest(later, source="campus" if how == "option" else None)
    assert count() == len(JOBS)
    assert cli("status").status == 0


def test_another_clusters_dump_needs_a_source_of_its_own():
    corehours.ingest(SLURM.write(JOBS[:9]))
    Path("gpu.psv").write_text(SLURM.header + SLURM.text(JOBS[9:]).replace("|campus|", "|gpu|"))
    assert "cluster gpu" in cli("ingest", "gpu.psv").err
    assert corehours.ingest("gpu.psv", source="gpu").new_jobs == len(JOBS[9:])


@pytest.mark.usefixtures("small_chunks")
def test_truncation_shows_across_a_large_dump_and_leaves_no_cut_row(monkeypatch):
    monkeypatch.setattr("corehours.ingestion.files.content._HEAD_BYTES", 5000)
    jobs = days_of(0, 1, 2, every=1201, wall=2 * HOUR + 1)
    first, last = MIDNIGHT + 3 * HOUR, MIDNIGHT + 2 * DAY - 1
    inside = [each for each in jobs if each.end > first and each.start < last]
    cut = [replace(j, start=max(j.start, first), end=min(j.end, last)) for j in inside]
    ran = cli("ingest", SLURM.write([replace(j, wall=j.end - j.start) for j in cut], "cut.psv"))
    assert (ran.status, "--truncate" in ran.err) == (2, True)
    corehours.ingest(SLURM.write(jobs))
    assert contents() == truth(jobs)


def test_status_does_not_call_covered_the_time_in_which_only_long_jobs_ended():
    corehours.ingest(SLURM.write([*JOBS, job(7, 5 * DAY, wall=4 * DAY)]))
    assert corehours.status().rows[0]["covered_until"].timestamp() <= MIDNIGHT + 2 * DAY + 4 * HOUR
    assert "only some of the jobs that ended up to 2026-03-07" in cli("status").out


def test_a_requeued_task_shows_that_earlier_runs_are_missing():
    later = {"JobID": "7_2", "Submit": "1772449300", "Start": "1772449300", "End": "1772452900"}
    Path("tasks.psv").write_text(dump({"JobID": "7_1"}, later, {"JobID": "8"}))
    assert ["without -D" in each for each in corehours.ingest("tasks.psv").warnings] == [True]


def test_a_dump_that_has_only_some_of_a_jobs_steps_takes_no_cpu_time_away():
    for name, cpu in (("all.psv", "10:00.000"), ("some.psv", "01:00.000")):
        Path(name).write_text(dump({"TotalCPU": cpu}))
        corehours.ingest(name)
    assert select("cpu_seconds") == [(600,)]


def test_a_dump_of_only_the_readers_own_jobs_says_so(monkeypatch):
    monkeypatch.setattr("corehours.schedulers.slurm.signs._reader", lambda: b"osg01")
    assert "only your own jobs" in cli("report", "usage", SLURM.write(JOBS)).err
    assert corehours.ingest(SLURM.write([*JOBS, job(7, owner="alice")], "all.psv")).warnings == []
