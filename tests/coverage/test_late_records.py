"""Records that were written long after their jobs ended give no day a wrong status."""

from dataclasses import replace
from pathlib import Path

import pytest
import time_machine

import corehours
from corehours.demo import gracc, htcondor
from tests.helpers import DAY, HOUR, HTCONDOR, MIDNIGHT, ads, days_of, export, job, statuses

pytestmark = pytest.mark.slow


def stayed(jobs):
    return ads(jobs).replace("LeaveJobInQueue = false", "LeaveJobInQueue = JobStatus == 4")


def extract(texts):
    return "".join(f"{text}\n" for text in reversed(texts))


def test_however_many_jobs_that_stayed_in_the_queue_open_a_file_they_cover_nothing():
    spooled = [replace(each, number=each.number + 500_000) for each in days_of(0, 1, every=HOUR)]
    later = days_of(5, 6, every=HOUR)
    Path("history").write_text(stayed(spooled) + ads(later))
    export(HTCONDOR.documents(spooled + later))
    corehours.ingest("history")
    assert statuses(0, 1) + statuses(5, 6) == ["incomplete"] * 2 + ["ok"] * 2


def test_jobs_that_were_removed_days_after_they_completed_stretch_no_extract():
    jobs = days_of(1, every=600)
    texts = [htcondor.ad(each) for each in jobs]
    for number in range(0, 120, 4):
        removed = f"EnteredCurrentStatus = {MIDNIGHT + 5 * DAY + number}"
        texts.append(texts[number].replace(f"EnteredCurrentStatus = {jobs[number].end}", removed))
        texts[number] = ""
    Path("day.txt").write_text(extract([*filter(None, texts)]))
    export(HTCONDOR.documents(jobs))
    corehours.ingest("day.txt")
    assert statuses(1, 4) == ["ok"] + ["incomplete"] * 3


def test_a_job_that_left_the_queue_after_its_days_extract_was_made_is_no_drift():
    jobs, late = days_of(0, 1, 2, every=1200), job(900_000, DAY + 20 * HOUR, cores=8)
    sent = {"CreateTime": gracc.iso(MIDNIGHT + 2 * DAY + 8 * HOUR)}
    export([*HTCONDOR.documents(jobs), gracc.from_htcondor(late) | sent])
    for day in range(3):
        Path(f"{day}.txt").write_text(extract([*map(htcondor.ad, days_of(day, every=1200))]))
        with time_machine.travel(MIDNIGHT + (day + 1) * DAY + HOUR):
            corehours.ingest(f"{day}.txt")
    assert statuses(1, 1) == ["incomplete"]


def test_a_torn_ad_bears_on_the_day_that_gracc_gives_it_in_any_period():
    held = job(900_000, DAY + 12 * HOUR, cores=8, fate="removed")
    held.end = MIDNIGHT + 4 * DAY + 10 * HOUR
    jobs = sorted([*days_of(*range(7), every=HOUR), held], key=lambda each: each.end)
    Path("history").write_text("".join(ads([j])[: 1500 if j is held else None] for j in jobs))
    export(HTCONDOR.documents(jobs))
    corehours.ingest("history")
    assert statuses(1, 1) == statuses(1, 5)[:1] == ["incomplete"]


def test_a_torn_ad_lies_before_the_next_one_written_and_not_the_next_to_end():
    torn, late = job(900_001, DAY + 12 * HOUR + 1200), job(900_002, DAY + 11 * HOUR + 2400)
    jobs = days_of(0, 1, 2, 3, every=HOUR)
    written = {each.end: ads([each]) for each in jobs}
    written |= {torn.end: ads([torn])[:1500], late.end + DAY: stayed([late])}
    Path("history").write_text("".join(written[time] for time in sorted(written)))
    export(HTCONDOR.documents([*jobs, torn, late]))
    corehours.ingest("history")
    assert statuses(1, 1) == ["incomplete"]
