"""HTCondor's ads and tables, read as jobs or as rejects."""

import csv
import re
import subprocess

import classad2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corehours.demo import htcondor
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.htcondor import expressions
from corehours.schedulers.htcondor.attributes import Attributes
from corehours.schedulers.htcondor.history import HistoryReader
from tests.helpers import HTCONDOR, SAMPLES, job, parse
from tests.services import peers

SPOOL = b"".join(path.read_bytes() for path in sorted((SAMPLES / "htcondor/spool").iterdir()))
BANNER = "*** Offset = 0\n"


def values_of(data):
    ads = HistoryReader().split(Chunk.of(data))
    return Attributes(ads.written, len(ads.starts))


def one(lines, attributes=()):
    parsed = parse(htcondor.ad(job(1), more=lines + "\n") + BANNER, attributes)
    assert parsed.rejects == []
    [row] = parsed.jobs.to_pylist()
    return row


def sample_job(job_id):
    [row] = [row for row in parse(SPOOL).jobs.to_pylist() if row["job_id"] == job_id]
    return row


def test_values_equal_htcondors_own_record_by_record():
    with (SAMPLES / "htcondor/output/oracle-evaluated.tsv").open() as file:
        names, *rows = ([cell.strip() for cell in row] for row in csv.reader(file, delimiter="\t"))
    values = values_of(SPOOL)
    ours = zip(
        *(values.text(name).fill_null("undefined").to_pylist() for name in names), strict=True
    )
    assert len(rows) == 66
    assert sorted(map(list, ours)) == sorted(rows)


def test_the_job_record_follows_the_oracle_record_by_record():
    with (SAMPLES / "htcondor/output/oracle-evaluated.tsv").open() as file:
        oracle = list(csv.DictReader(file, delimiter="\t"))
    jobs = {row["gracc_id"]: row for row in parse(SPOOL).jobs.to_pylist()}
    for row in oracle:
        ad = {k.strip(): None if v.strip() == "undefined" else v.strip() for k, v in row.items()}
        ours = jobs.pop(f"condor.{ad['GlobalJobId']}")
        assert ours["status"] == {"3": "removed", "4": "completed"}[ad["JobStatus"]]
        assert ours["submit_time"].timestamp() == int(ad["QDate"])
        assert ours["end_time"].timestamp() == (
            int(ad["CompletionDate"] or 0) or int(ad["EnteredCurrentStatus"])
        )
        assert ours["wall_seconds"] == float(ad["RemoteWallClockTime"])
        assert ours["cores"] == int(
            ad["MachineAttrCpus0"] or ad["CpusProvisioned"] or ad["RequestCpus"]
        )
        assert ours["requested_memory_mb"] == int(ad["RequestMemory"])
        assert ours["used_memory_mb"] == (ad["MemoryUsage"] and int(ad["MemoryUsage"]))
    assert not jobs


@pytest.mark.service
def test_generated_history_reads_as_condor_history_reads_it():
    path = HTCONDOR.write(HTCONDOR.jobs(per_day=200))
    names = ["GlobalJobId", "RemoteWallClockTime", "RequestMemory", "MemoryUsage", "Owner"]
    command, environment = peers.condor_history("-file", path, "-forwards", "-af", *names)
    theirs = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    values = values_of(path.read_bytes())
    ours = zip(
        *(values.text(name).fill_null("undefined").to_pylist() for name in names), strict=True
    )
    assert [" ".join(row) for row in ours] == theirs.stdout.splitlines()


