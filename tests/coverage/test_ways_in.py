"""What each way of ingesting proves to have been read."""

import os
import shutil
import subprocess
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import pytest
import time_machine

import corehours
from corehours.demo import gracc, htcondor
from corehours.ingestion.files.path_ingest import PathIngest
from corehours.operations.alerts import alerts
from tests.helpers import (
    DAY,
    GRIDENGINE,
    HOUR,
    HTCONDOR,
    MIDNIGHT,
    MONDAY,
    PROGRAM,
    ads,
    append,
    both_schedulers,
    cli,
    cli_json,
    days_of,
    export,
    job,
    statuses,
)

pytestmark = pytest.mark.slow

OK, INCOMPLETE = "ok", "incomplete"


def extract(jobs, path="extract"):
    Path(path).write_text("".join(htcondor.ad(each) + "\n" for each in reversed(jobs)))
    return path


def per_job(jobs):
    Path("jobs").mkdir(exist_ok=True)
    for each in jobs:
        Path(f"jobs/history.{each.number}.0").write_text(htcondor.ad(each))
    return "jobs"


def gaps():
    return [(gap["start"][8:13], gap["end"][8:13]) for gap in cli_json("status")[0]["gaps"]]


@both_schedulers
@pytest.mark.parametrize("together", [True, False])
def test_days_between_two_files_are_incomplete_until_they_turn_up(scheduler, together):
    export(scheduler.documents(days_of(0, 1, 3)))  # The probe lost day 2 as well.
    paths = [scheduler.write(days_of(day), f"logs/{scheduler.file}.{day}") for day in (0, 3)]
    for path in ["logs"] if together else paths:
        corehours.ingest(path)
    assert (statuses(0, 3), gaps()) == ([INCOMPLETE] * 4, [("02T23", "05T01")])
    corehours.ingest(scheduler.write(days_of(1, 2), "backup"))
    assert (statuses(0, 3), gaps()) == ([OK, OK, "drift", OK], [])


@both_schedulers
@pytest.mark.parametrize("piped", [True, False])
def test_an_idle_weekend_inside_one_file_is_whole(scheduler, piped):
    export(scheduler.documents(jobs := days_of(4, 7)))
    path = scheduler.write(jobs)
    subprocess.run([PROGRAM, "ingest", "-" if piped else path], input=path.read_bytes(), check=True)
    assert statuses(3, 8) == [INCOMPLETE, OK, OK, OK, OK, INCOMPLETE]


def test_a_file_left_out_of_a_concatenation_is_a_gap():
    export(GRIDENGINE.documents(days_of(0, 3)))
    Path("both").write_text(
        "".join(GRIDENGINE.header + GRIDENGINE.text(days_of(d)) for d in (0, 3))
    )
    assert statuses(1, 2, paths="both") == [INCOMPLETE] * 2


def test_extracts_of_single_days_are_whole_and_say_nothing_of_other_days():
    export(HTCONDOR.documents(days_of(0, 1, 4)))
    for day in (0, 1, 4):
        corehours.ingest(extract(days_of(day), f"day-{day}"))
    Path("joined").write_text("".join(Path(f"day-{day}").read_text() for day in (0, 1, 4)))
    expected = [OK, OK, INCOMPLETE, INCOMPLETE, OK]
    assert statuses(0, 4) == statuses(0, 4, paths="joined", lake="other") == expected


def test_an_extract_that_was_cut_off_by_its_limit_leaves_its_first_day_incomplete():
    export(HTCONDOR.documents(jobs := days_of(0, 1, every=600)[100:]))
    assert statuses(0, 1, paths=extract(jobs)) == [INCOMPLETE, OK]


def test_per_job_files_vouch_for_ordinary_pauses_only():
    export(HTCONDOR.documents([*days_of(0, 1, 2, 5), job(7, end=DAY + 12 * HOUR + 60)]))
    result = corehours.reconcile(
        per_job(days_of(0, 1, 2, 5)), first=MONDAY, last=MONDAY + timedelta(4)
    )
    # The probe may have taken job 7's file, so that is no drift.
    assert [day.status for day in result.days] == [OK] + [INCOMPLETE] * 4
    assert "outside_history" in result.days[1].causes


def test_per_job_files_that_come_one_at_a_time_add_up_to_whole_days():
    export(HTCONDOR.documents(jobs := days_of(0, 1)))
    for each in jobs:
        corehours.ingest(per_job([each]))
        shutil.rmtree("jobs")
    assert statuses(0, 1) == [OK, OK]


