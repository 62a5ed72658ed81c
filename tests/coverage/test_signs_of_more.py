"""Time that would pass for a night's pause, but for a sign that records are missing from it."""

import gzip
from dataclasses import replace
from pathlib import Path

import pytest

import corehours
from corehours.demo import gracc, htcondor
from corehours.lake.coverage_store import read_ledgers
from corehours.lake.layout import Lake
from tests.helpers import (
    DAY,
    GRIDENGINE,
    HOUR,
    HTCONDOR,
    MIDNIGHT,
    ads,
    both_schedulers,
    cli,
    days_of,
    export,
    job,
    statuses,
)

pytestmark = pytest.mark.slow

JOBS = [each for each in days_of(*range(9), every=1800) if 2 * HOUR < each.end % DAY < 22 * HOUR]
START, END = (MIDNIGHT + 5 * DAY + hours * HOUR for hours in (4, 20))
BEFORE, BETWEEN, AFTER = (
    [each for each in JOBS if first <= each.end < last]
    for first, last in ((0, START), (START, END), (END, 2**40))
)


@pytest.fixture(autouse=True)
def gracc_lacks_the_same_hours():
    export(HTCONDOR.documents(BEFORE + AFTER))


@pytest.mark.parametrize("found", [BEFORE, BEFORE + BETWEEN[:4]], ids=["nothing of it", "a little"])
def test_a_known_loss_stays_until_its_records_are_found(found):
    corehours.ingest(HTCONDOR.write(BEFORE))
    corehours.ingest(HTCONDOR.write(AFTER))
    export(HTCONDOR.documents(found + AFTER))
    corehours.ingest(HTCONDOR.write(found, "backup/history"))
    assert statuses(5, 5) == ["incomplete"]
    corehours.ingest(HTCONDOR.write(BEFORE + BETWEEN, "later/history"))
    assert statuses(5, 5) == ["drift"]


@both_schedulers
@pytest.mark.parametrize("names_the_live_file", [True, False])
def test_a_named_file_does_not_reach_into_the_rotation_beside_it(scheduler, names_the_live_file):
    older, newer = (BEFORE + BETWEEN, AFTER) if names_the_live_file else (BEFORE, BETWEEN + AFTER)
    files = [
        scheduler.write(older, f"logs/{scheduler.file}.0"),
        scheduler.write(newer, f"logs/{scheduler.file}"),
    ]
    export(scheduler.documents(BEFORE + AFTER))
    assert statuses(5, 5, paths=files[names_the_live_file]) == ["incomplete"]
    assert statuses(5, 5, paths="logs") == ["drift"]


def test_a_rotation_that_cannot_be_read_is_a_gap_until_it_can():
    HTCONDOR.write(BEFORE, "spool/history.20260307T040000")
    HTCONDOR.write(AFTER, "spool/history")
    whole, file = (
        gzip.compress(HTCONDOR.text(BETWEEN).encode()),
        Path("spool/history.20260307T200000.gz"),
    )
    file.write_bytes(whole[:300])
    assert (cli("ingest", "spool").status, statuses(4, 6)) == (2, ["ok", "incomplete", "ok"])
    file.write_bytes(whole)
    assert statuses(4, 6, paths="spool") == ["ok", "drift", "ok"]


def test_a_job_that_was_removed_in_a_pause_days_after_it_ran_is_no_drift():
    held = replace(job(7, end=DAY + 9 * HOUR), fate="removed")
    sent = HTCONDOR.document(held) | {"CreateTime": gracc.iso(START + HOUR)}
    export([*HTCONDOR.documents(BEFORE + AFTER), sent])
    files = [HTCONDOR.write(BEFORE, "a/history"), HTCONDOR.write(AFTER, "b/history")]
    assert statuses(1, 1, paths=files) == ["incomplete"]


@both_schedulers
@pytest.mark.parametrize(("wall", "status"), [(60, "ok"), (2 * DAY, "incomplete")])
def test_a_reject_weighs_as_much_as_can_be_read_of_its_usage(scheduler, wall, status):
    jobs = [replace(each, number=n + 10) for n, each in enumerate(days_of(0, 1, 2, every=60))]
    record = scheduler.record(job(7, end=DAY + 12 * HOUR, wall=wall, cores=8))
    torn = (
        record[:-40] + "\n" if scheduler is GRIDENGINE else record.replace("QDate = ", "QDate = x")
    )
    Path(scheduler.file).write_text(
        scheduler.text(jobs[:2160]) + torn + scheduler.text(jobs[2160:])
    )
    export(scheduler.documents(jobs))
    assert statuses(1, 1, paths=scheduler.file) == [status]


def test_one_schedds_unread_rotation_counts_though_another_covers_its_days():
    Path("other").write_text(ads(JOBS, schedd="other"))
    HTCONDOR.write(BEFORE, "spool/history.0")
    export(
        [
            *HTCONDOR.documents(BETWEEN + AFTER),
            *(gracc.from_htcondor(j, schedd="other") for j in JOBS),
        ]
    )
    assert statuses(2, 2, paths=["other", HTCONDOR.write(BETWEEN + AFTER, "spool/history")]) == [
        "incomplete"
    ]


def test_an_extract_without_removed_jobs_does_not_stand_in_for_skipped_history():
    Path("extract").write_text("".join(htcondor.ad(each) + "\n" for each in BEFORE))
    corehours.ingest("extract")
    corehours.ingest(HTCONDOR.write(BEFORE), day="2026-03-05")
    assert (statuses(1, 1), statuses(1, 1, paths="history")) == (["incomplete"], ["ok"])


def test_a_job_that_still_has_its_schedds_old_name_makes_no_second_schedd():
    HTCONDOR.write(BEFORE[:80], "spool/history.0")
    Path("spool/history").write_text(ads(BEFORE[80:81], schedd="old") + ads(BEFORE[81:]))
    corehours.ingest("spool")
    assert list(read_ledgers(Lake("lake"), "htcondor")) == [htcondor.SCHEDD]