@pytest.mark.parametrize(
    ("job_id", "expected"),
    [
        ("30.0", {"arguments": 'C:\\dir\\new\\table \\\\server\\share a\\"b end\\'}),
        ("32.0", {"arguments": '-x "old style" a\\nb'}),
        ("33.0", {"arguments": "héllo 日本語 🚀 <a&b>"}),
        ("34.0", {"arguments": "caf\ufffd"}),
        ("37.0", {"project": "lower", "cores": 2}),
        ("38.0", {"project": None}),
        ("19.0", {"exit_code": None, "exit_signal": 9}),
        ("17.0", {"gpus": 1}),
        ("8.0", {"core_hours": 48 / 3600, "allocated_core_hours": 27 / 3600}),
        ("24.0", {"core_hours": 10 / 3600, "allocated_core_hours": 30 / 3600}),
        ("39.0", {"gracc_skip": "DAGMan", "allocated_core_hours": 0, "evicted_seconds": None}),
        ("25.0", {"role": "routed_source", "core_hours": 0, "wall_seconds": 2}),
        ("31.0", {"role": "job", "routed": True, "cores": 4, "gracc_skip": None}),
        ("2.0", {"gracc_skip": "never started", "start_time": None, "used_memory_mb": None}),
    ],
)
def test_the_samples_cases(job_id, expected):
    row = sample_job(job_id)
    assert {name: row[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("REMOTEWALLCLOCKTIME = 5\nremotewallclocktime = 7.5", {"wall_seconds": 7.5}),
        ('  Owner="x"  \nOwnerOld = "y"', {"owner": "x"}),
        ('MachineAttrCpus0 = undefined\nMATCH_EXP_JOB_GLIDEIN_Cpus = "16"', {"cores": 16}),
        (
            'MachineAttrCpus0 = error\nMATCH_EXP_JOB_GLIDEIN_Cpus = "Unknown"\nCpusProvisioned = 2.7',
            {"cores": 2},
        ),
        (
            "MachineAttrCpus0 = undefined\nCpusProvisioned = undefined\n"
            "RequestCpus = TARGET.TotalCpus\nCumulativeSlotTime = 115200",
            {"cores": 32},
        ),
        ("RemoteWallClockTime = undefined", {"wall_seconds": None, "core_hours": None}),
        ("A = 2\nB = A * MY.A\nRequestMemory = B * 100", {"requested_memory_mb": 400}),
        ("RequestMemory = MemoryUsage\nMemoryUsage = RequestMemory", {"requested_memory_mb": None}),
        ("RequestMemory = time()", {"requested_memory_mb": None}),
        ("RequestMemory = " + "(" * 50_000 + "1" + ")" * 50_000, {"requested_memory_mb": None}),
        ("RequestMemory = " + "(" * 2000 + "1" + ")" * 2000 + "+", {"requested_memory_mb": None}),
        ('ProjectName = "a" == "b"', {"project": "false"}),
        ('MATCH_EXP_JOBGLIDEIN_ResourceName = "Site"', {"gracc_resource_type": "Payload"}),
        ('MATCH_EXP_JOBGLIDEIN_ResourceName = "Local Job"', {"gracc_skip": "local job"}),
        (
            'MachineAttrGLIDEIN_ResourceName0 = ""\nMATCH_EXP_JOBGLIDEIN_ResourceName = "Site"',
            {"gracc_resource_type": "Payload"},
        ),
        ('MachineAttrGLIDEIN_ResourceName0 = ""', {"gracc_resource_type": "Batch"}),
        ('MachineAttrCpus0 = "32.0"\nCpusProvisioned = 4', {"cores": 4}),
        ('MachineAttrCpus0 = strcat("3", "2.0")\nCpusProvisioned = 4', {"cores": 4}),
        ("MachineAttrCpus0 = 32.0\nCpusProvisioned = 4", {"cores": 32}),
        ('x509UserProxyVOName = "CMS"\nx509UserProxyFirstFQAN = "/cms/x"', {"vo": "CMS"}),
        ('x509UserProxyFirstFQAN = "/cms/x"\norig_AuthTokenIssuer = "https://a"', {"vo": "/cms/x"}),
        ('x509UserProxyVOName = ""\norig_AuthTokenIssuer = "https://a"', {"vo": "https://a"}),
        ('x509UserProxyVOName = ""', {"vo": None}),
        ('GratiaJobOrigin = "other"', {"gracc_skip": "local job"}),
        ("ExitSignal = 15", {"exit_signal": None, "exit_code": 0}),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_rules(lines, expected):
    row = one(lines)
    assert {name: row[name] for name in expected} == expected


def test_extra_attributes_are_kept_as_text():
    long_name = "A" * 70
    row = one(
        f'Sites = {{ "A","B" }}\nx = 1 + 2\n{long_name} = 4\nGone = undefined',
        ["Sites", "X", long_name, "Gone", "Absent"],
    )
    assert dict(row["attributes"]) == {"Sites": '{ "A","B" }', "X": "3", long_name: "4"}


def test_the_usual_memory_expressions_cost_no_call_per_job():
    request = "ifThenElse(MemoryUsage =!= undefined,MemoryUsage,(ImageSize + 1023) / 1024)"
    jobs = [job(n, used_kb=1025 + 5000 * n) for n in range(300)]
    text = "".join(htcondor.ad(each, more=f"RequestMemory = {request}\n") + BANNER for each in jobs)
    expressions.evaluate.cache_clear()
    table = parse(text).jobs
    assert table["requested_memory_mb"].to_pylist()[:3] == [2, 6, 11]
    assert expressions.evaluate.cache_info()[:2] == (0, 0)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda ad: ad + "RemoteWallClockTime = 12x\n", "RemoteWallClockTime is not a number"),
        (lambda ad: ad + "QDate = -5\n", "QDate is not a time"),
        (lambda ad: ad + "JobStatus = 2\n", "has not left the queue"),
        (lambda ad: re.sub("GlobalJobId.*\n", "", ad), "no GlobalJobId"),
        (lambda ad: "\0\0garbage\n", "no GlobalJobId"),
    ],
)
def test_a_bad_ad_is_rejected_and_its_neighbours_stay(damage, reason):
    first, last = htcondor.record(job(1)), htcondor.record(job(3))
    parsed = parse(first + damage(htcondor.ad(job(2))) + BANNER + last)
    assert parsed.jobs["job_id"].to_pylist() == ["1.0", "3.0"]
    [reject] = parsed.rejects
    assert reason in reject.reason
    assert len(first) <= reject.offset <= len(first) + 2


