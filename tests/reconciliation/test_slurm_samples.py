"""Real Slurm dumps against their entrypoint's history and what OSG's probe made of that."""

import csv
import json
import re
from pathlib import Path

import pytest

import corehours
from tests.helpers import SAMPLES, cli, cli_json, export

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("after_the_samples")]

DAY = "2027-01-04"
RUNS = {
    "24.11": ("24.11/after/all.psv", "24.11/ce"),
    "26.05": ("26.05/after/all.psv", "26.05/ce"),
    "held": ("held-at-ce/all.psv", "held-at-ce"),
}
CLUSTER = '[sources.campus]\npath = "{}"\ntimezone = "America/Chicago"\nusers = ["osg*", "cms01"]\n'


class Sample:
    def __init__(self, name, *, hosted=False, dump=None):
        own_dump, self.folder = (SAMPLES / "slurm" / each for each in RUNS[name])
        with (self.folder / "slurm-against-ce.tsv").open() as file:
            self.ads = list(csv.DictReader(file, delimiter="\t"))
        self.hits = list(map(json.loads, (self.folder / "gracc.jsonl").read_text().splitlines()))
        export(self.hits)
        via = f'via = "ce"\n[sources.ce]\npath = "{self.folder}/history"'
        probe = 'probes = ["htcondor-ce:ce.example.edu"]'
        config = CLUSTER.format(dump or own_dump) + (probe if hosted else via)
        Path("corehours.toml").write_text(config)

    def check(self):
        result = corehours.reconcile(source="campus", day=DAY)
        [self.day], self.findings = result.days, result.findings.to_pylist()
        explained = sum(share.core_hours for share in self.day.causes.values())
        assert self.day.local.core_hours + explained == pytest.approx(self.day.gracc.core_hours)
        return self


def routed_id(finding):
    return re.search(r"#(\d+\.\d+)#|$", finding["gracc_id"] or "")[1]


def implied_cause(ad):
    if ad["slurm_wall"] == "0":
        return "not_reported"
    if not ad["RemoteWallClockTime"]:
        return "between_polls"
    if ad["slurm_cpus"] not in ("", ad["gracc_processors"]):
        return "cores_differ"
    return "suspended" if ad["case"] == "suspended" else "clock_differs"


@pytest.mark.parametrize(("name", "seconds"), [("24.11", 12_828), ("26.05", 12_782), ("held", 444)])
def test_each_routed_ad_gets_the_cause_that_its_runs_imply(name, seconds):
    sample = Sample(name).check()
    ads = [ad for ad in sample.ads if ad["case"] != "sbatch_refuses"]
    linked = [each for each in sample.findings if routed_id(each)]
    assert {(routed_id(each), each["cause"]) for each in linked} == {
        (ad["routed_id"], implied_cause(ad)) for ad in ads
    }
    numbers = {(routed_id(each), each["job_id"]) for each in linked}
    by_directory = {("4.0", "1"), ("3.0", "2")} if name == "held" else set()
    assert (
        numbers
        == {(ad["routed_id"], ad["slurm_id"]) for ad in ads if ad["slurm_id"]} | by_directory
    )
    assert {each["cause"] for each in sample.findings if each not in linked} <= {"not_reported"}
    assert sample.day.gracc.core_hours * 3600 == pytest.approx(
        sum(int(ad["gracc_core_seconds"]) for ad in ads)
    )
    total = "SELECT round(sum(core_hours) * 3600) AS seconds FROM site_jobs"
    assert cli_json("sql", total) == [{"seconds": seconds}]
    if name == "24.11":
        hours = {cause: round(each.core_hours * 3600) for cause, each in sample.day.causes.items()}
        assert (hours["between_polls"], hours["suspended"]) == (-72, 736 - 544)
        assert sample.day.status == "drift"
        assert "Job 11 has 1 for 2. A removed job's ad" in " ".join(sample.day.diagnosis)
        assert "2.7.0" not in " ".join(sample.day.diagnosis)


@pytest.mark.parametrize(("name", "right"), [("24.11", 2), ("26.05", 2), ("held", 1)])
def test_with_the_ads_withheld_no_pair_is_wrong(name, right):
    """All the jobs started within 20 seconds and ran for minutes, so few can be told apart."""
    sample = Sample(name, hosted=True).check()
    true = {(ad["routed_id"], ad["slurm_id"]) for ad in sample.ads}
    true |= {("4.0", "1"), ("3.0", "2")} if name == "held" else set()
    pairs = {
        (routed_id(f), f["job_id"]) for f in sample.findings if f["local_end"] and f["gracc_end"]
    }
    assert (pairs - true, len(pairs)) == (set(), right)
    assert (sample.day.compared, sample.day.status != "ok") == ("totals", True)


def test_only_a_routed_ad_that_left_for_a_cluster_keeps_its_directory():
    corehours.ingest(SAMPLES / "slurm/held-at-ce/history")
    rows = cli_json(
        "sql", "SELECT job_id, attributes['Iwd'] AS dir FROM jobs WHERE attributes IS NOT NULL"
    )
    assert {row["job_id"]: row["dir"] for row in rows} == {
        "3.0": "/var/lib/condor-ce/spool/2/0/cluster2.proc0.subproc0",
        "4.0": "/var/lib/condor-ce/spool/1/0/cluster1.proc0.subproc0",
    }


def test_explain_shows_sacct_s_row_and_resend_writes_the_entrypoints_ad():
    sample = Sample("24.11")
    export(hit for hit in sample.hits if not re.search("#(26|42)", hit["_source"]["GlobalJobId"]))
    resent = corehours.resend(out="out", day=DAY, source="campus")
    assert (sorted(row["file"] for row in resent.rows), resent.is_complete) == (
        ["history.26.0", "history.42.0"],
        True,
    )
    assert 'slurm/20270104/6"' in Path("out/history.42.0").read_text()

    def explained(job):
        return cli_json("explain", job, "--source", "campus")

    [suspended] = explained(5)
    assert (suspended["cause"], "|cms01|" in suspended["record"]) == ("suspended", True)
    assert "between two of its entrypoint's polls" in cli("explain", 15, "--source", "campus").out
    assert {each["job_id"] for each in explained(47)} == {"47+0", "47+1"}
    tasks = explained(46)
    assert all(re.search(rf"(^|\|){each['job_id']}\|", each["record"]) for each in tasks)
    assert {each["job_id"][:3] for each in tasks} == {"46_"}
