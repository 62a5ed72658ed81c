"""What is expected of GRACC where the history, or the way to GRACC, is not the usual one."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

import corehours
from corehours.demo import gracc, htcondor
from corehours.schedulers.gridengine.reader import AccountingReader
from tests.helpers import (
    DAY,
    GRIDENGINE,
    HOUR,
    HTCONDOR,
    MONDAY,
    ads,
    days_of,
    export,
    job,
    statuses,
    summary_of,
)

pytestmark = pytest.mark.slow

JOBS, CE = days_of(0, 1, 2), "htcondor-ce:ce.example.edu"


def test_a_job_with_wall_time_has_run_though_its_table_has_no_start():
    rows = (
        f"{htcondor.global_id(j, htcondor.SCHEDD)} osg01 4 {j.submit} {j.end} 3600.0 1\n"
        for j in JOBS
    )
    Path("jobs.txt").write_text(
        "GlobalJobId Owner JobStatus QDate EnteredCurrentStatus RemoteWallClockTime RequestCpus\n"
        + "".join(rows)
    )
    export(HTCONDOR.documents(days_of(0, 2)))
    assert statuses(1, 1, paths="jobs.txt") == ["drift"]


@pytest.mark.parametrize(
    ("credited", "status"), [({"atlas": 4, "cms": 8}, "drift"), ({"cms": 12}, "ok")]
)
def test_a_correction_of_one_vo_does_not_excuse_another(credited, status):
    names = ["atlas"] * 4 + ["Unknown"] * 3 + ["cms"] * 5
    documents = [HTCONDOR.document(j) | {"VOName": names[n % 12]} for n, j in enumerate(JOBS)]
    summary = [
        row
        for vo, hours in credited.items()
        for row in summary_of(documents, VOName=vo, CoreHours=hours)
    ]
    export([*documents, *summary])
    Path("history").write_text(ads(JOBS, 'x509UserProxyVOName = "cms"\n'))
    assert statuses(1, 1, paths="history") == [status]


def test_payloads_are_expected_where_an_access_points_probe_runs_beside_an_entrypoints():
    grid = days_of(*range(20), every=8 * 3600)
    payloads = [
        replace(j, number=j.number + 1, owner="bob")
        for j in grid
        if j in days_of(1, 10, 19, every=8 * 3600)
    ]

    def more(j):
        return (
            'MATCH_EXP_JOBGLIDEIN_ResourceName = "FNAL"\n'
            if j in payloads
            else 'RoutedFromJobId = "1.0"\n'
        )

    Path("history").write_text(
        "".join(ads([j], more(j)) for j in sorted(grid + payloads, key=lambda j: j.end))
    )
    sent = (HTCONDOR.document(j) | {"ResourceType": "Payload"} for j in payloads[:3] + payloads[6:])
    export([*(gracc.from_htcondor(j, CE) for j in grid), *sent])
    assert statuses(9, 11, paths="history") == ["ok", "drift", "ok"]


def test_a_pool_behind_a_hosted_entrypoint_is_compared_by_totals(load):
    HTCONDOR.write(JOBS)
    theirs = [
        gracc.from_htcondor(replace(j, number=j.number + 7), CE, "ce.example.edu") for j in JOBS
    ]
    result = corehours.reconcile(
        "history", first=MONDAY, last=MONDAY + timedelta(2), probes=CE, gracc=load(theirs[:30])
    )
    assert [(day.status, day.compared) for day in result.days] == [
        ("ok", "totals"),
        ("ok", "totals"),
        ("drift", "totals"),
    ]


def test_a_hosted_cluster_with_local_users_is_told_to_set_users():
    local = [replace(j, number=j.number + 1, owner="abc"[n % 3]) for n, j in enumerate(JOBS)]
    GRIDENGINE.write(sorted(JOBS + local, key=lambda j: j.end))
    export(gracc.from_htcondor(j, CE, "ce.example.edu") for j in JOBS)
    [day] = corehours.reconcile("accounting", day=MONDAY + timedelta(1), probes=CE).days
    assert (day.status, 'users = ["osg01"]' in day.diagnosis[0]) == ("incomplete", True)


def test_a_vo_that_the_summary_corrects_only_in_part_is_drift():
    documents = [HTCONDOR.document(j) | {"VOName": "Unknown"} for j in JOBS]
    export(
        [
            *documents,
            *summary_of(documents, VOName="cms", CoreHours=7),
            *summary_of(documents, VOName="Unknown", CoreHours=5),
        ]
    )
    Path("history").write_text(ads(JOBS, 'x509UserProxyVOName = "cms"\n'))
    assert statuses(1, 1, paths="history") == ["drift"]


def test_an_access_point_in_an_entrypoints_source_has_no_exemption():
    own = [replace(j, owner="bob") if j in days_of(1) else j for j in JOBS]
    Path("history").write_text(ads(own[:1], 'x509UserProxyVOName = "osg"\n') + ads(own[1:]))
    Path("ce").write_text(ads(JOBS, 'RoutedFromJobId = "1.0"\n', "ce.example.edu"))
    export(
        [
            *HTCONDOR.documents(days_of(0, 2)),
            *(gracc.from_htcondor(j, CE, "ce.example.edu") for j in JOBS),
        ]
    )
    assert statuses(1, 1, paths=["history", "ce"]) == ["drift"]


def test_a_hosted_pool_has_the_leeway_of_the_entrypoints_clock():
    late = job(7, end=2 * DAY - 30, cores=8)
    HTCONDOR.write(sorted([*JOBS, late], key=lambda j: j.end))
    export(
        gracc.from_htcondor(j, CE, "ce.example.edu")
        for j in [*JOBS, job(7, end=2 * DAY + 30, cores=8)]
    )
    assert statuses(1, 2, paths="history", probes=CE) == ["ok", "ok"]
    export(gracc.from_htcondor(j, CE, "ce.example.edu") for j in JOBS)
    assert statuses(1, 2, probes=CE) == ["drift", "ok"]


@pytest.mark.parametrize(
    ("runs", "number", "fate"), [(3, 3, "completed"), (2, None, "removed"), (1, 2, "removed")]
)
def test_a_job_that_was_held_and_released_is_one_however_it_ends(runs, number, fate):
    lines = [job(n, end=DAY + n * 4 * HOUR + 7) for n in range(1, runs + 1)]
    whole = replace(lines[0], end=lines[-1].end + 60, wall=runs * HOUR, fate=fate)

    def link(n):
        return 'RoutedFromJobId = "1.0"\nGridJobId = "batch sge %s"\n' % (
            f"sge/20260303/{n}" if n else "ce_9619"
        )

    by_end = sorted([*JOBS, whole], key=lambda j: j.end)
    Path("history").write_text(
        "".join(ads([j], link(number if j is whole else j.number)) for j in by_end)
    )
    GRIDENGINE.write(sorted(JOBS + lines, key=lambda j: j.end))
    Path("corehours.toml").write_text(
        '[sources.ce]\npath = "history"\n[sources.cluster]\npath = "accounting"\nusers = ["*"]\nvia = "ce"\n'
    )
    export(gracc.from_htcondor(j, CE) for j in by_end)
    assert statuses(1, 1, source="cluster") == ["ok"]


def test_two_schedds_under_one_probe_can_have_a_source_each():
    for name in "ab":
        Path(name).write_text(ads(JOBS, schedd=name))
        corehours.ingest(name, source=name)
    export(gracc.from_htcondor(j, schedd=name) for j in JOBS for name in "ab")
    assert statuses(1, 1) == ["ok", "ok"]


def test_a_hosted_pools_users_are_expected_with_a_vo_or_not():
    lost = [replace(j, number=j.number + 1, owner="osg02") for j in JOBS]
    Path("history").write_text(
        "".join(
            ads([a], 'x509UserProxyVOName = "osg"\n') + ads([b])
            for a, b in zip(JOBS, lost, strict=True)
        )
    )
    Path("corehours.toml").write_text(
        f'[sources.pool]\npath = "history"\nusers = ["osg*"]\nprobes = ["{CE}"]\n'
    )
    export(gracc.from_htcondor(j, CE, "ce.example.edu") for j in JOBS)
    assert statuses(1, 1) == ["drift"]


def test_a_local_job_is_no_drift_while_the_days_that_show_its_entrypoint_are_skipped():
    grid = days_of(0, 2)
    link = {True: 'RoutedFromJobId = "1.0"\n', False: ""}
    Path("history").write_text(
        "".join(
            ads(
                [j if j in grid else replace(j, owner="bob")],
                link[j in grid and 2 < j.end % DAY // HOUR < 22],
            )
            for j in JOBS
        )
    )
    export(gracc.from_htcondor(j, CE) for j in grid)
    corehours.ingest("history", day=MONDAY + timedelta(1))
    assert (statuses(1, 1, probes=CE), statuses(1, 1, paths="history", probes=CE)) == (
        ["incomplete"],
        ["ok"],
    )


def test_a_torn_line_weighs_as_much_as_the_line_that_it_swallows():
    torn = GRIDENGINE.record(job(1))[:30] + GRIDENGINE.record(job(2, wall=2 * DAY, cores=64))
    assert AccountingReader().legible_core_hours(torn) == 3072


def hosted_pool(history, documents):
    Path("history").write_text(history)
    export(documents)
    [day] = corehours.reconcile("history", day=MONDAY + timedelta(1), probes=CE).days
    return day


def test_a_hosted_pool_without_users_is_not_ok_while_gracc_lacks_an_owner():
    tokens = [replace(j, number=j.number + 1, owner="osg02") for j in JOBS]
    pairs = zip(JOBS, tokens, strict=True)
    history = "".join(ads([a], 'x509UserProxyVOName = "osg"\n') + ads([b]) for a, b in pairs)
    day = hosted_pool(history, (gracc.from_htcondor(j, CE, "ce.example.edu") for j in JOBS))
    assert (day.status, 'users = ["osg01"]' in day.diagnosis[0]) == ("incomplete", True)


@pytest.mark.parametrize(
    ("raw", "summary", "status"),
    [
        ("osg", None, "drift"),
        ("Unknown", None, "drift"),
        ("Unknown", "cms", "ok"),
        ("/cms/Role=pilot", None, "ok"),
        ("https://tokens.example.edu", None, "ok"),
    ],
)
def test_a_hosted_pools_hours_under_another_vo_are_drift(raw, summary, status):
    theirs = [gracc.from_htcondor(j, CE, "ce.example.edu") | {"VOName": raw} for j in JOBS]
    summaries = summary_of(theirs, VOName=summary) if summary else []
    day = hosted_pool(ads(JOBS, 'x509UserProxyVOName = "cms"\n'), theirs + summaries)
    assert (day.status, day.leading_cause) == (status, "vo_differs" if status == "drift" else None)


def test_an_entrypoints_probe_holds_back_local_jobs_under_its_old_name_too():
    pilots, local = days_of(0, 1, 2), days_of(0, 1, 2, every=3 * HOUR + 60, owner="alice")
    routed = 'RoutedFromJobId = "1.0"\nx509UserProxyVOName = "osg"\n'
    jobs = sorted(pilots + local, key=lambda each: each.end)
    Path("history").write_text("".join(ads([j], routed * (j.owner != "alice")) for j in jobs))
    export(gracc.from_htcondor(each, "condor:ap.example.edu") for each in pilots)
    assert statuses(1, 1, paths="history") == ["ok"]