@pytest.mark.parametrize("before", ["RemoteWallClockTime", "GlobalJobId"])
def test_an_ad_torn_before_its_banner_does_not_take_the_next_one_with_it(before):
    torn = htcondor.ad(job(1)).partition(before)[0] + "RequestGpus = 4\n"
    parsed = parse(torn + htcondor.record(job(2)))
    assert parsed.jobs.select(["job_id", "gpus"]).to_pylist() == [{"job_id": "2.0", "gpus": None}]
    assert [(r.offset, r.reason[:9]) for r in parsed.rejects] == [(0, "cut short")]


def test_ads_joined_without_a_separator_are_not_taken_for_one():
    parsed = parse(htcondor.ad(job(1)) + htcondor.ad(job(2)) + "\n")
    assert parsed.jobs["job_id"].to_pylist() == ["2.0"]
    assert "blank line" in parsed.rejects[0].reason


@pytest.mark.parametrize(
    "text",
    [
        'ClusterId = x\nEnvironment = "KEY=hunter2"\nenv = "hunter2"\norig_environment = "hunter2"\n\n',
        'EY=hunter2 MORE=1"\nClusterId = 1\nRank = 0.Environment = "hunter2"\n' + BANNER,
        '{"ClusterId": 1,"Environment": "a\\"hunter2","Owner": "x"}\n{"Environment": "hunter2\n',
        '[\n{\n  "ClusterId": 1.5,\n  "Env": "hunter2"\n}\n]\n',
        '<classads>\n<c>\n    <a n="ClusterId"><r>1.5</r></a>\n    <a n="Environment"><s>hunter2</s></a>\n</c>\n',
        '1772400000:acct:x\n{"job_number": 1, "Environment": "hunter2"}\nEnv = "hunter2"\n',
        "ClusterId,Args,Environment,QDate\n1,a,A=1,hunter2,1772400000\n",
        "ClusterId\tQDate\tEnvironment\n1\t-1\thunter2\n",
    ],
)
def test_a_reject_never_keeps_the_environment(text):
    rejects = parse(text).rejects
    assert rejects
    assert not any("hunter2" in reject.text for reject in rejects)


