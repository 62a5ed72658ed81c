"""Each incident that OSG has had to repair by hand, and each pattern, gets its cause and sentence."""

import random
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest

import corehours
from corehours.core.verdicts import CAUSES
from corehours.demo import gracc
from corehours.demo.gracc import changed
from tests.helpers import (
    DAY,
    GRIDENGINE,
    HOUR,
    HTCONDOR,
    MONDAY,
    both_schedulers,
    cli_json,
    export,
    job,
    summary_of,
)
from tests.services.proxy import proxy

pytestmark = pytest.mark.slow

JOBS = HTCONDOR.jobs(days=3, per_day=500, first_day=MONDAY - timedelta(1), seed=4)


def between(document, start, end):
    return f"{MONDAY}T{start}" <= document["EndTime"] <= f"{MONDAY}T{end}"


def shifted(text, hours):
    return gracc.iso(int(datetime.fromisoformat(text).timestamp()) + hours * 3600)


def monday(change, config=""):
    export(new for document in HTCONDOR.documents(JOBS) for new in change(document))
    HTCONDOR.write(JOBS)
    Path("corehours.toml").write_text(f'[sources.pool]\npath = "history"\n{config}')
    [day] = corehours.reconcile(day=MONDAY).days
    return day


PROBE = f'probes = ["{gracc.HTCONDOR_PROBE}"]'
INCIDENTS = {
    "two documents for each job": (
        lambda d: [d, d | {"GratiaVersion": "2"}] if between(d, "10", "12") else [d],
        "", "duplicate_in_gracc", "documents repeat jobs that ended between 10:",
    ),
    "no processors": (lambda d: [changed(d, Processors=0)], "", "cores_differ", "GRACC has 0 cores for"),
    "one core for eight": (
        lambda d: [changed(d, Processors=1) if d["Processors"] == 8 else d],
        "", "cores_differ", "jobs where the site gave 8.",
    ),
    "absurd wall times": (
        lambda d: [changed(d, WallDuration=400 * 86400) if between(d, "10", "11") else d],
        "", "wall_differs", "absurd wall time in GRACC",
    ),
    "local users reported": (lambda d: [d], 'users = ["osg*"]', "unexpected_in_gracc", "jobs of local users (astro01, bio01"),
    "reporting stopped": (lambda d: [d] * (d["EndTime"] < f"{MONDAY}T"), "", "missing_in_gracc", "PER_JOB_HISTORY_DIR"),
    "the probe was down": (lambda d: [d] * (not between(d, "09:10", "13:45")), "", "missing_in_gracc", "UTC, so the probe was probably down"),
    "no VO mapping": (lambda d: [d] * (d["LocalUserId"] != "osg04"), "", "missing_in_gracc", "belong to osg04, of whom GRACC has no job"),
    "the probe was renamed": (
        lambda d: [d | {"ProbeName": "condor:new"} if d["EndTime"] > f"{MONDAY}T12" else d],
        PROBE, "other_probe", "under condor:new, so the probe was probably renamed",
    ),
    "another time zone": (
        lambda d: [d | {name: shifted(d[name], -6) for name in ("StartTime", "EndTime")}],
        "", "time_differs", "exactly 6 hours earlier",
    ),
    "quarantine": (
        lambda d: [d | {"Quarantine": "MissingEndTime"} if between(d, "10", "11") else d],
        "", "missing_in_gracc", "quarantine index: ",
    ),
}  # fmt: skip


@pytest.mark.parametrize("incident", INCIDENTS)
def test_an_incident_gets_its_cause_and_one_sentence(incident):
    change, config, cause, words = INCIDENTS[incident]
    day = monday(change, config)
    assert [name for name in day.causes if CAUSES[name].counts_as == "drift"] == [cause]
    [sentence] = day.diagnosis
    assert words in sentence


def test_an_outage_names_its_first_and_last_job():
    lost = [
        d["EndTime"][11:16]
        for d in HTCONDOR.documents(JOBS)
        if between(d, "09:10", "13:45") and d["Resource_condor-JobStatus"] == "4"
    ]
    [sentence] = monday(
        lambda d: [d] * (not between(d, "09:10", "13:45") or d["Resource_condor-JobStatus"] == "3")
    ).diagnosis
    assert f"All {len(lost)} missing jobs ended between {min(lost)} and {max(lost)} UTC" in sentence