@both_schedulers
def test_period_ingests_cover_their_periods_alone(scheduler):
    export(scheduler.documents(days_of(0, 1, 2, 6, 7, 8)))
    for days in ((0, 1, 2), (6, 7, 8)):
        corehours.ingest(scheduler.write(days_of(*days)), day=MONDAY + timedelta(days[1]))
    assert statuses(0, 8) == [INCOMPLETE, OK, *[INCOMPLETE] * 5, OK, INCOMPLETE]


@both_schedulers
def test_an_ingest_that_is_still_running_covers_nothing_yet(scheduler):
    export(scheduler.documents(days_of(0, 1, 5)))
    corehours.ingest(scheduler.write(days_of(5)))
    record, meanwhile = PathIngest.record, []

    def check_first(ingest):
        meanwhile.extend(statuses(0, 3))
        record(ingest)

    with patch.object(PathIngest, "record", check_first):
        corehours.ingest(scheduler.write(days_of(0, 1, 4), "older"))
    assert (meanwhile, statuses(0, 3)) == ([INCOMPLETE] * 4, [OK] * 4)


@both_schedulers
@pytest.mark.parametrize("end", [3 * DAY - MIDNIGHT, -3 * DAY, 9 * DAY, 4000 * DAY])
@pytest.mark.parametrize("position", [0, 1, 12, 24])
def test_an_odd_date_stretches_nothing(scheduler, end, position):
    jobs = days_of(0, 1)
    jobs.insert(position, job(7, end=end))
    corehours.ingest(scheduler.write(jobs))
    corehours.ingest(scheduler.write(days_of(-9), "earlier"))
    corehours.ingest(scheduler.write(days_of(20), "later"))
    assert gaps() == [("21T23", "02T01"), ("03T23", "22T01")]


def test_a_date_in_the_future_hides_no_later_loss():
    HTCONDOR.write([*days_of(0), job(7, end=4000 * DAY)], "spool/history")
    corehours.ingest("spool")
    HTCONDOR.write(days_of(1)[3:], "spool/history")
    [warning] = corehours.ingest("spool").warnings
    assert "2026-03-02 23:00:00 to 2026-03-03 07:00:00" in warning
    assert cli_json("status")[0]["newest_record"] == "2026-03-03T23:00:00Z"


def test_one_schedds_history_does_not_hide_a_gap_in_anothers():
    Path("corehours.toml").write_text('[sources.aps]\npath = ["a", "b.*"]')
    Path("a").write_text(ads(days_of(*range(7)), schedd="a"))
    for days in ((0, 1), (5, 6)):
        Path(f"b.{days[0]}").write_text(ads(days_of(*days), schedd="b"))
    export(gracc.from_htcondor(each, "condor-ap:a", "a") for each in days_of(*range(7)))
    assert statuses(3, 3) == [INCOMPLETE]


def test_a_day_that_was_not_over_at_the_last_ingest_is_incomplete():
    export(HTCONDOR.documents(jobs := days_of(0, 1)[:-2]))
    with time_machine.travel(MIDNIGHT + DAY + 20 * HOUR):
        corehours.ingest(HTCONDOR.write(jobs))
    assert statuses(0, 1) == [OK, INCOMPLETE]
    assert statuses(0, 1, paths="history") == [OK, OK]


def watch(scheduler, jobs, hours, path="logs", every=6, rotate_at=None):
    """Ingests every few hours, while the jobs are written as they end."""
    live = scheduler.write([], f"logs/{scheduler.file}")
    for hour in range(every, hours + 1, every):
        if hour == rotate_at:
            live.rename(f"{live}.1")
            scheduler.write([], live)
        now = MIDNIGHT + hour * HOUR
        append(live, scheduler.text(j for j in jobs if now - every * HOUR < j.end <= now))
        with time_machine.travel(now):
            assert corehours.ingest(path).warnings == []


@both_schedulers
@pytest.mark.parametrize("rotate_at", [None, 48, 96])
@pytest.mark.parametrize("every", [6, 24])
def test_a_quiet_site_that_is_watched_gets_no_alarm(scheduler, rotate_at, every):
    Path("corehours.toml").write_text('[sources.s]\npath = "logs"\n[alerts]\nstale_after_hours = 0')
    export(scheduler.documents(jobs := days_of(0, 1, 4)))
    watch(scheduler, jobs, 7 * 24, every=every, rotate_at=rotate_at and rotate_at + 24)
    with time_machine.travel(MIDNIGHT + 7 * DAY + 3 * HOUR):
        assert (statuses(0, 6), gaps(), alerts(corehours.config.load())) == ([OK] * 7, [], [])