NAMES = [
    "Alpha",
    "B",
    "Cmd",
    "MemoryUsage",
    "ResidentSetSize",
    "RequestMemory",
    "ImageSize",
    "AlphaBetaGamma",
]
names = st.sampled_from(NAMES).flatmap(lambda n: st.sampled_from([n, n.lower(), n.upper()]))
strings = st.text("ab \"=*#,'é日", max_size=6).map(lambda s: '"' + s.replace('"', '\\"') + '"')
leaves = st.one_of(
    st.integers(-5, 5000).map(str),
    st.sampled_from(["2.5", "1.5E-3", "true", "undefined", "error"]),
    names,
)
formulas = st.recursive(
    leaves,
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from(["+", "*", "/", "=!=", "<"]), inner).map(
            lambda p: f"({' '.join(p)})"
        ),
        st.tuples(inner, inner, inner).map(lambda p: f"ifThenElse({','.join(p)})"),
        names.map("MY.{}".format),
    ),
    max_leaves=4,
)
defaults = st.sampled_from(
    [
        "MemoryUsage = ((ResidentSetSize + 1023) / 1024)",
        "RequestMemory = ifThenElse(MemoryUsage =!= undefined,MemoryUsage,(ImageSize + 1023) / 1024)",
    ]
)
lines = st.one_of(defaults, st.tuples(names, st.one_of(strings, leaves, formulas)).map(" = ".join))


@settings(max_examples=300)
@given(st.lists(st.lists(lines, min_size=1, max_size=9).map("\n".join), min_size=1, max_size=5))
def test_generated_ads_have_the_values_that_classad2_gives(ads):
    values = values_of("".join(f"{ad}\n{BANNER}" for ad in ads).encode())
    for name in NAMES:
        for text, ours in zip(ads, values.text(name).to_pylist(), strict=True):
            ad = classad2.parseOne(text + "\n", classad2.ParserType.Old)
            theirs = ad.eval(name) if name in ad else classad2.Value.Undefined
            if isinstance(theirs, classad2.Value) or theirs != theirs or theirs in (1e999, -1e999):
                assert ours is None
            elif isinstance(theirs, bool | str):
                assert ours == (theirs if isinstance(theirs, str) else str(theirs).lower())
            else:
                assert float(ours) == pytest.approx(theirs)


@pytest.mark.parametrize(
    "table",
    [
        "ClusterId,QDate,Owner,RemoteWallClockTime\n1,1772400000,a,60\n,,,60\n",
        "JobStatus;Owner;RemoteWallClockTime\n4;a;60\n;Total;60\n",
        "JobStatus;Cmd;RemoteWallClockTime\n4;sum;60\n;Subtotal:;60\n",
    ],
)
def test_a_row_of_totals_is_no_job(table):
    parsed = parse(table)
    assert parsed.jobs["wall_seconds"].to_pylist() == [60]
    assert ["totals" in reject.reason for reject in parsed.rejects] == [True]


def test_a_table_saved_with_decimal_commas():
    parsed = parse("Cluster Id;Q Date;RemoteWallClockTime;Args\n1;5;7200,5;1,2\n2;5;3.600;x\n")
    assert parsed.jobs.select(["wall_seconds", "arguments"]).to_pylist() == [
        {"wall_seconds": 7200.5, "arguments": "1,2"}
    ]
    assert [reject.reason for reject in parsed.rejects] == ["RemoteWallClockTime is not a number"]
