"""Hours under the wrong site or VO, on 0 cores, or short in the summary, are lost hours."""

import itertools
from dataclasses import replace
from pathlib import Path

import pytest
import time_machine

import corehours
from corehours.demo import gracc
from corehours.demo.gracc import changed
from tests.helpers import (
    DAY,
    HOUR,
    HTCONDOR,
    MIDNIGHT,
    MONDAY,
    ads,
    cli,
    cli_json,
    days_of,
    export,
    job,
    statuses,
    summary_of,
)

pytestmark = pytest.mark.slow

JOBS = days_of(-1, 0, 1, cores=2)
CMS = 'x509UserProxyVOName = "cms"\n'


@pytest.fixture(autouse=True)
def five_days_later():
    with time_machine.travel(MIDNIGHT + 5 * DAY):
        yield


def monday(raw, summary=None, history=None, load=export, **options):
    documents = [changed(document, **raw) for document in HTCONDOR.documents(JOBS)]
    location = load(documents + ([] if summary is None else summary_of(documents, **summary)))
    Path("history").write_text(history or ads(JOBS))
    Path("corehours.toml").write_text(f'[sources.s]\npath = "history"\nsite = "{gracc.SITE}"')
    [day] = corehours.reconcile(day=MONDAY, gracc=location, **options).days
    return day


@pytest.mark.parametrize("totals", [False, True])
@pytest.mark.parametrize(
    ("raw", "summary", "status", "unexplained", "remark"),
    [
        ({"SiteName": "OTHER"}, None, "drift", 24, "credited to OTHER rather than EXAMPLE"),
        ({"SiteName": "OTHER"}, {"SiteName": "OTHER"}, "drift", 24, "Mend SiteName"),
        ({"SiteName": "OTHER", "VOName": "Unknown"}, {}, "ok", 0, ""),
        ({"SiteName": "example"}, None, "ok", 0, ""),
        ({}, {"SiteName": "OTHER"}, "drift", 24, "to another SiteName"),
        ({}, {"CoreHours": 5}, "drift", 19, "still 79.17% short"),
        ({}, {"CoreHours": 48}, "ok", 0, "50.00% off"),
        ({"VOName": "Unknown"}, None, "ok", 0, "unknown VO: 12"),
        ({"GPUs": "3"}, None, "ok", 0, "other GPUs"),
        ({"CpuDuration": 5}, None, "ok", 0, "another CPU time"),
    ],
)
def test_who_gets_the_credit(raw, summary, status, unexplained, remark, totals, load):
    day = monday(raw, summary, load=load, totals=totals)
    said = " ".join([check.message for check in day.failed_checks] + day.diagnosis)
    assert (day.status, day.unexplained_core_hours) == (status, pytest.approx(unexplained))
    assert remark in said if remark else not said


@pytest.mark.parametrize(("hours", "status"), [(47, "ok"), (49, "drift"), (367 * 24, "ok")])
def test_a_short_summary_drifts_from_two_days_on_and_for_a_year(hours, status):
    with time_machine.travel(MIDNIGHT + DAY + hours * HOUR):
        day = monday({}, {"CoreHours": 5})
    assert (day.status, day.failed_checks[-1].measure.startswith("summary")) == (status, True)


@pytest.mark.parametrize("totals", [False, True])
@pytest.mark.parametrize(
    ("named", "credited", "summary", "status"),
    [
        (CMS, "atlas", None, "drift"),
        (CMS, "/atlas/Role=pilot", None, "drift"),
        (CMS, "Unknown", None, "drift"),
        (CMS, None, None, "drift"),
        (CMS, "atlas", "atlas", "drift"),
        (CMS, "Unknown", "cms", "ok"),
        (CMS, "CMS", None, "ok"),
        (CMS, "/cms/Role=pilot/Capability=NULL", None, "ok"),
        (CMS, "https://cms-auth.web.cern.ch/", None, "ok"),
        (CMS, "https://tokens.example.org", None, "ok"),
        ('orig_AuthTokenIssuer = "https://chtc.cs.wisc.edu/icecube"\n', "IceCube", None, "ok"),
        ('orig_AuthTokenIssuer = "https://chtc.cs.wisc.edu/icecube"\n', "GLOW", None, "drift"),
        ('orig_AuthTokenIssuer = "https://tokens.example.org"\n', "atlas", None, "ok"),
        ("", "atlas", None, "ok"),
    ],
)
def test_a_vo_has_one_name_however_it_is_spelt(named, credited, summary, status, totals):
    day = monday(
        {"VOName": credited}, summary and {"VOName": summary}, ads(JOBS, named), totals=totals
    )
    assert (day.status, day.unexplained_core_hours) == (status, 24 * (status == "drift"))
    assert ("user-VO map" in "".join(day.diagnosis)) == (status == "drift")


def without_cores():
    names = ("RequestCpus =", "CpusProvisioned =", "MachineAttrCpus0 =", "CumulativeSlotTime =")
    return "".join(line for line in ads(JOBS).splitlines(True) if not line.startswith(names))


@pytest.mark.parametrize("totals", [False, True])
def test_wall_time_on_no_cores_is_drift_of_one_core_at_least(totals):
    day = monday({"Processors": 0}, history=without_cores(), totals=totals)
    assert (day.status, list(day.causes), day.unexplained_core_hours) == ("drift", ["no_cores"], 12)
    assert "give 0 cores" in day.diagnosis[0]


def test_a_record_that_lacks_its_cores_proves_nothing_against_gracc():
    day = monday({}, history=without_cores())
    assert (day.status, list(day.causes)) == ("incomplete", ["partial_record"])


