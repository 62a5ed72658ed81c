"""Several dumps of one cluster: their zones, and what they have in common."""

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
