"""A scheduler from outside the package works with no other change."""

import ast
import re
from pathlib import Path

import pytest

import corehours
from corehours.demo import entrypoint, gracc
from corehours.schedulers import registry
from tests.helpers import GRIDENGINE, MONDAY, ROOT, cli, cli_json, days_of, export
from tests.schedulers.tally import Tally

JOBS = list(entrypoint.without_arrays(days_of(-1, 0, 1, cores=2)))
CONFIG = '[sources.ce]\npath = "ce"\n[sources.cluster]\npath = "logs"\nvia = "ce"\n'


@pytest.fixture(autouse=True)
def tally(monkeypatch):
    monkeypatch.setattr(registry, "SCHEDULERS", dict(registry.SCHEDULERS))
    registry.register(Tally())


def log(jobs):
    lines = (f"{j.number} {j.owner} {j.queue} {j.submit} {j.start} {j.end} {j.cores}" for j in jobs)
    return "".join(f"TALLY {line}\n" for line in lines)


def write_site():
    forwarded = list(entrypoint.forward(1, JOBS))
    Path("logs").mkdir()
    Path("logs/tally.log.1").write_text(log(JOBS[:15]))
    Path("logs/tally.log").write_text(log(JOBS[15:]))
    Path("logs/notes").write_text("no history\n")
    Path("ce").write_text("".join(each.records().replace(" sge", " tly") for each in forwarded))
    Path("corehours.toml").write_text(CONFIG)
    export(each.document() for each in forwarded)
    return forwarded


def hours(view, where="true"):
    query = f"SELECT round(sum(core_hours), 3) AS hours FROM {view} WHERE {where}"
    assert corehours.connect().sql(query).fetchall() == [(cli_json("sql", query)[0]["hours"],)]
    return cli_json("sql", query)[0]["hours"]


def test_it_is_ingested_reconciled_through_its_entrypoint_explained_and_reported():
    forwarded = write_site()
    assert corehours.ingest().sources["cluster"].new_jobs == len(JOBS)
    assert corehours.ingest(again=True).sources["cluster"].new_jobs == 0
    [verdict] = corehours.reconcile(source="cluster", day=MONDAY).days
    assert (verdict.status, verdict.compared, verdict.gracc.jobs) == ("ok", "jobs", 12)

    lost = forwarded.pop(18)
    export(each.document() for each in forwarded)
    result = corehours.reconcile(source="cluster", day=MONDAY)
    drifting = [row for row in result.findings.to_pylist() if row["unexplained_core_hours"]]
    assert [(row["job_id"], row["cause"], row["note"]) for row in drifting] == [
        (str(lost.line.number), "missing_in_gracc", "entrypoint to GRACC")
    ]
    [job] = cli_json("explain", lost.line.number, "--source", "cluster")
    assert (job["cause"], job["record"]) == ("missing_in_gracc", log([lost.line]))

    assert hours("site_jobs") == hours("jobs", "scheduler = 'tally'") == 2 * len(JOBS)
    assert [row["core_hours"] for row in cli_json("report", "usage")] == [2 * len(JOBS)]
    assert [row["scheduler"] for row in cli_json("status")] == ["htcondor", "tally"]


def test_two_schedulers_behind_one_entrypoint_may_use_the_same_numbers():
    forwarded = write_site()
    others = list(entrypoint.forward(2, entrypoint.without_arrays(days_of(-1, 0, 1, wall=1800))))
    for each in others:
        each.ad.number += 1000
    GRIDENGINE.write([each.line for each in others])
    both = [(each.ad.end, each.records().replace(" sge", " tly")) for each in forwarded]
    both += [(each.ad.end, each.records()) for each in others]
    Path("ce").write_text("".join(text for _, text in sorted(both)))
    Path("corehours.toml").write_text(CONFIG + '[sources.old]\npath = "accounting"\nvia = "ce"\n')
    export(each.document() for each in (*forwarded, *others))
    days = corehours.reconcile(day=MONDAY).days
    assert [(day.status, day.gracc.jobs) for day in days] == [("ok", 24), ("ok", 12), ("ok", 12)]
    assert hours("site_jobs") == 2.5 * len(JOBS)


def test_its_own_probe_is_found_by_its_id_rules():
    Path("tally.log").write_text(log(JOBS))
    documents = [
        gracc.from_gridengine(job) | {"GlobalJobId": f"tally:head/{job.number}"} for job in JOBS
    ]
    export([*documents, documents[18] | {"GlobalJobId": "tally:head/777", "Checksum": "x"}])
    findings = corehours.reconcile("tally.log", day=MONDAY).findings.to_pylist()
    assert [(row["job_id"], row["cause"]) for row in findings] == [("777", "missing_locally")]


def test_a_lake_with_an_unknown_scheduler_says_so():
    write_site()
    corehours.ingest()
    del registry.SCHEDULERS["tally"]
    assert "a scheduler that this corehours does not know" in cli("report", "usage").err


def test_no_schedulers_name_steers_code_elsewhere():
    """A name may stand in a sentence for people, but no value or import has one."""
    name = re.compile(r"condor|gridengine|\bsge\b", re.IGNORECASE)
    found = []
    for file in (*ROOT.glob("src/**/*.py"), *ROOT.glob("plugins/**/*.py")):
        if not {"schedulers", "demo"} & {*file.relative_to(ROOT).parts}:
            for node in ast.walk(ast.parse(file.read_text())):
                text = getattr(node, "module", None) or getattr(node, "value", None)
                if isinstance(text, str) and " " not in text and name.search(text):
                    found.append(text)
    for file in ROOT.glob("transforms/**/*.sql"):
        found += name.findall(re.sub("--.*", "", file.read_text()))
    assert found == ["Resource_condor-JobStatus"]  # A field of GRACC's documents.
