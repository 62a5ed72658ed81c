"""Sites and inputs whose records come at no steady pace, or that look more complete than they are."""

import os
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine

import corehours
from corehours.demo import gracc, htcondor
from tests.helpers import (
    DAY,
    GRIDENGINE,
    HOUR,
    HTCONDOR,
    MIDNIGHT,
    MONDAY,
    ads,
    append,
    both_schedulers,
    count,
    days_of,
    export,
    job,
    statuses,
)

pytestmark = pytest.mark.slow

OK, INCOMPLETE = "ok", "incomplete"


def busy(*days):
    return days_of(*days, every=1200)


def long_form(jobs):
    return "".join(htcondor.ad(each) + "\n" for each in jobs)


def ingest_at(seconds, path):
    with time_machine.travel(MIDNIGHT + seconds):
        corehours.ingest(path)


@pytest.mark.parametrize(
    ("read", "sent", "expected"),
    [
        (range(4, 7), range(7), [INCOMPLETE] * 3 + [OK] * 2),
        (range(4, 7), range(4, 7), [OK] * 5),
        (range(3), range(7), [OK] * 2 + [INCOMPLETE] * 3),
        (range(3), range(3), [OK] * 2 + [INCOMPLETE] * 3),
    ],
    ids=["keeps less", "is new", "is no longer read", "and its probe is down"],
)
def test_a_second_schedd_that(read, sent, expected):
    Path("a").write_text(ads(jobs := busy(*range(7)), schedd="a"))
    Path("b").write_text(ads(busy(*read), schedd="b"))
    ingest_at(read.stop * DAY + HOUR, "b")
    corehours.ingest("a")
    export(
        gracc.from_htcondor(each, f"condor-ap:{name}", name)
        for name, reported in (("a", jobs), ("b", busy(*sent)))
        for each in reported
    )
    assert statuses(1, 5) == expected


def test_a_schedd_that_has_not_been_read_for_a_month_is_taken_to_be_retired():
    Path("a").write_text(ads(jobs := days_of(*range(35)), schedd="a"))
    Path("b").write_text(ads(days_of(0, 1), schedd="b"))
    ingest_at(2 * DAY - 60, "b")
    export(gracc.from_htcondor(each, "condor-ap:a", "a") for each in jobs)
    assert statuses(31, 32, paths="a") == [INCOMPLETE, OK]


def test_a_quiet_weekend_with_a_rotation_in_it_is_whole():
    lone = [job(n, end=5 * DAY + hours * HOUR) for n, hours in enumerate((9, 20, 27, 28, 40), 1)]
    GRIDENGINE.write(busy(3, 4) + lone[:3], "logs/accounting.1")
    GRIDENGINE.write(lone[3:] + busy(7, 8), "logs/accounting")
    export(GRIDENGINE.documents(busy(3, 4, 7, 8) + lone))
    assert statuses(4, 7, paths="logs") == [OK] * 4


def test_a_last_record_dated_ahead_is_not_borne_out_by_a_file_from_before_its_date():
    odd = job(7, end=9 * DAY)
    corehours.ingest(GRIDENGINE.write([*busy(0, 1), odd], "logs/accounting.2"))
    corehours.ingest(GRIDENGINE.write(busy(5, 6), "logs/accounting"))
    export(GRIDENGINE.documents([*busy(0, 1, 5, 6), odd]))
    assert statuses(2, 4) == [INCOMPLETE] * 3


def test_a_job_removed_while_a_mirror_had_stopped_is_no_drift_on_an_earlier_day():
    held = replace(job(7), fate="removed", end=MIDNIGHT + 3 * DAY)
    for day in range(5):
        append("history", HTCONDOR.text(busy(day) if day < 2 else []))
        ingest_at((day + 1) * DAY, "history")
    export(HTCONDOR.documents([*busy(0, 1), held]))
    assert statuses(0, 0) == [INCOMPLETE]


def test_a_job_removed_after_it_completed_does_not_vouch_for_an_extracts_removed_jobs():
    jobs, removed = busy(0, 1), job(7, end=DAY + 13 * HOUR + 5, fate="removed")
    entered = f"EnteredCurrentStatus = {jobs[3].end}"
    spooled = long_form([jobs[3]]).replace("\nJobStatus = 4", "\nJobStatus = 3")
    spooled = spooled.replace(entered, f"EnteredCurrentStatus = {jobs[3].end + 60}")
    Path("extract").write_text(long_form(jobs[:3]) + spooled + long_form(jobs[4:]))
    export(HTCONDOR.documents([*jobs, removed]))
    assert statuses(1, 1, paths="extract") == [OK]


