"""Files that grow, rotate and vanish between runs."""

import gzip
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import corehours
from corehours.ingestion.files.path_ingest import PathIngest
from tests.helpers import (
    GRIDENGINE,
    HTCONDOR,
    MONDAY,
    append,
    both_schedulers,
    cli_json,
    contents,
    count,
    export,
    job,
    select,
)


def hourly(first, last):
    return [job(n, end=n * 3600) for n in range(first, last)]


def gaps():
    [status] = cli_json("status")
    return [(gap["start"][11:16], gap["end"][11:16]) for gap in status["gaps"]]


def rename(path):
    return path.rename(f"{path}.1")


def copy_and_truncate(path):
    shutil.copy(path, f"{path}.1")
    os.truncate(path, 0)


def rename_and_compress(path):
    Path(f"{path}.1.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


@both_schedulers
@pytest.mark.parametrize("rotate", [rename, copy_and_truncate, rename_and_compress])
@pytest.mark.parametrize("watched", ["logs", "logs/{}"])
def test_a_file_that_grew_and_rotated_is_read_on_from_where_it_was(scheduler, rotate, watched):
    path, watched = (
        scheduler.write(hourly(1, 4), f"logs/{scheduler.file}"),
        watched.format(scheduler.file),
    )
    corehours.ingest(watched)
    append(path, scheduler.text(hourly(4, 6)))
    rotate(path)
    scheduler.write(hourly(6, 7), path)
    [report] = cli_json("ingest", watched)
    assert report["bytes_read"] == len(scheduler.header + scheduler.text(hourly(4, 7)))
    assert (count(), gaps()) == (6, [])


@both_schedulers
def test_a_copy_elsewhere_is_not_read_again(scheduler):
    corehours.ingest(scheduler.write(hourly(1, 4)))
    [report] = cli_json("ingest", scheduler.write(hourly(1, 5), "mirror/copy"))
    assert (report["records"], count()) == (1, 4)


@both_schedulers
def test_a_replaced_file_with_the_same_first_record_is_read_anew(scheduler):
    corehours.ingest(scheduler.write(hourly(1, 5)))
    corehours.ingest(scheduler.write(hourly(1, 2) + hourly(3, 8)))
    assert count() == 7


def test_a_raw_ad_waits_for_its_banner():
    text = HTCONDOR.text(hourly(1, 3))
    banner = text.rindex("***")
    for length, landed in [
        (10, 0),
        (text.index("***"), 0),
        (banner - 50, 1),
        (banner + 9, 1),
        (len(text), 2),
    ]:
        Path("history").write_text(text[:length])
        corehours.ingest("history")
        assert (count(), count(table="rejects")) == (landed, 0)


def test_an_unfinished_line_lands_if_it_parses_and_is_replaced_when_whole():
    text = GRIDENGINE.text(hourly(1, 3))
    for cut, memory in [(200, [1024]), (17, [1024, None]), (0, [1024, 1024])]:
        Path("accounting").write_text(text[: len(text) - cut])
        corehours.ingest("accounting")
        assert [mb for _, mb in select("job_id, used_memory_mb")] == memory
        assert count(table="rejects") == 0


def test_equal_lines_count_even_when_they_arrive_in_different_runs():
    failed_start = replace(job(1), fate="never started", start=0, wall=0)
    corehours.ingest(path := GRIDENGINE.write([failed_start]))
    append(path, GRIDENGINE.text([failed_start]))
    corehours.ingest(path)
    corehours.ingest(GRIDENGINE.write([job(2), failed_start], "other"))
    assert count(where="job_id = '1'") == 2


def test_the_same_id_with_another_qdate_is_another_job_and_is_flagged():
    first = HTCONDOR.record(job(1))
    Path("history").write_text(first + first.replace("QDate = 17", "QDate = 16") + first)
    export(HTCONDOR.documents([job(1)] * 1))
    [day] = corehours.reconcile("history", day=MONDAY).days
    assert day.local.jobs == 2
    assert any("share a GlobalJobId" in check.message for check in day.failed_checks)


@both_schedulers
def test_history_that_rotated_away_is_a_gap_until_it_turns_up(scheduler):
    path = scheduler.write(hourly(1, 4), f"logs/{scheduler.file}")
    corehours.ingest("logs")
    path.write_text(scheduler.header)
    assert corehours.ingest("logs").warnings == []
    scheduler.write(hourly(9, 12), path)
    [warning] = corehours.ingest("logs").warnings
    assert "2026-03-02 03:00:00 to 2026-03-02 09:00:00" in warning
    assert gaps() == [("03:00", "09:00")]

    export(scheduler.documents(hourly(1, 12)))
    [day] = corehours.reconcile(day=MONDAY).days
    assert (day.status, day.causes["outside_history"].jobs) == ("incomplete", 5)

    corehours.ingest(scheduler.write([*hourly(1, 9), job(99, end=9 * 3600 - 5)], "backup/old"))
    assert gaps() == []


def test_per_job_files_are_read_once_while_the_probe_deletes_them():
    from corehours.demo.htcondor import ad

    Path("jobs").mkdir()
    for number in (1, 2, 3):
        Path(f"jobs/history.{number}.0").write_text(ad(job(number)))
        Path(f"jobs/history.{number - 2}.0").unlink(missing_ok=True)
        Path("jobs/.history.9.0.tmp").write_text("Clu")
        assert cli_json("ingest", "jobs")[0]["records"] == 1
    assert select("job_id, parse_filename(file), file_offset") == [
        (f"{n}.0", f"history.{n}.0", 0) for n in "123"
    ]


@both_schedulers
def test_status_counts_the_unread_bytes(scheduler):
    corehours.ingest(path := scheduler.write(hourly(1, 4)))
    append(path, more := scheduler.text(hourly(4, 6)))
    [status] = cli_json("status")
    assert (status["jobs"], status["unread_bytes"]) == (3, len(more))
    assert (status["first_record"], status["newest_record"]) == (
        "2026-03-02T01:00:00Z",
        "2026-03-02T03:00:00Z",
    )


@both_schedulers
@pytest.mark.parametrize("rotate", [rename, copy_and_truncate, rename_and_compress])
@pytest.mark.parametrize("watched", ["logs", "logs/{}"])
@pytest.mark.parametrize("is_first_run", [True, False])
def test_a_rotation_between_listing_and_reading_loses_nothing(
    scheduler, rotate, watched, is_first_run, monkeypatch
):
    path, watched = (
        scheduler.write(hourly(1, 4), f"logs/{scheduler.file}"),
        watched.format(scheduler.file),
    )
    if not is_first_run:
        corehours.ingest(watched)
    append(path, scheduler.text(hourly(4, 6)))
    work = PathIngest.work

    def rotate_first(ingest):
        rotate(path)
        scheduler.write(hourly(6, 9), path)
        return work(ingest)

    monkeypatch.setattr(PathIngest, "work", rotate_first)
    assert (corehours.ingest(watched).warnings, count(), gaps()) == ([], 8, [])


@both_schedulers
@pytest.mark.parametrize("first_run", [{}, {"week": "2026W10"}])
def test_a_named_file_is_followed_into_later_rotations_and_never_earlier_ones(scheduler, first_run):
    older = scheduler.write(hourly(1, 3), f"{scheduler.file}.0")
    corehours.ingest(path := scheduler.write(hourly(3, 5)), **first_run)
    assert (corehours.ingest(path, **first_run).new_jobs, count()) == (0, 2)
    append(path, scheduler.text(hourly(5, 6)))
    rename_and_compress(older)
    path.rename(older)
    scheduler.write(hourly(6, 7))
    corehours.ingest(path)
    assert select("job_id::DOUBLE") == [(3,), (4,), (5,), (6,)]


@pytest.mark.parametrize("runs", [[[0, 1]], [[0], [1]], [[1], [0]]])
@pytest.mark.parametrize("later", [20, 60, 9 * 86400])
def test_a_job_written_twice_is_one_row_whichever_days_its_copies_name(runs, later):
    first = job(1, end=86400 - 30, fate="removed")
    copies = [first, replace(first, end=first.end + later)]
    new = [
        corehours.ingest(HTCONDOR.write([copies[n] for n in run], f"file-{run[0]}")).new_jobs
        for run in runs
    ]
    assert (select("epoch(end_time)"), sum(new)) == ([(copies[1].end,)], 1)


def test_a_check_beside_an_unfinished_ingest_sees_a_job_written_twice_once(monkeypatch):
    first = job(1, end=86400 - 30, fate="removed")
    monkeypatch.setattr("corehours.ingestion.landing.repeats.drop_other_copies", lambda *_: 0)
    corehours.ingest(HTCONDOR.write([first, replace(first, end=first.end + 60)]))
    export(HTCONDOR.documents([first]))
    [day] = corehours.reconcile(day="2026-03-03").days
    assert (count(), list(day.causes)) == (2, ["other_day"])


@pytest.mark.parametrize(
    "after", ["Rank = 0", "QDate = 17724", "JobRunCount", "CompletionDate = 17724"]
)
def test_a_per_job_file_read_while_half_copied_is_replaced(after):
    from corehours.demo.htcondor import ad

    text = ad(job(1, end=60))
    Path("jobs").mkdir()
    Path("jobs/history.2.0").write_text(ad(job(2)))
    for length in (text.index(after) + len(after), len(text)):
        Path("jobs/history.1.0").write_text(text[:length])
        corehours.ingest("jobs")
    corehours.ingest("jobs", lake="other")
    assert contents() == contents("other")