def test_wrong_names_go_into_the_ticket():
    monday({"SiteName": "OTHER"})
    assert cli_json("resend", MONDAY, "--out", "out") == []
    assert Path("out/ticket.csv").read_text().count("site_differs") == 12


def test_a_correction_to_another_vo_is_no_correction():
    atlas = 'x509UserProxyVOName = "atlas"\n'
    right = [replace(each, number=each.number + 500_000, cores=1) for each in JOBS]
    sent = [changed(d, VOName="uscms") for d in HTCONDOR.documents(JOBS)]
    fine = [changed(d, VOName="atlas") for d in HTCONDOR.documents(right)]
    export(sent + fine + summary_of(sent, VOName="cms") + summary_of(fine, VOName="atlas"))
    Path("history").write_text(ads(sorted(JOBS + right, key=lambda each: each.end), atlas))
    [day] = corehours.reconcile("history", day=MONDAY).days
    assert (day.status, day.leading_cause, day.unexplained_core_hours) == (
        "drift",
        "vo_differs",
        24,
    )


def test_totals_see_two_vos_that_have_swapped_their_jobs():
    tokens = [replace(each, number=each.number + 500_000, cores=4) for each in JOBS]
    records = [(j.end, ads([j], CMS)) for j in JOBS] + [(j.end, ads([j])) for j in tokens]
    Path("history").write_text("".join(text for _, text in sorted(records)))
    sent = [changed(d, VOName="osg") for d in HTCONDOR.documents(JOBS)]
    export(sent + [changed(d, VOName="cms") for d in HTCONDOR.documents(tokens)])
    assert corehours.reconcile("history", day=MONDAY, totals=True).status == "drift"


def test_a_document_that_was_just_sent_is_not_yet_missed_in_the_summary():
    removed = job(7, wall=5 * HOUR, fate="removed")
    removed.end = MIDNIGHT + 5 * DAY - 4 * HOUR
    jobs = days_of(*range(-1, 5))
    documents = HTCONDOR.documents(jobs)
    late = HTCONDOR.document(removed) | {"CreateTime": "2026-03-06T20:10:00Z"}
    export([*documents, late, *summary_of(documents)])
    history = HTCONDOR.write(sorted([*jobs, removed], key=lambda each: each.end))
    assert corehours.reconcile(history, day=MONDAY).status == "ok"


def test_a_short_summary_that_totals_find_is_stored_and_can_be_accepted():
    assert monday({}, {}).status == "ok"
    assert monday({}, {"CoreHours": 12}, totals=True).status == "drift"
    assert cli("accept", MONDAY, "--reason", "ticket 1").status == 0
    assert not monday({}, {"CoreHours": 12}, totals=True).is_open
    assert monday({}, {"CoreHours": 6}).is_open


def two_vos(raw, *summary, **options):
    """12 core-hours a day of CMS and 36 of ATLAS."""
    cms = [replace(j, cores=1) for j in JOBS]
    atlas = [replace(j, number=j.number + 1, cores=3) for j in JOBS]
    history = (
        ads([a], CMS) + ads([b], CMS.replace("cms", "atlas"))
        for a, b in zip(cms, atlas, strict=True)
    )
    Path("history").write_text("".join(history))
    documents = [
        HTCONDOR.document(j) | {"VOName": name}
        for jobs, name in zip((cms, atlas), raw, strict=True)
        for j in jobs
    ]
    export(
        documents
        + [
            row
            for vo, hours in summary
            for row in summary_of(documents, VOName=vo, CoreHours=hours)
        ]
    )
    [day] = corehours.reconcile("history", day=MONDAY, **options).days
    return day.status, [check.measure for check in day.failed_checks]


def test_the_summary_may_split_one_wrong_name_between_two_vos():
    assert two_vos(["Unknown"] * 2, ("cms", 12), ("atlas", 36)) == ("ok", [])
    assert two_vos(["Unknown"] * 2, ("cms", 6), ("atlas", 42))[0] == "drift"


@pytest.mark.parametrize("totals", [False, True])
@pytest.mark.parametrize(
    "other", ["atlas", "Unknown", "osg", "/cms/Role=pilot", "https://atlas-auth.cern.ch/"]
)
def test_a_vo_that_the_summary_alone_takes_away_is_a_warning(other, totals):
    warnings = ["summary_other_vo_percent"] * (other != "atlas")
    assert two_vos(["cms", "atlas"], ("cms", 12), (other, 36), totals=totals) == ("ok", warnings)


@pytest.mark.parametrize(
    ("summarised", "status"),
    [(("cms", "https://new.example/"), "ok"), (("Unknown", "cms"), "drift")],
)
def test_an_unknown_issuers_correction_is_not_that_of_jobs_without_a_vo(summarised, status):
    jobs, issuer = days_of(0, 1, 2, every=HOUR), "https://new.example/"
    kinds = [
        ("x509UserProxyVOName", "cms", "Unknown"),
        *[("orig_AuthTokenIssuer", issuer, issuer)] * 2,
    ]
    text, documents = "", []
    for each, (attribute, named, credited) in zip(jobs, itertools.cycle(kinds), strict=False):
        text += ads([each], f'{attribute} = "{named}"\n')
        documents.append(HTCONDOR.document(each) | {"VOName": credited})
    Path("history").write_text(text)
    summary = [
        row
        for raw, name in zip(("Unknown", issuer), summarised, strict=True)
        for row in summary_of([d for d in documents if d["VOName"] == raw], VOName=name)
    ]
    export(documents + summary)
    assert statuses(1, 1, paths="history") == [status]