def test_a_task_line_does_not_take_the_document_of_its_unread_job():
    master = job(7, end=DAY + 10 * HOUR + 5, wall=30 * HOUR, cores=16)
    task = replace(master, fate="task", task=1, end=MIDNIGHT + 15 * HOUR, wall=11 * HOUR)
    GRIDENGINE.write(sorted([*busy(0, 1), master, task], key=lambda each: each.end))
    export(GRIDENGINE.documents([*busy(0, 1), master]))
    corehours.ingest("accounting", day=MONDAY)
    assert statuses(0, 1) == [OK, INCOMPLETE]


@both_schedulers
def test_a_site_that_works_office_hours_and_rotates_at_night_has_no_gaps(scheduler):
    jobs = [each for each in busy(*range(8)) if 9 * HOUR < each.end % DAY < 17 * HOUR]
    for day in range(8):
        todays = [each for each in jobs if (each.end - MIDNIGHT) // DAY == day]
        scheduler.write(todays, f"logs/{scheduler.file}-202603{day + 3:02}")
    export(scheduler.documents(jobs))
    assert statuses(1, 6, paths="logs") == [OK] * 6


def test_looking_at_an_archive_of_rotations_proves_no_idle_time():
    export(HTCONDOR.documents(busy(*range(6))))
    for day in range(3, 9):
        if day in (3, 6):
            HTCONDOR.write(busy(day - 3, day - 2, day - 1), f"archive/history.2026030{day}T000000")
        ingest_at(day * DAY + 6 * HOUR, "archive")
    assert statuses(4, 7) == [OK, OK, INCOMPLETE, INCOMPLETE]


@both_schedulers
def test_a_burst_of_late_records_at_a_files_start_stretches_nothing(scheduler):
    late = [job(n, end=DAY + n) for n in (1, 2, 3)]
    export(scheduler.documents(late + busy(5, 6)))
    assert statuses(2, 4, paths=scheduler.write(late + busy(5, 6))) == [INCOMPLETE] * 3


@both_schedulers
def test_a_burst_of_records_dated_ahead_hides_no_lost_rotation(scheduler):
    odd = [job(n, end=4 * DAY + 12 * HOUR + n) for n in (1, 2, 3)]
    scheduler.write(busy(0) + odd + busy(1), f"logs/{scheduler.file}.2")
    scheduler.write(busy(5, 6), f"logs/{scheduler.file}")
    export(scheduler.documents(odd + busy(0, 1, 5, 6)))
    assert statuses(2, 4, paths="logs") == [INCOMPLETE] * 3


def test_a_schedd_whose_jobs_are_nearly_all_spooled_has_no_gaps():
    stays = "LeaveJobInQueue = JobStatus == 4 && (StageOutFinish =?= undefined)"
    local = [job(1, end=DAY + 7), job(2, end=4 * DAY + 7)]
    Path("spool").mkdir()
    for name, first, plain in (("history.20260305T000000", 0, local[0]), ("history", 3, local[1])):
        before, after = (
            HTCONDOR.text(jobs).replace("LeaveJobInQueue = false", stays)
            for jobs in (busy(first), busy(first + 1, first + 2))
        )
        Path("spool", name).write_text(before + HTCONDOR.record(plain) + after)
    export(HTCONDOR.documents(busy(*range(6)) + local))
    assert statuses(0, 5, paths="spool") == [OK] * 6


@pytest.mark.parametrize("days", [(0, 1, 4, 5), (5, 4, 1, 0)])
@pytest.mark.parametrize("order", [1, -1])
def test_daily_extracts_that_are_joined_in_any_order_give_no_drift_on_other_days(days, order):
    Path("joined").write_text("".join(long_form(busy(day)[::order]) for day in days))
    export(HTCONDOR.documents(busy(*range(6))))
    assert statuses(0, 5, paths="joined") == [OK, OK, INCOMPLETE, INCOMPLETE, OK, OK]


def test_joined_accounting_files_without_headers_never_give_false_drift():
    export(GRIDENGINE.documents(busy(*range(6))))
    Path("all").write_text(GRIDENGINE.text(busy(0, 1, 4, 5)))
    assert statuses(2, 3, paths="all") == [INCOMPLETE] * 2


def test_an_extract_that_is_read_while_half_written_loses_no_job():
    jobs = busy(0, 1, 2)
    parts = ["".join(sorted(long_form([each]).splitlines(True)[:-1])) + "\n" for each in jobs]
    text = "".join(parts)
    for size in (len("".join(parts[:100])) + parts[100].index("Owner ="), len(text)):
        Path("extract").write_text(text[:size])
        corehours.ingest("extract")
    export(HTCONDOR.documents(jobs))
    assert (count(), statuses(0, 2)) == (len(jobs), [OK] * 3)


def test_an_ingest_with_its_clock_a_year_ahead_hides_no_later_loss():
    live = GRIDENGINE.write(busy(0), "logs/accounting")
    ingest_at(DAY, "logs")
    append(live, GRIDENGINE.text(busy(1)))
    ingest_at(2 * DAY, "logs")
    ingest_at(367 * DAY, "logs")
    append(live, GRIDENGINE.text(busy(2)))
    ingest_at(3 * DAY, "logs")
    export(GRIDENGINE.documents(busy(0, 1, 2)))
    assert statuses(2, 5) == [OK] + [INCOMPLETE] * 3


@both_schedulers
def test_a_rotation_that_ends_in_half_a_record_has_a_reject(scheduler):
    jobs, torn = busy(0, 1, 2), scheduler.record(job(7, end=DAY + 12 * HOUR))
    rotation = scheduler.write(jobs[:108], f"logs/{scheduler.file}.1")
    append(rotation, torn[: len(torn) // 2])
    os.utime(rotation, (MIDNIGHT + DAY + 12 * HOUR,) * 2)
    scheduler.write(jobs[108:], f"logs/{scheduler.file}")
    export(scheduler.documents(jobs))
    assert (statuses(1, 1, paths="logs"), count(table="rejects")) == ([INCOMPLETE], 1)


def test_a_week_of_unreadable_lines_is_incomplete_after_an_ingest_of_one_of_its_days():
    append(GRIDENGINE.write(busy(0, 1)), "broken\n" * 2000 + GRIDENGINE.text(busy(15, 16)))
    export(GRIDENGINE.documents(busy(0, 1, 15, 16)))
    corehours.ingest("accounting", day=MONDAY + timedelta(9))
    assert statuses(9, 9) == [INCOMPLETE]


def test_like_stumps_in_two_files_are_two_rejects_and_a_copy_adds_none():
    for name, day in (("accounting.1", 0), ("accounting", 2)):
        before, after = busy(day, day + 1)[:36], busy(day, day + 1)[36:]
        append(GRIDENGINE.write(before, f"logs/{name}"), "all.q:\n" + GRIDENGINE.text(after))
    export(GRIDENGINE.documents(busy(0, 1, 2, 3)))
    assert statuses(0, 3, paths="logs") == [INCOMPLETE, OK, INCOMPLETE, OK]
    Path("copy").write_text(Path("logs/accounting.1").read_text() + GRIDENGINE.text(busy(2)))
    corehours.ingest("copy")
    assert count(table="rejects") == 2


@pytest.mark.parametrize("says_when", [True, False], ids=["HTCondor 24", "HTCondor 23"])
def test_a_job_that_stayed_in_the_queue_is_pending_until_the_probe_can_have_seen_it(says_when):
    now = 2 * DAY + 6 * HOUR
    jobs = [each for each in busy(0, 1, 2) if each.end < MIDNIGHT + now]
    spooled = htcondor.record(job(7, DAY + 15 * HOUR)).replace(
        "LeaveJobInQueue = false", "LeaveJobInQueue = JobStatus == 4"
    )
    if says_when:
        spooled = f"{spooled[:-1]} CurrentTime = {MIDNIGHT + now - 300}\n"
    HTCONDOR.write(jobs[:-9] if says_when else jobs)
    append("history", spooled)
    export(HTCONDOR.documents(jobs[:-9]))

    with time_machine.travel(MIDNIGHT + now):
        assert statuses(1, 1, paths="history") == [INCOMPLETE]
    with time_machine.travel(MIDNIGHT + now + DAY):
        assert statuses(1, 1, paths="history") == ["drift"]


def test_a_lost_job_is_not_pending_for_following_newer_ones_in_an_extract():
    now = 2 * DAY + 6 * HOUR
    jobs = [each for each in busy(0, 1, 2) if each.end < MIDNIGHT + now]
    Path("extract").write_text(long_form(jobs[::-1]))
    export(HTCONDOR.documents(jobs[:100] + jobs[101:]))
    with time_machine.travel(MIDNIGHT + now):
        assert statuses(1, 1, paths="extract") == ["drift"]


def test_a_verdict_from_an_extract_without_removed_jobs_says_so():
    Path("extract").write_text(long_form(jobs := busy(0, 1, 2)))
    export(HTCONDOR.documents(jobs))
    tuesday = MONDAY + timedelta(1)

    [day] = corehours.reconcile("extract", first=tuesday, last=tuesday).days
    assert day.status == OK
    assert "Only completed jobs were checked" in day.failed_checks[0].message

    [day] = corehours.reconcile(HTCONDOR.write(jobs), first=tuesday, last=tuesday).days
    assert (day.status, day.failed_checks) == (OK, [])
