import gzip
import json
from datetime import datetime
from pathlib import Path

import pytest

from corehours.demo.gracc import hit
from tests.helpers import HTCONDOR, MONDAY, cli, job

JOBS = [job(1), job(2, cores=4)]
DOCUMENTS = HTCONDOR.documents(JOBS)
HITS = [hit(document) for document in DOCUMENTS]


def lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def respelt(**changes):
    return lines(d | {name: change(d[name]) for name, change in changes.items()} for d in DOCUMENTS)


def reconcile(data, name="gracc.jsonl"):
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    return cli(
        "reconcile", HTCONDOR.write(JOBS), "--day", MONDAY, "--gracc", name, "--format", "json"
    )


FORMS = {
    "hits": lines(HITS),
    "bare documents": lines(DOCUMENTS),
    "BOM, CRLF and blank lines": "\ufeff" + lines(HITS).replace("\n", "\r\n\r\n"),
    "exported twice": lines(HITS * 2),
    "an array": json.dumps(HITS, indent=2),
    "a search's reply": json.dumps({"hits": {"total": {"value": 2}, "hits": HITS}}, indent=2),
    "with quarantine": lines([*HITS, hit(DOCUMENTS[0] | {"Quarantine": "x"})]),
    "numbers as text": respelt(Processors=str, WallDuration=str),
    "times without a zone": respelt(EndTime=lambda text: text[:-1].replace("T", " ")),
    "times in another zone": respelt(
        EndTime=lambda text: text.replace("12:00:00Z", "07:00:00.000-05:00")
    ),
    "epoch milliseconds": respelt(
        EndTime=lambda text: int(datetime.fromisoformat(text).timestamp()) * 1000
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_export_as_people_make_it(form):
    [day] = reconcile(FORMS[form]).json
    assert (day["causes"], day["gracc"]["core_hours"]) == (
        {"matched": {"jobs": 2, "core_hours": 0}},
        5,
    )


def test_a_compressed_export():
    assert reconcile(gzip.compress(lines(HITS).encode()), "gracc.jsonl.gz").status == 0


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (lines(HITS)[:-30], "line 2: not JSON"),
        ("ProbeName,EndTime\n", "line 1: not JSON"),
        (lines([{"took": 3}]), "not one of GRACC's raw documents"),
        (respelt(WallDuration=lambda _: "PT1H"), "WallDuration = 'PT1H'"),
        (respelt(EndTime=lambda _: "03/02/2026 12:00"), "ISO 8601"),
        (json.dumps({"hits": {"total": {"value": 9}, "hits": HITS}}), "2 of the 9 documents"),
    ],
    ids=range(6),
)
def test_a_damaged_export_is_an_error_not_a_smaller_total(data, words):
    ran = reconcile(data)
    assert (ran.status, ran.out) == (2, "")
    assert words in ran.err
