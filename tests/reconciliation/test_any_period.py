"""A day's verdict is the same in any period, in any order, and however it was ingested."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

import corehours
from corehours.demo import gracc, htcondor
from corehours.demo.gracc import changed
from tests.helpers import (
    DAY,
    GRIDENGINE,
    HOUR,
    HTCONDOR,
    MIDNIGHT,
    MONDAY,
    ads,
    both_schedulers,
    cli,
    cli_json,
    days_of,
    export,
    job,
    statuses,
)

pytestmark = pytest.mark.slow

CE = "htcondor-ce:ce.example.edu"
ROUTED = 'RoutedFromJobId = "1.0"\n'


def each_alone(first, last, **options):
    """The days' statuses, once they have proved the same alone, together and by totals."""
    alone = [statuses(day, day, **options)[0] for day in range(first, last + 1)]
    assert (
        statuses(first, last, **options) == statuses(first, last, totals=True, **options) == alone
    )
    return alone


@pytest.mark.parametrize("ingested", [(0, 1, 2), (0, 1, 2, 3)])
def test_the_schedds_documents_under_a_new_probe_count_before_it_reports_a_job(ingested):
    strays = [job(n, end=DAY + 9 * HOUR + n) for n in range(5)]
    renamed = [gracc.from_htcondor(each, "condor:new") for each in strays + days_of(3)]
    export(HTCONDOR.documents(days_of(0, 1, 2)) + renamed)
    corehours.ingest(HTCONDOR.write(days_of(*ingested)))
    assert each_alone(0, 2) == ["ok", "drift", "ok"]


@both_schedulers
def test_a_days_resend_under_another_probe_is_seen_by_totals_too(scheduler):
    again = [document | {"ProbeName": "new"} for document in scheduler.documents(days_of(1)[:1])]
    export(
        scheduler.documents(jobs := days_of(*range(60), every=8 * HOUR) + days_of(1)[:1]) + again
    )
    corehours.ingest(scheduler.write(sorted(jobs, key=lambda each: each.end)))
    assert each_alone(0, 2) == ["ok", "drift", "ok"]


@pytest.mark.parametrize("has_removed_job", [True, False])
def test_removed_is_the_same_after_a_weeks_ingest_as_after_a_full_one(has_removed_job):
    jobs = days_of(*range(16)) + [job(1, end=16 * DAY, fate="removed")] * has_removed_job
    export(HTCONDOR.documents([*jobs, job(2, end=2 * DAY + 7, fate="removed")]))
    Path("extract").write_text("".join(htcondor.ad(each) + "\n" for each in reversed(jobs)))
    corehours.ingest("extract", week="2026W10", lake="week")
    expected = ["drift" if has_removed_job else "ok"]
    assert statuses(2, 2, lake="week") == statuses(2, 2, paths="extract") == expected


def test_an_extract_does_not_change_what_raw_history_proves():
    export(
        HTCONDOR.documents(
            [
                *days_of(0, 1, 2),
                *(job(n, end=n * DAY + 7 * HOUR + 7, fate="removed") for n in (0, 2)),
            ]
        )
    )
    Path("extract").write_text("".join(htcondor.ad(each) + "\n" for each in days_of(0)))
    corehours.ingest(["extract", HTCONDOR.write(days_of(1, 2))])
    assert each_alone(0, 2) == ["ok", "ok", "drift"]


@pytest.mark.parametrize("period", [("--day", "2026-03-03"), ("--week", "2026W10")])
def test_a_mistyped_users_is_refused_on_an_idle_day_too(period):
    export([])
    Path("corehours.toml").write_text(
        f'[sources.s]\npath = "{GRIDENGINE.write(days_of(0, 2))}"\nusers = ["ogs*"]'
    )
    assert "matches none of the source's owners" in cli("reconcile", *period).err


def entrypoint_pool(local, sent, more="", old_name=False):
    routed = days_of(*range(-9, 10))
    records = [(each.end, ads([each], ROUTED)) for each in routed]
    records += [(each.end, ads([each], more)) for each in local]
    Path("history").write_text("".join(text for _, text in sorted(records)))
    export(
        gracc.from_htcondor(each, "condor:old" if old_name and each.end < MIDNIGHT - DAY else CE)
        | {"VOName": "cms"}
        for each in routed + sent
    )
    corehours.ingest("history")


def local_jobs(*days):
    return [job(n, end=day * DAY + 7, owner="alice") for n, day in enumerate(days, 1)]


@pytest.mark.parametrize("old_name", [True, False])
def test_behind_an_entrypoint_a_local_job_with_no_vo_is_not_expected(old_name):
    entrypoint_pool(local_jobs(-2, 0), [], old_name=old_name)
    assert each_alone(-2, 0) == ["ok"] * 3


def test_an_unrouted_job_with_a_vo_is_expected():
    entrypoint_pool(local_jobs(0), [], 'x509UserProxyVOName = "cms"\n')
    assert each_alone(0, 1) == ["drift", "ok"]


