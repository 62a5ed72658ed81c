"""A real server and an export of the same documents answer each search alike, and rightly."""

from collections import Counter
from datetime import timedelta

import pyarrow as pa
import pytest

from corehours import config
from corehours.demo.gracc import changed, hit, iso
from corehours.gracc.documents import CREDITED, HOURLY, Search, SummaryRow, to_table
from corehours.gracc.opening import open_gracc
from tests.helpers import DAY, GRIDENGINE, HOUR, HTCONDOR, MIDNIGHT, MONDAY, export, job

CONDOR, SGE = "condor-ap:ap.example.edu", "sge:master.example.edu"
NOON = (MIDNIGHT + 12 * HOUR) * 1000


def document(number, scheduler=HTCONDOR, fields=(), **changes):
    probe = CONDOR if scheduler is HTCONDOR else SGE
    made = changed(scheduler.document(job(number, **changes)), ProbeName=probe, **dict(fields))
    return {name: value for name, value in made.items() if value is not None}


DOCUMENTS = [
    document(1, cores=2, fields={"CreateTime": iso(MIDNIGHT + DAY)}),
    document(2, end=12 * HOUR + 60, fields={"Processors": 0}),
    document(3, end=12 * HOUR + 120, wall=0, fields={"Processors": 0, "GPUs": "many"}),
    document(4, fields={"GPUs": "2", "VOName": None, "CpuDuration": None}),
    document(5, end=-3 * DAY, owner="osg02"),
    *(document(10 + n, GRIDENGINE, host=f"node{n * 700}", owner="osg03") for n in range(5)),
    document(20, fields={"Quarantine": "odd"}),
]
IDS = [each["GlobalJobId"] for each in DOCUMENTS]
SUMMARY = {
    "_index": "gracc.osg.summary",
    "_id": "1",
    "_source": {"ProbeName": SGE, "SiteName": "S", "EndTime": iso(MIDNIGHT), "CoreHours": 5.0},
}


@pytest.fixture(params=["server", "export"])
def gracc(request, monkeypatch):
    if request.param == "server":
        monkeypatch.setattr("corehours.gracc.server.PAGE", 2)
        server = request.getfixturevalue("server")
        server.add([*DOCUMENTS, SUMMARY])
        location = server.url
    else:
        location = export([*DOCUMENTS, *DOCUMENTS, SUMMARY])
    with open_gracc(location, config.Gracc()) as opened:
        yield opened


def test_every_method_honours_every_field(gracc):
    hosts = [f"SGE:node{n}.example.edu:" for n in range(2500)]
    schedd = IDS[0].partition("#")[0] + "#"
    for search, wanted in [
        (Search(), IDS[:10]),
        (Search(origins=[schedd]), IDS[:5]),
        (Search(origins=hosts + hosts), IDS[5:9]),
        (Search(origins=[*hosts, schedd]), IDS[:9]),
        (Search(origins=[schedd.upper(), schedd[1:]]), []),
        (Search(origins=[schedd], ended=(NOON, NOON + 120_000)), [*IDS[:2], IDS[3]]),
        (Search(ids=IDS[3:], other_than=[SGE]), IDS[3:5]),
        (Search(probes=[SGE]), IDS[5:10]),
        (Search(origins=[schedd], quarantined=True), IDS[10:]),
        *((Search(**{field: []}), []) for field in ("origins", "ids", "probes")),
    ]:
        found = {id for page in gracc.find(search) for id in page["gracc_id"].to_pylist()}
        assert found == set(wanted)
        assert sum(gracc.hourly(search)["jobs"].to_pylist()) == len(wanted)
        owners = {each["LocalUserId"] for each in DOCUMENTS if each["GlobalJobId"] in wanted}
        assert sorted(gracc.credited(search)["owner"].to_pylist()) == sorted(owners)


def test_documents_are_added_up_by_the_hour(gracc):
    rows = gracc.hourly(Search(probes=[CONDOR], ended=(NOON, NOON + DAY * 1000)))
    assert rows.schema == HOURLY
    keys = HOURLY.names[:6]
    sums = [(name, "sum") for name in HOURLY.names[6:-2]]
    added = rows.group_by(keys).aggregate([*sums, ("first_end_ms", "min"), ("last_end_ms", "max")])
    assert Counter(tuple(row.values()) for row in added.to_pylist()) == Counter(
        [
            (NOON, CONDOR, "EXAMPLE", "osg", "Batch", None, 3, 1, 7200, 2, 5400, 3 * NOON + 180_000, NOON, NOON + 120_000),
            (NOON, CONDOR, "EXAMPLE", None, "Batch", 2, 1, 0, 3600, 1, 0, NOON, NOON, NOON),
        ]
    )  # fmt: skip


def test_who_is_credited_on_each_day(gracc):
    rows = gracc.credited(Search())
    assert rows.schema == CREDITED
    assert sorted(tuple(row.values()) for row in rows.to_pylist()) == [
        (MONDAY - timedelta(3), CONDOR, "osg02"),
        (MONDAY, CONDOR, "osg01"),
        (MONDAY, SGE, "osg03"),
    ]


def test_the_summary_names_its_probe(gracc):
    assert gracc.summary(Search(probes=[SGE])) == [SummaryRow(MONDAY, "S", None, 5, SGE)]
    assert gracc.summary(Search(probes=[CONDOR])) == []


def test_a_document_has_its_cpu_time_and_when_it_was_sent(gracc):
    row = pa.concat_tables(gracc.find(Search(ids=IDS[:1]))).to_pylist()[0]
    assert (row["cpu"], row["sent_ms"]) == (3600, (MIDNIGHT + DAY) * 1000)


@pytest.mark.parametrize("value", ["soon", "NaN", "inf", True, {"a": 1}, [1, 2]], ids=str)
@pytest.mark.parametrize("beside", [[], DOCUMENTS[:1]], ids=["alone", "among others"])
def test_an_unreadable_value_that_no_hour_rests_on_is_null(value, beside):
    odd = DOCUMENTS[0] | dict.fromkeys(("GPUs", "CpuDuration", "CreateTime"), value)
    row = to_table([hit(each) for each in (odd, *beside)]).to_pylist()[0]
    assert (row["gpus"], row["cpu"], row["sent_ms"]) == (None, None, None)