def test_a_rename_that_corehours_followed_is_mentioned():
    day = monday(
        lambda d: [
            d | {"ProbeName": "condor:new"}
            if d["EndTime"] > f"{MONDAY}T12" and d["Resource_condor-JobStatus"] == "4"
            else d
        ]
    )
    assert (day.status, len(day.probes)) == ("ok", 2)
    day = monday(
        lambda d: [d | {"ProbeName": "condor:new"} if d["EndTime"] > f"{MONDAY}T12" else d]
    )
    assert "renamed from condor-ap:ap.example.edu to condor:new" in day.diagnosis[0]
    rng, late = random.Random(1), {"ProbeName": "condor:new"}
    day = monday(
        lambda d: [d | late if d["EndTime"] > f"{MONDAY}T12" else d] * (rng.random() > 0.1)
    )
    assert ["renamed" in day.notes[0], "corehours resend" in day.notes[1]] == [True, True]


@pytest.mark.parametrize("share", [0.01, 0.1, 0.5])
def test_losses_at_random_get_no_sentence(share):
    rng = random.Random(1)
    day = monday(lambda d: [d] * (rng.random() > share))
    assert (day.status, day.diagnosis) == ("drift", [])


@both_schedulers
def test_a_clean_month_raises_nothing(scheduler, load):
    jobs = scheduler.jobs(days=33, per_day=60, first_day=date(2026, 2, 28))
    documents = scheduler.documents(jobs)
    Path("corehours.toml").write_text(
        f'[sources.s]\npath = "{scheduler.write(jobs)}"\nsite = "{gracc.SITE}"'
    )
    result = corehours.reconcile(
        first="2026-03-01", last="2026-03-31", gracc=load(documents + summary_of(documents))
    )
    assert [(day.status, day.failed_checks, day.diagnosis) for day in result.days] == [
        ("ok", [], [])
    ] * 31
    assert [day.summary_core_hours for day in result.days] == pytest.approx(
        [day.gracc.core_hours for day in result.days]
    )


@both_schedulers
def test_a_years_survey_takes_few_requests_and_goes_job_by_job_where_totals_differ(
    scheduler, server
):
    jobs = scheduler.jobs(days=367, per_day=8, first_day=date(2024, 12, 31))
    documents = scheduler.documents(jobs)
    lost = next(d for d in documents if d["EndTime"] > "2025-07-04T08")
    server.add(d for d in documents if d is not lost)
    year = ("--from", "2025-01-01", "--to", "2025-12-31")
    with proxy(server) as (url, seen):
        days = cli_json("reconcile", scheduler.write(jobs), *year, "--totals", "--gracc", url)
    assert len([request for request in seen if request.method != "DELETE"]) <= 20
    assert [(d["day"], d["status"]) for d in days if d["compared"] == "jobs"] == [
        (lost["EndTime"][:10], "drift")
    ]
    summer = ("--from", "2025-06-01", "--to", "2025-08-31")
    in_full = cli_json(
        "reconcile", *summer, "--gracc", server.url, "--lake", "full", scheduler.file
    )
    for survey, full in zip(days[151:243], in_full, strict=True):
        assert [survey[key] for key in ("day", "status", "local", "gracc", "causes")] == [
            full[key] for key in ("day", "status", "local", "gracc", "causes")
        ]


def test_totals_never_close_a_day_that_drifts_job_by_job():
    jobs = [job(1, end=5), job(2), job(3), job(4, end=DAY - 5)]
    early, first, second, late = GRIDENGINE.documents(jobs)
    export(
        [
            early,
            changed(first, WallDuration=HOUR + 999),
            changed(second, WallDuration=HOUR - 999),
            late,
        ]
    )
    assert corehours.reconcile(GRIDENGINE.write(jobs), day=MONDAY).status == "drift"
    assert corehours.reconcile(day=MONDAY, totals=True).days[0].compared == "jobs"
    assert cli_json("sql", "SELECT status, compared FROM verdicts") == [
        {"status": "drift", "compared": "jobs"}
    ]
