"""Random faults come back exactly, with the books balanced, whatever the period."""

import random
from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest

import corehours
from corehours.demo import gracc
from corehours.demo.gracc import changed, iso
from tests.helpers import DAY, HOUR, MIDNIGHT, MONDAY, both_schedulers, export, job

pytestmark = pytest.mark.slow

FAULTS = {
    "missing_in_gracc": lambda d, j: [],
    "duplicate_in_gracc": lambda d, j: [d, d | {"GratiaVersion": "2"}],
    "cores_differ": lambda d, j: [changed(d, Processors=j.cores + 3, WallDuration=j.wall + 9)],
    "wall_differs": lambda d, j: [changed(d, WallDuration=j.wall + 1)],
    "time_differs": lambda d, j: [
        d | {"EndTime": iso(j.end + 5 * HOUR + 1), "StartTime": iso(j.start + 5 * HOUR)}
    ],
    "other_probe": lambda d, j: [d | {"ProbeName": "condor:elsewhere.example.org"}],
    "missing_locally": lambda d, j: [d],
}


@both_schedulers
@pytest.mark.parametrize("seed", range(6))
def test_planted_faults_come_back(scheduler, seed):
    rng = random.Random(seed)
    jobs = [
        job(1, end=-2 * DAY),
        *scheduler.jobs(days=4, per_day=150, seed=seed),
        job(2, end=7 * DAY),
    ]
    local, documents, planted = [], [], set()
    for each in jobs:
        fault = rng.choice(list(FAULTS)) if rng.random() < 0.08 and each.number > 2 else None
        if not gracc.is_sent(each):
            local.append(each)
            continue
        document = scheduler.document(each)
        local += [] if fault == "missing_locally" else [each]
        documents += FAULTS[fault](document, each) if fault else [document]
        planted |= {(document["GlobalJobId"], fault)} if fault else set()
    rng.shuffle(documents)
    export(documents)
    probe = scheduler.document(jobs[0])["ProbeName"]
    period = {"first": MONDAY - timedelta(1), "last": MONDAY + timedelta(5)}

    result = corehours.reconcile(scheduler.write(local), probes=probe, **period)

    found = [row for row in result.findings.to_pylist() if row["cause"] in FAULTS]
    assert {(row["gracc_id"], row["cause"]) for row in found} == planted
    assert max(Counter((row["gracc_id"], row["day"]) for row in found).values()) == 1
    assert set(result.findings["cause"].to_pylist()) <= {*FAULTS, "other_day", "not_reported"}
    for day in result.days:
        start = MIDNIGHT + (day.day - MONDAY).days * DAY
        ended = [j for j in local if j.fate != "task" and start <= j.end < start + DAY]
        causes = sum(round(share.core_hours * 3600) for share in day.causes.values())
        assert round(day.local.core_hours * 3600) == sum(j.wall * j.cores for j in ended)
        assert round(day.local.core_hours * 3600) + causes == round(day.gracc.core_hours * 3600)
        assert (day.status == "drift") == any(row["day"] == day.day for row in found)
    credited = sum(d["WallDuration"] * d["Processors"] for d in documents) - 2 * HOUR
    assert round(sum(day.gracc.core_hours for day in result.days) * 3600) == credited
    for day in rng.sample(result.days, 2):
        [alone] = corehours.reconcile(day=day.day, probes=probe).days
        assert replace(alone, checked_at=day.checked_at) == day