def test_an_unrouted_job_is_expected_within_a_week_of_one_that_gracc_credits():
    local = local_jobs(-7, 0, 1)
    entrypoint_pool(local, local[:1])
    assert each_alone(0, 1) == ["drift", "ok"]


@both_schedulers
def test_totals_do_not_let_like_jobs_of_one_hour_cancel(scheduler, load):
    lost, doubled = job(1, end=12 * HOUR + 5), job(2, end=12 * HOUR + 9)
    documents = scheduler.documents([*days_of(0), doubled])
    location = load([*documents, documents[-1] | {"GratiaVersion": "2"}])
    corehours.ingest(scheduler.write(sorted([*days_of(0), lost, doubled], key=lambda j: j.end)))
    assert statuses(0, 0, totals=True, gracc=location) == ["drift"]


def test_totals_miss_no_job_that_gracc_would_date_before_the_period():
    held = replace(job(1), fate="removed", end=MIDNIGHT + 2 * DAY + 7)
    export(HTCONDOR.documents(days_of(0, 1, 2)))
    corehours.ingest(HTCONDOR.write([*days_of(0, 1), held, *days_of(2)]))
    assert each_alone(0, 2) == ["ok", "ok", "drift"]


@pytest.mark.parametrize(
    ("change", "cause", "words"),
    [
        (lambda d: [d], "matched", "GRACC agrees."),
        (lambda d: [], "missing_in_gracc", "GRACC lacks it"),
        (lambda d: [d | {"WallDuration": None}], "wall_differs", "differs in wall_seconds"),
        (lambda d: [changed(d, Processors=3)], "cores_differ", "differs in cores"),
        (
            lambda d: [d | {"EndTime": "2026-05-01T00:00:00Z"}],
            "time_differs",
            "differs in end_time",
        ),
        (lambda d: [d | {"SiteName": "OTHER"}], "site_differs", "differs in site"),
        (lambda d: [d | {"StartTime": "2026-03-01T00:00:00Z"}], "matched", "GRACC agrees."),
    ],
)
def test_explain_gives_the_cause_that_reconcile_gives(change, cause, words):
    first, *others = HTCONDOR.documents(jobs := days_of(0))
    export(change(first) + others)
    Path("corehours.toml").write_text(
        f'[sources.s]\npath = "{HTCONDOR.write(jobs)}"\nsite = "EXAMPLE"'
    )
    findings = corehours.reconcile(day=MONDAY).findings["cause"].to_pylist()
    [explained] = cli_json(
        "explain", jobs[0].number, "--to", MONDAY + timedelta(1), "--from", MONDAY
    )
    assert [explained["cause"]] == (findings or ["matched"]) == [cause]
    assert words in explained["conclusion"]


def test_a_pool_without_grid_jobs_is_not_excused_by_an_entrypoints_probe_name():
    """Its ads name no VO, and its probe dies ten days after it was renamed."""
    jobs = days_of(*range(30), every=6 * HOUR)
    export(
        gracc.from_htcondor(each, CE if each.end < MIDNIGHT + 5 * DAY else gracc.HTCONDOR_PROBE)
        for each in jobs
        if each.end < MIDNIGHT + 15 * DAY
    )
    corehours.ingest(HTCONDOR.write(jobs))
    assert each_alone(25, 26) == ["drift"] * 2


def test_an_access_point_is_not_excused_by_the_entrypoint_that_shares_its_source():
    Path("a").write_text(ads(jobs := days_of(-1, 0, 1), ROUTED, "ce.example.edu"))
    Path("b").write_text(ads(days_of(-1, 0, 1, owner="alice")))
    export(gracc.from_htcondor(each, CE, "ce.example.edu") for each in jobs)
    assert statuses(0, 0, paths=["a", "b"], probes=[CE, gracc.HTCONDOR_PROBE]) == ["drift"]


def test_explain_finds_a_second_document_on_another_day():
    documents = HTCONDOR.documents(jobs := days_of(0, 1, 2))
    export([*documents, documents[5] | {"EndTime": "2026-03-03T11:00:00Z"}])
    corehours.ingest(HTCONDOR.write(jobs))
    [explained] = cli_json("explain", jobs[5].number)
    assert "GRACC counts it 2 times" in explained["conclusion"]


def test_a_removed_job_that_is_lacking_drifts_after_a_days_ingest_as_after_a_full_one():
    theirs = HTCONDOR.document(job(7, end=12 * HOUR + 7, fate="removed"))
    del theirs["CreateTime"]
    export([*HTCONDOR.documents(jobs := days_of(-1, 0, 1, 15)), theirs])
    mine = job(8, end=15 * DAY + 23 * HOUR + 7, fate="removed")
    Path("extract").write_text("".join(htcondor.ad(each) + "\n" for each in [*jobs, mine]))
    corehours.ingest("extract", first=MONDAY, last=MONDAY + timedelta(6))
    assert statuses(0, 0) == statuses(0, 0, paths="extract") == ["drift"]
