"""Each output of condor_history is read right, or refused with the form to use."""

import json
import subprocess
from pathlib import Path

import pytest

import corehours
from corehours.schedulers.recognise import NotHistoryError, recognise
from tests.helpers import SAMPLES, cli, contents, count, parse, select
from tests.services import peers

HISTORY = SAMPLES / "htcondor/spool/history"
COLUMNS = "Owner Cmd Args RequestCpus RemoteWallClockTime EnteredCurrentStatus JobStatus".split()
ADS = json.loads((SAMPLES / "htcondor/output/history.json").read_text(errors="replace"))


def condor_history(*arguments):
    command, environment = peers.condor_history("-file", HISTORY, *arguments)
    return subprocess.run(command, env=environment, capture_output=True, check=True).stdout


def essentials(parsed):
    rows = parsed.jobs.select(["job_id", "owner", "command", "wall_seconds", "status"]).to_pylist()
    return sorted(rows, key=lambda row: row["job_id"])


@pytest.mark.service
@pytest.mark.parametrize("key", [["GlobalJobId"], ["ClusterId", "ProcId"]], ids=" ".join)
@pytest.mark.parametrize(
    "style", "h th h, jh jth jh, lh Vh Vth Vh, Vth, rh rth rh, lrng lVng".split()
)
def test_autoformat_is_read_right(style, key):
    parsed = parse(condor_history(f"-af:{style}", *key, *COLUMNS))
    assert (essentials(parsed), parsed.rejects) == (essentials(parse(HISTORY.read_bytes())), [])


@pytest.mark.service
@pytest.mark.parametrize("form", ["-long", "-json", "-jsonl", "-xml", "-af:jth"])
def test_ads_without_a_global_id_are_a_table(form):
    names = ",".join(["ClusterId", "ProcId", *COLUMNS])
    wanted = COLUMNS if form.startswith("-af") else ["-attributes", names]
    Path("extract").write_bytes(condor_history(form, *wanted))
    corehours.ingest("extract")
    assert select("DISTINCT source") == [("htcondor-table",)]
    assert essentials(parse(Path("extract").read_bytes())) == essentials(
        parse(HISTORY.read_bytes())
    )


@pytest.mark.service
@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["-wide"],
        ["-attributes", "Owner,ClusterId"],
        ["-json", "-attributes", "Owner,JobStatus"],
        ["-format", "%s ", "Owner", "-format", "%d\n", "ClusterId"],
        ["-af", "ClusterId", "ProcId", "QDate", *COLUMNS],
        *(
            [f"-af:{style}", "GlobalJobId", *COLUMNS]
            for style in "j t , n nh ng gh l lt l, lg lV lr jl jlh ln lrn lVn lng jlng".split()
        ),
    ],
    ids=lambda arguments: " ".join(arguments[:2]),
)
def test_other_outputs_are_refused_with_the_form_to_use(arguments):
    with pytest.raises(NotHistoryError, match="-long"):
        recognise(condor_history(*arguments))


LAYOUTS = {
    "one line": json.dumps,
    "compact": lambda ads: json.dumps(ads, separators=(",", ":"), ensure_ascii=False) + "\n",
    "indented": lambda ads: json.dumps(ads, indent=2) + "\n",
    "tabs": lambda ads: json.dumps(ads, indent="\t"),
    "not indented": lambda ads: json.dumps(ads, indent=0),
    "an ad a line": lambda ads: "[" + ",\n".join(map(json.dumps, ads)) + "]\n",
    "indented ads": lambda ads: "".join(json.dumps(ad, indent=2) + "\n" for ad in ads),
    "ads on one line": lambda ads: "".join(map(json.dumps, ads)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_json_in_any_layout(layout, small_chunks):
    Path("ads").write_text(LAYOUTS[layout](ADS))
    assert corehours.ingest("ads").warnings == []
    corehours.ingest(SAMPLES / "htcondor/output/history.json", lake="other")
    assert (count(), contents()) == (66, contents("other"))


def test_damage_to_one_line_of_json_costs_only_that_ad():
    ads = [{"GlobalJobId": f"ap#{n}.0#1", "Files": [{"a": 1}, {"b": "},{"}]} for n in (1, 2, 3)]
    parsed = parse(json.dumps(ads).replace('2.0#1"', "2.0#1"))
    assert (parsed.jobs["job_id"].to_pylist(), len(parsed.rejects)) == (["1.0", "3.0"], 1)


@pytest.mark.parametrize("wrapped", [{"jobs": ADS[:2]}, {"1.0": ADS[0]}], ids=["list", "by id"])
def test_json_that_wraps_its_ads_is_refused(wrapped):
    Path("ads").write_text(json.dumps(wrapped, indent=2))
    ran = cli("ingest", "ads")
    assert (ran.status, "jq -c" in ran.err) == (2, True)


def test_a_traces_damaged_first_row_is_not_taken_for_a_title():
    first, second = (SAMPLES / "htcondor/output/trace.af-tab").read_text().splitlines()[:2]
    cells = first.split("\t")
    parsed = parse("March\n" + "\t".join([*cells[:5], "n/a", *cells[6:]]) + f"\n{second}\n")
    assert (parsed.jobs.num_rows, len(parsed.rejects)) == (1, 1)


def test_the_id_column_is_no_decimal_number():
    parsed = parse(" ID   Owner RemoteWallClockTime\n 3.10 a     1.0\n 3.1  a     1.0\n")
    assert parsed.jobs["job_id"].to_pylist() == ["3.10", "3.1"]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("x509userproxysubject, Owner, RequestCpus, Cmd\n/O=A, LLC, bob, 8, /x", ("bob", 8, "/x")),
        ("x509userproxysubject, Owner, RequestCpus, Cmd\n/O=A, bob, 8, /x, y", ("bob", 8, "/x, y")),
        ("x509userproxysubject, Owner, RequestCpus, Args\n/O=A, LLC, bob, 8, ", ("bob", 8, None)),
        ("ProjectName Owner RequestCpus Cmd Args\nbob 8 /x a b", ("bob", 8, "/x")),
        ("ProjectName Owner RequestCpus Cmd Args\nbob 8 /x a", ("bob", 8, "/x")),
        ("x509userproxysubject, Owner, Cmd\n/O=A, LLC, bob, /x", None),
        ("Owner,RequestCpus,RemoteWallClockTime,Cmd\nbob,8,3,600,/x", None),
        ("Owner,RequestCpus,RemoteWallClockTime\nbob,8,3,600", None),
        ("Owner Args MemoryUsage RequestCpus\nbob a ((ResidentSetSize + 1023) / 1024) 8", None),
    ],
)
def test_a_surplus_cell_goes_only_where_it_alone_can_be(table, expected):
    parsed = parse(table + "\n")
    rows = parsed.jobs.select(["owner", "cores", "command"]).to_pylist()
    assert [tuple(row.values()) for row in rows] == ([expected] if expected else [])
    assert ["-af:th" in reject.reason for reject in parsed.rejects] == ([] if expected else [True])