def test_a_mirror_that_has_stopped_is_incomplete_rather_than_drift():
    export(HTCONDOR.documents(days_of(0, 1, 2)))
    watch(HTCONDOR, days_of(0, 1), 4 * 24)
    assert statuses(1, 2) == [OK, INCOMPLETE]


def test_a_copy_that_never_grows_proves_nothing_by_being_looked_at():
    export(HTCONDOR.documents(days_of(0)))
    HTCONDOR.write(days_of(0))
    for day in (1, 2, 3, 4):
        with time_machine.travel(MIDNIGHT + day * DAY):
            corehours.ingest("history")
    assert statuses(0, 2) == [OK, INCOMPLETE, INCOMPLETE]


def test_a_job_removed_in_unread_time_is_no_drift_on_the_day_that_gracc_gives_it():
    held = replace(job(7), fate="removed", end=MIDNIGHT + 3 * DAY)
    export(HTCONDOR.documents([*days_of(0, 1), held]))
    assert statuses(0, 0, paths=HTCONDOR.write(days_of(0, 1))) == [INCOMPLETE]
    append("history", HTCONDOR.text([*days_of(2), held]))
    assert statuses(0, 0, paths="history") == [OK]


@pytest.mark.parametrize("is_sent", [True, False])
def test_a_reject_counts_on_its_own_day_and_its_document_is_no_drift(is_sent):
    stayed = job(7, end=12 * HOUR + 7)
    export(HTCONDOR.documents([*days_of(0, 1, 2), *[stayed] * is_sent]))
    spoilt = HTCONDOR.record(stayed).replace("Time = 3600.0", "Time = 36OO")
    Path("history").write_text(HTCONDOR.text(days_of(0, 1)) + spoilt + HTCONDOR.text(days_of(2)))
    assert statuses(0, 2, paths="history") == [INCOMPLETE, OK, OK]


def test_unreadable_per_job_files_in_a_run_of_their_own_count_on_their_day():
    jobs = days_of(0, 1, 2)
    export(HTCONDOR.documents(readable := jobs[:14] + jobs[17:]))
    corehours.ingest(per_job(readable))
    for each in jobs[14:17]:
        Path(f"jobs/history.{each.number}.0").write_text(
            htcondor.ad(each).replace("Time = 3600.0", "Time = x")
        )
    assert (
        statuses(0, 2, paths="jobs")
        == statuses(0, 2, paths="jobs", lake="other")
        == [OK, INCOMPLETE, OK]
    )


def test_a_reject_without_a_time_counts_on_the_days_of_both_neighbours():
    export(GRIDENGINE.documents(days_of(0, 1, 2, 3)))
    append(GRIDENGINE.write(days_of(0, 1)), "broken\n" + GRIDENGINE.text(days_of(2, 3)))
    assert statuses(0, 3, paths="accounting") == [OK, INCOMPLETE, INCOMPLETE, OK]
    assert statuses(2, 2) == [INCOMPLETE]


def test_an_input_with_no_readable_record_exits_2_once_and_verdicts_are_still_given():
    export(HTCONDOR.documents(days_of(0, 1)))
    HTCONDOR.write(days_of(0, 1), "spool/history")
    Path("spool/history.1").write_text("ClusterId = 1\n***\n")
    first, second = (cli("ingest", "spool") for _ in range(2))
    assert (first.status, "No record of" in first.err, second.status) == (2, True, 0)
    # With no time of its own and no neighbour, the reject counts beside the newest record.
    assert statuses(0, 1, paths="spool", lake="other") == [OK, INCOMPLETE]


def test_coverage_follows_rows_to_their_configured_sources():
    export(HTCONDOR.documents(days_of(0, 1, 2, 3)))
    corehours.ingest(
        [HTCONDOR.write(days_of(0, 1), "a/history"), HTCONDOR.write(days_of(2, 3), "b/history")]
    )
    Path("corehours.toml").write_text('[sources.first]\npath = "a"')
    assert statuses(0, 3, source="first") == [OK, OK, INCOMPLETE, INCOMPLETE]
    assert statuses(0, 3, source="htcondor") == [INCOMPLETE, INCOMPLETE, OK, OK]
    os.remove("a/history")
    Path("corehours.toml").write_text('[sources.renamed]\npath = "a"')
    assert statuses(0, 1, source="renamed") == [OK, OK]
