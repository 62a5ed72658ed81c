"""Real history against what OSG's own probe made of it, and the notebook's published day."""

import json
import random
import re
from dataclasses import replace
from pathlib import Path

import classad2
import pytest

import corehours
from corehours.demo import gracc, htcondor
from tests.helpers import SAMPLES, cli, cli_json, export, job

pytestmark = pytest.mark.usefixtures("after_the_samples")


def documents(path):
    return [json.loads(line) for line in (SAMPLES / path).read_text().splitlines()]


def drifting(result):
    rows = result.findings.to_pylist()
    return sorted((row["job_id"], row["cause"]) for row in rows if row["cause"] != "not_reported")


def test_htcondor_lost_exactly_job_34(load):
    result = corehours.reconcile(
        SAMPLES / "htcondor/spool-later",
        day="2027-01-02",
        gracc=load(documents("gracc/htcondor.jsonl")),
    )
    [day] = result.days
    assert drifting(result) == [("34.0", "missing_in_gracc")]
    assert {name: share.jobs for name, share in day.causes.items()} == {
        "matched": 66, "not_reported": 9, "missing_in_gracc": 1,
    }  # fmt: skip
    assert (day.status, day.probes) == ("drift", ["condor-ap:ap01.example.org"])
    assert (day.gracc.jobs, day.gracc.core_hours) == (66, 447 / 3600)


def test_grid_engine_lost_32_and_44_and_counts_job_10s_tasks_twice(load):
    result = corehours.reconcile(
        SAMPLES / "gridengine/accounting",
        day="2027-01-02",
        gracc=load(documents("gracc/gridengine.jsonl")),
    )
    [day] = result.days
    assert drifting(result) == [
        *[("10", "double_counted")] * 3,
        ("32", "missing_in_gracc"),
        ("44", "missing_in_gracc"),
    ]
    assert (day.local.core_hours, day.gracc.core_hours) == (181 / 3600, 215 / 3600)
    assert day.causes["double_counted"].core_hours == 36 / 3600


def test_a_real_entrypoint_overstates_one_job_and_loses_anothers_number(load):
    folder = SAMPLES / "gridengine-ce"
    Path("corehours.toml").write_text(
        f'[sources.ce]\npath = "{folder}/history"\n'
        f'[sources.cluster]\npath = "{folder}/accounting"\nusers = ["osg*", "cms*"]\nvia = "ce"\n'
    )
    result = corehours.reconcile(
        day="2027-01-04", gracc=load(documents("gridengine-ce/gracc.jsonl"))
    )
    entrypoint, cluster = ({name: s.jobs for name, s in day.causes.items()} for day in result.days)
    assert entrypoint == {"matched": 7, "not_reported": 7}
    assert cluster == {"clock_differs": 5, "between_polls": 1, "cores_differ": 1, "not_reported": 1}
    # The sample is four minutes of its day.
    assert [day.status for day in result.days] == ["incomplete", "drift"]
    assert cli_json("sql", "SELECT round(sum(core_hours) * 3600) AS s FROM site_jobs") == [
        {"s": 2064}
    ]


def test_htcondor_23s_parallel_jobs_reconcile_from_raw_history():
    """The probe sends a parallel job with the cores of one node."""
    path = SAMPLES / "htcondor/parallel-23/history"
    ads = classad2.parseAds(re.sub(r"(?m)^\*\*\*.*", "", path.read_text()), classad2.ParserType.Old)
    export(
        {"GlobalJobId": f"condor.{ad['GlobalJobId']}", "ProbeName": "condor-ap:ap01.example.org", "EndTime": gracc.iso(ad["CompletionDate"]),
         "WallDuration": ad["RemoteWallClockTime"], "Processors": ad.eval("MachineAttrCpus0" if "MachineAttrCpus0" in ad else "RequestCpus")}
        for ad in ads
        if ad["ClusterId"] != 2 and ad["JobUniverse"] in (5, 11) and ad.get("CompletionDate")
    )  # fmt: skip
    result = corehours.reconcile(path, day="2027-01-04")
    assert (result.status, result.days[0].local.jobs) == ("drift", 7)
    assert drifting(result) == [("2.0", "missing_in_gracc")]


def jobs_adding_up_to(count, wall, core_hours, first_number, **changes):
    """They have eight cores or one, but for one job that takes up the remainder on two."""
    extra = round(core_hours * 3600) - wall
    usual = wall // count
    wide, rest = divmod(extra, 7 * usual)
    shapes = [(usual, 8)] * wide + [(rest, 2)] + [(usual, 1)] * (count - wide - 2)
    shapes.append((wall - sum(seconds for seconds, _ in shapes), 1))
    sunday = -2500 * 86400  # 2019-04-28
    return [
        job(
            first_number + n,
            sunday + 4 + n * 86390 // count,
            seconds,
            cores,
            is_payload=True,
            **changes,
        )
        for n, (seconds, cores) in enumerate(shapes)
    ]


@pytest.fixture
def notebooks_day():
    completed = jobs_adding_up_to(19_324, 219_802_559, 344_436.75, 1)
    removed = jobs_adding_up_to(78, 222_711_384 - 219_802_559, 1_073.23, 50_000, fate="removed")
    Path("extract").write_text("".join(htcondor.ad(each) + "\n" for each in reversed(completed)))
    removed = [replace(each, end=each.end + 600) for each in removed]
    return [gracc.from_htcondor(each, "condor:ap.example.edu") for each in completed + removed]


def test_the_notebooks_day_reconciles_as_it_did(notebooks_day):
    export(notebooks_day)
    ran = cli("reconcile", "extract", "--day", "2019-04-28")
    lines = [" ".join(line.split()) for line in ran.out.splitlines()]
    assert ran.status == 0
    for start in (
        "Local 19,324 219,802,559 344,436.75 00:00:04",
        "GRACC 19,402 222,711,384 345,509.98 00:00:04",
        "Difference +0.40% +1.32% +0.31%",
        "removed 78 +1,073.23 explained",
        "OK: 0.00% unexplained",
    ):
        assert any(line.startswith(start) for line in lines), ran.out


def test_the_notebooks_day_less_one_percent_exits_1_and_lists_them(notebooks_day):
    lost = set(random.Random(1).sample(range(19_324), 194))
    export(each for n, each in enumerate(notebooks_day) if n not in lost)
    ran = cli("reconcile", "extract", "--day", "2019-04-28")
    assert ran.status == 1
    assert "... and 184 more; --jobs lists them all." in ran.out
    listed = cli_json("reconcile", "--day", "2019-04-28", "--jobs")
    assert {row["job_id"] for row in listed if row["cause"] == "missing_in_gracc"} == {
        f"{n + 1}.0" for n in lost
    }
