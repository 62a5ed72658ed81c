"""Each cause and each rule of the verdict, on a handful of jobs."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine

import corehours
from corehours.demo import gracc, htcondor
from corehours.demo.gracc import changed, iso
from tests.helpers import (
    DAY,
    GRIDENGINE,
    HOUR,
    HTCONDOR,
    MIDNIGHT,
    MONDAY,
    append,
    both_schedulers,
    cli,
    cli_json,
    days_of,
    export,
    job,
)

TUESDAY = MONDAY + timedelta(1)
EDGES = [job(9001, end=-5 * DAY), job(9002, end=9 * DAY)]
"""Jobs on other days, so that the history covers the ones under test."""


def check(jobs, documents, scheduler=HTCONDOR, config="", edges=EDGES, **options):
    Path("corehours.toml").write_text(config)
    export([*scheduler.documents(edges), *documents])
    options.setdefault("first", MONDAY)
    options.setdefault("last", options["first"])
    return corehours.reconcile(scheduler.write([*edges, *jobs]), **options).days


def books(day):
    return {name: (share.jobs, round(share.core_hours, 6)) for name, share in day.causes.items()}


def removed_on_tuesday(**changes):
    return replace(job(1, cores=2), fate="removed", end=MIDNIGHT + DAY + HOUR, **changes)


def test_a_removed_job_is_minus_on_one_day_and_plus_on_the_other():
    monday, tuesday = check([each := removed_on_tuesday()], [HTCONDOR.document(each)], last=TUESDAY)
    assert (books(monday), books(tuesday)) == ({"other_day": (1, 2)}, {"other_day": (1, -2)})
    assert (monday.status, tuesday.status) == ("ok", "ok")


def test_other_day_never_hides_a_difference_in_usage():
    document = changed(HTCONDOR.document(each := removed_on_tuesday()), Processors=5)
    monday, tuesday = check([each], [document], last=TUESDAY)
    assert (books(monday), books(tuesday)) == ({"cores_differ": (1, 5)}, {"cores_differ": (1, -2)})
    assert (monday.unexplained_core_hours, tuesday.unexplained_core_hours) == (3, 3)


@both_schedulers
def test_a_job_dated_on_another_day_is_not_missing_on_either(scheduler):
    document = scheduler.document(job(1)) | {"EndTime": iso(job(1).end + 3 * DAY)}
    [monday] = check([job(1)], [document], scheduler)
    [thursday] = corehours.reconcile(day=MONDAY + timedelta(3)).days
    assert (books(monday), books(thursday)) == ({"time_differs": (1, -1)}, {"time_differs": (1, 1)})


def test_removed_is_explained_only_for_an_extract_without_removed_jobs():
    documents = HTCONDOR.documents([job(1, end=5), job(2, fate="removed"), job(3, end=DAY - 5)])
    export(documents)
    extract = "".join(htcondor.ad(each) + "\n" for each in (job(1, end=5), job(3, end=DAY - 5)))
    for lake, text, cause in [
        ("a", extract, "removed"),
        ("b", extract + htcondor.ad(job(4, fate="removed")) + "\n", "missing_locally"),
        ("c", extract.replace("\n\n", "\n***\n"), "missing_locally"),
    ]:
        Path("input").write_text(text)
        assert books(corehours.reconcile("input", day=MONDAY, lake=lake).days[0])[cause] == (1, 1)


@both_schedulers
def test_users_says_whose_jobs_gracc_should_have(scheduler):
    jobs = [job(1), job(2, owner="chem01", cores=4), job(3, owner="bio01", cores=2)]
    config = f'[sources.site]\npath = "{scheduler.file}"\nusers = ["osg*"]'
    [day] = check(jobs, scheduler.documents([jobs[0], jobs[2]]), scheduler, config)
    assert books(day) == {"matched": (1, 0), "not_reported": (1, -4), "unexpected_in_gracc": (1, 0)}
    assert (day.unexplained_core_hours, day.unexplained_percent) == (2, pytest.approx(200 / 3))


def test_a_routed_jobs_source_in_gracc_is_double_counted():
    jobs = [job(1, fate="routed source"), job(2)]
    [day] = check(jobs, map(HTCONDOR.document, jobs))
    assert books(day) == {"matched": (1, 0), "double_counted": (1, 1)}


def test_a_source_of_only_routed_sources_points_to_the_batch_schedd():
    export([])
    ran = cli("reconcile", HTCONDOR.write([job(1, fate="routed source")]), "--day", MONDAY)
    assert ran.status == 2
    assert "read the batch schedd's spool" in ran.err


def test_batch_and_payload_jobs_of_one_access_point_both_match():
    jobs = [job(1), job(2, is_payload=True)]
    [day] = check(jobs, HTCONDOR.documents(jobs))
    assert (books(day), day.failed_checks) == ({"matched": (2, 0)}, [])


def test_errors_never_cancel():
    first, second = HTCONDOR.documents(jobs := [job(1, cores=2), job(2, cores=2)])
    [day] = check(jobs, [changed(first, Processors=1), changed(second, Processors=3)])
    assert (day.local.core_hours, day.gracc.core_hours) == (4, 4)
    assert (day.status, day.unexplained_core_hours) == ("drift", 2)


@pytest.mark.parametrize(
    ("lost", "config", "status"),
    [(1, "", "ok"), (2, "", "drift"), (2, "[checks]\ntolerance_percent = 0.2", "ok")],
)
def test_the_tolerance(lost, config, status):
    jobs = [job(n, end=86 * n + 200) for n in range(1000)]
    [day] = check(jobs, GRIDENGINE.documents(jobs[lost:]), GRIDENGINE, config, edges=[])
    assert (day.status, books(day)["missing_in_gracc"]) == (status, (lost, -lost))


def test_many_small_jobs_drift_by_their_count():
    [day] = check(
        [job(1, wall=100_000), job(2, wall=1)], HTCONDOR.documents([job(1, wall=100_000)])
    )
    assert (day.status, day.unexplained_percent < 0.1) == ("drift", True)


def test_cores_that_gracc_lacks_count_as_one_and_zero_stays_zero():
    first, second = HTCONDOR.documents(jobs := [job(1), job(2)])
    del first["Processors"]
    [day] = check(jobs, [first, changed(second, Processors=0)])
    assert books(day) == {"matched": (1, 0), "cores_differ": (1, -1)}


def test_a_wrapped_job_number_is_not_mistaken_for_the_earlier_job():
    long_ago = job(1, end=-90 * DAY)
    [day] = check([job(1)], GRIDENGINE.documents([long_ago]), GRIDENGINE)
    assert books(day) == {"missing_in_gracc": (1, -1)}


def test_another_sites_job_with_the_same_id_is_not_ours():
    theirs = gracc.from_gridengine(job(1, end=13 * HOUR, wall=5), "sge:other.example.org")
    [day] = check([job(1)], [theirs], GRIDENGINE)
    assert (books(day), day.probes) == ({"missing_in_gracc": (1, -1)}, [gracc.GRIDENGINE_PROBE])


def test_every_probe_that_reports_the_source_is_found_and_remembered():
    renamed = gracc.from_htcondor(job(2), "condor:old.example.edu")
    [day] = check([job(1), job(2)], [HTCONDOR.document(job(1)), renamed])
    assert (day.status, day.probes) == ("ok", [gracc.HTCONDOR_PROBE, "condor:old.example.edu"])
    export([gracc.from_htcondor(job(3), "condor:old.example.edu")])
    assert "missing_locally" in corehours.reconcile(day=MONDAY).days[0].causes


def test_one_job_under_a_strangers_probe_does_not_bring_in_the_strangers_jobs():
    strangers = [
        gracc.from_htcondor(job(n), "condor:x.example.org", "x.example.org") for n in range(5)
    ]
    strayed = gracc.from_htcondor(job(2), "condor:x.example.org")
    [day] = check([job(1), job(2)], [HTCONDOR.document(job(1)), strayed, *strangers])
    assert books(day) == {"matched": (2, 0)}


def test_a_resend_under_another_probe_is_a_duplicate():
    documents = [HTCONDOR.document(job(1)), gracc.from_htcondor(job(1), "condor:new.example.edu")]
    [day] = check([job(1)], documents, probes=gracc.HTCONDOR_PROBE)
    assert books(day) == {"matched": (1, 0), "duplicate_in_gracc": (1, 1)}


def test_expected_jobs_with_none_in_gracc_is_drift():
    [day] = check([job(1)], [], edges=[])
    assert (day.status, day.probes) == ("drift", [])


@pytest.mark.parametrize(
    ("hours", "cause", "status"),
    [(24.5, "pending", "incomplete"), (26, "missing_in_gracc", "drift")],
)
def test_a_job_is_pending_for_two_hours(hours, cause, status):
    with time_machine.travel(MIDNIGHT + hours * HOUR):
        [day] = check([job(1, end=23 * HOUR)], [], edges=EDGES[:1])
    assert (list(day.causes), day.status) == ([cause], status)


def test_a_day_that_is_not_over_is_incomplete_but_drift_outranks_that():
    with time_machine.travel(MIDNIGHT + 20 * HOUR):
        assert check([job(1)], HTCONDOR.documents([job(1)]), edges=[])[0].status == "incomplete"
        assert check([job(1), job(2)], HTCONDOR.documents([job(1)]), edges=[])[0].status == "drift"


def test_an_empty_day_is_ok_only_inside_the_history():
    days = check([], [], first=MONDAY + timedelta(7), last=MONDAY + timedelta(9))
    assert [day.status for day in days] == ["ok", "ok", "incomplete"]


def test_documents_from_before_the_history_make_a_day_incomplete():
    [day] = check([job(2)], HTCONDOR.documents([job(1, end=HOUR), job(2)]), edges=[])
    assert (day.status, books(day)["outside_history"]) == ("incomplete", (1, 1))


def test_rejects_make_their_day_incomplete():
    export(GRIDENGINE.documents(jobs := [*days_of(0), job(2, end=DAY + 5)]))
    append(GRIDENGINE.write(jobs), "broken\n")
    ran = cli("reconcile", "accounting", "--from", MONDAY, "--to", TUESDAY, "--format", "json")
    assert (ran.status, [day["status"] for day in ran.json]) == (2, ["ok", "incomplete"])
    assert "1 record of gridengine could not be read" in ran.err


@pytest.mark.parametrize(
    ("odd", "warning"),
    [
        (replace(job(1), start=job(1).end + 5), "end before they start"),
        (replace(job(1), wall=-5), "negative"),
        (replace(job(1), wall=2 * HOUR), "more wall time than passed"),
        (job(1, wall=400 * DAY), "over a year"),
    ],
)
def test_unhealthy_data_warns_without_failing(odd, warning):
    [day] = check([odd], GRIDENGINE.documents([odd]), GRIDENGINE)
    [failed] = day.failed_checks
    assert (day.status, failed.suite, warning in failed.message) == ("ok", "health", True)


def test_a_table_without_ids_cannot_be_reconciled():
    export([])
    Path("table").write_text("Owner QDate\nosg01 1772400000\n")
    assert "without GlobalJobId" in cli("reconcile", "table").err


def stored():
    verdicts = cli_json("sql", "SELECT status FROM verdicts")
    return [row["status"] for row in verdicts], [
        row["job_id"] for row in cli_json("sql", "FROM findings")
    ]


def test_verdicts_and_findings_are_kept_and_a_recheck_replaces_them():
    check([job(1)], [])
    assert stored() == (["drift"], ["1.0"])
    check([job(1)], HTCONDOR.documents([job(1)]))
    assert stored() == (["ok"], [])


def test_a_failed_run_or_another_gracc_never_replaces_a_verdict():
    check([job(1)], [])
    ran = cli(
        "reconcile", "--day", MONDAY, "--gracc", export(HTCONDOR.documents([job(1)]), "other.jsonl")
    )
    assert (ran.status, "stay as they are" in ran.err) == (0, True)
    Path("gracc.jsonl").write_text('{"_source": {"Pro')
    assert cli("reconcile", "--day", MONDAY).status == 2
    assert stored() == (["drift"], ["1.0"])
