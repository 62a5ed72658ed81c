"""Grid Engine's accounting records in each dialect, whole and damaged."""

import json
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corehours.demo import gridengine
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.gridengine.fields import NAMES, POSITION
from corehours.schedulers.gridengine.reader import AccountingReader
from tests.helpers import SAMPLES, job, parse, public_sample

ACCOUNTING = (SAMPLES / "gridengine/accounting").read_bytes()


def line(number=1, **changes):
    fields = gridengine.record(job(number, cores=2)).strip().split(":")
    for name, value in changes.items():
        fields[POSITION[name]] = str(value)
    return ":".join(fields) + "\n"


def rows(text, *names):
    parsed = parse(text)
    assert parsed.rejects == []
    return [tuple(row.values()) for row in parsed.jobs.select(names).to_pylist()]


def qacct_records():
    text = (SAMPLES / "gridengine/qacct-j.txt").read_text(errors="replace")
    for block in re.split(r"^=+\n", text.partition("Total System Usage")[0], flags=re.MULTILINE)[
        1:
    ]:
        yield dict(re.findall(r"^(\w+) +(.*?) *$", block, re.MULTILINE))


def test_values_equal_qaccts_record_by_record():
    def moment(text):
        return (
            None if text == "-/-" else datetime.strptime(text + " +0000", "%a %b %d %H:%M:%S %Y %z")
        )

    def megabytes(text):
        amount, unit = re.fullmatch(r"([\d.]+)([KMG]?)B", text).groups()
        return float(amount) * 1024 ** (" KMG".index(unit or " ") - 2)

    ours = parse(ACCOUNTING, ["category"]).jobs.to_pylist()
    assert len(ours) == 49
    for row, theirs in zip(ours, qacct_records(), strict=True):
        task = "" if theirs["taskid"] == "undefined" else f".{theirs['taskid']}"
        assert row["job_id"] == theirs["jobnumber"] + task
        assert [
            row[name] or "NONE"
            for name in ("queue", "host", "owner_group", "owner", "project", "command")
        ] == [
            theirs[name] for name in ("qname", "hostname", "group", "owner", "project", "jobname")
        ]
        assert (row["start_time"], row["end_time"]) == (
            moment(theirs["start_time"]),
            moment(theirs["end_time"]),
        )
        assert (row["submit_time"] or datetime.fromtimestamp(0, UTC)) == (
            moment(theirs["qsub_time"]) or datetime.fromtimestamp(0, UTC)
        )
        assert (row["cores"], row["failed_code"]) == (
            int(theirs["slots"]),
            int(theirs["failed"].split()[0]),
        )
        assert (row["exit_code"] or 0) == int(theirs["exit_status"].split()[0])
        assert row["wall_seconds"] == float(theirs["ru_wallclock"].rstrip("s"))
        assert row["cpu_seconds"] == pytest.approx(float(theirs["cpu"].rstrip("s")), abs=0.00051)
        if row["job_id"] == "32":  # qacct takes the colon in its category for a separator.
            assert (row["attributes"], row["used_memory_mb"]) == (
                [("category", "-l tag=a:b")],
                6860800 / 2**20,
            )
        else:
            assert row["attributes"] == [("category", theirs["category"])]
            assert row["used_memory_mb"] == pytest.approx(megabytes(theirs["maxvmem"]), abs=0.00051)


def test_task_lines_keep_their_cpu_but_add_no_hours():
    found = rows(ACCOUNTING, "role", "core_hours", "cpu_seconds")
    assert sum(role == "job" for role, _, _ in found) == 46
    assert sum(hours for _, hours, _ in found) * 3600 == pytest.approx(181)
    assert sum(cpu for _, _, cpu in found) == pytest.approx(8.547830)


def test_reporting_holds_the_same_records():
    reporting = parse((SAMPLES / "gridengine/reporting").read_bytes())
    assert reporting.rejects == []
    assert (
        reporting.jobs.drop_columns("file_offset").to_pylist()
        == parse(ACCOUNTING).jobs.drop_columns("file_offset").to_pylist()
    )


@pytest.mark.parametrize("status", ["-1", "4294967295", "18446744073709551615"])
def test_reportings_interim_records_are_not_jobs(status):
    text = f"1772400000:acct:{line(1, exit_status=status)}1772400001:acct:{line(2)}"
    assert rows(text, "job_id", "queue") == [("2", "all.q")]


def as_univa(text, width):
    fields = text.strip().split(":")
    for name in ("submission_time", "start_time", "end_time"):
        fields[POSITION[name]] += "000"
    return (
        ":".join([*fields, *["NONE", "NONE", "0", "0", "host", "NONE", "qsub a\xffb"] * 5][:width])
        + "\n"
    )


def as_json(text):
    record = dict(zip(NAMES, text.strip().split(":"), strict=False))
    numbers = {k: float(record.pop(k)) for k in ("ru_wallclock", "cpu", "maxvmem")}
    record |= {
        k: int(record[k]) for k in ("job_number", "task_number", "slots", "failed", "exit_status")
    }
    record |= {k: int(record[k]) * 10**6 for k in ("submission_time", "start_time", "end_time")}
    usage = {"rusage": {"ru_wallclock": numbers.pop("ru_wallclock")}, "eusage": numbers}
    return json.dumps(record | {"usage": usage}) + "\n"


DIALECTS = {
    "43 fields": lambda text: text.removesuffix(":0:0\n") + "\n",
    "45 fields": str,
    "46 fields": lambda text: text.strip() + ":NONE\n",
    "52 fields": lambda text: as_univa(text, 52),
    "74 fields": lambda text: as_univa(text, 74),
    "JSON": as_json,
    "reporting": lambda text: f"1772400000:acct:{text}",
    "decimal commas": lambda text: re.sub(r"(?<=:)(\d+)\.(\d+)(?=:)", r"\1,\2", text),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
}


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(list(DIALECTS)),
            st.sampled_from(
                ["NONE", "-l cpu=24:00:00", "-l tag=a:b", "-l a=:,b=:::x", "-l h_rt=1:30:00"]
            ),
            st.sampled_from(["NONE", "1.node01", "12.10-0-0-1"]),
        ),
        min_size=1,
        max_size=8,
    )
)
def test_any_mix_of_dialects_reads_as_the_plain_lines_do(choices):
    text, expected = "", []
    for number, (dialect, category, task) in enumerate(choices):
        plain = line(number, category="CATEGORY", pe_taskid=task)
        text += DIALECTS[dialect](plain).replace("CATEGORY", category)
        [row] = parse(plain).jobs.drop_columns("file_offset").to_pylist()
        limit = 5400 if "h_rt" in category else None
        expected.append(row | {"attributes": [("category", category)], "requested_seconds": limit})
    parsed = parse(text, ["category"])
    assert parsed.rejects == []
    assert parsed.jobs.drop_columns("file_offset").to_pylist() == expected


@pytest.mark.parametrize(
    ("category", "expected"),
    [
        ("-l h_rt=600,h_vmem=1G,mem_free=1.5G", (600, 3072, None)),
        ("-l mem_free=500m -soft -l h_rt=9", (None, 2 * 500e6 / 2**20, None)),
        ("-l h_cpu=3600,h_rt=INFINITY", (None, None, None)),
        ("-scope global -hard -l gpu=2,h_vmem=2048M,s_rt=60 -pe smp 2,3", (60, 4096, 2)),
        ("-l m_mem_free=1.000G,not_h_rt=5", (None, 2048, None)),
    ],
)
def test_requests_come_from_the_category_with_their_units(category, expected):
    assert rows(line(category=category), "requested_seconds", "requested_memory_mb", "gpus") == [
        expected
    ]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (line(2)[:120] + "\n", "fields, where a line has at least 43"),
        (line(2, slots="many"), "slots is not a number"),
        (line(2, slots="-1"), "slots is out of range"),
        (line(2, ru_wallclock="nan"), "ru_wallclock is not a number"),
        (line(2, end_time="99999999999"), "end_time is not a time"),
        (line(2, job_name="a:7"), ""),
        (line(2, job_name="a:b:c:d"), ""),
        (line(2, project="a:b"), ""),
        (line(2).strip() + line(4), "two lines run together"),
        (line(2)[:-30] + line(4), ""),
        ('{"job_number": 2, "task_\n', "not a whole JSON record"),
        ('{"job_number": 2}\n', "is not a number"),
    ],
)
def test_a_bad_line_is_rejected_and_shifts_nothing(bad, reason):
    parsed = parse(line(1) + bad + line(3))
    assert parsed.jobs.select(["job_id", "cores"]).to_pylist() == [
        {"job_id": n, "cores": 2} for n in "13"
    ]
    [reject] = parsed.rejects
    assert (reject.offset, reject.text) == (len(line(1)), bad.strip())
    assert reason in reject.reason


def test_wyntons_production_records():
    found = rows(
        public_sample("wynton-soge-8.1.9.accounting").read_bytes(), "wall_seconds", "cpu_seconds"
    )
    assert len(found) == 1000
    assert [sum(column) for column in zip(*found, strict=True)] == pytest.approx(
        [12_185_983, 139_330_616.32], abs=0.01
    )


def test_apels_mix_of_dialects():
    found = rows(
        public_sample("apel-mixed.accounting").read_bytes(),
        "job_id",
        "wall_seconds",
        "cpu_seconds",
        "cores",
    )
    assert [f"{j}/{wall:.0f}/{cpu:.0f}/{cores}" for j, wall, cpu, cores in found] == [
        "43/1/0/1", "6972834/180001/1026707/9", "1630912/20366/1273/1", "3294013/359/51/1", "3872561/220/13/1",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("xdmod-sge.accounting", 2, (2011, 0, 60)),
        ("xdmod-uge.accounting", 2, (2011, 0, 60)),
        ("ugego-uge-8.3.accounting", 1, (2015, 100, 62331.676)),
        ("ocs-9.0-early.jsonl", 1, (2024, 0, 0)),
    ],
)
def test_other_public_dialects(name, count, first):
    found = rows(public_sample(name).read_bytes(), "end_time", "failed_code", "wall_seconds")
    assert (len(found), (found[0][0].year, *found[0][1:])) == (count, first)


def univa(wallclock=None, **changes):
    text = as_univa(line(**changes), 52)
    return text if wallclock is None else f"{text.strip()}:{wallclock}\n"


def json_with(wallclock, **changes):
    record = json.loads(as_json(line(**changes)))
    record["usage"]["eusage"]["wallclock"] = wallclock
    return json.dumps(record) + "\n"


KILLED = {"failed": 37, "ru_wallclock": 0}


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        (univa("3585.500000", **KILLED), 3585.5),
        (univa("3585.500000", category="-l a=b", **KILLED).replace("a=b", "a=b:c"), 3585.5),
        (univa("0.000000", **KILLED), 3600),
        (univa("35", **KILLED), 3600),
        (univa(**KILLED), 3600),
        (line(**KILLED), 3600),
        (json_with(3590.25, **KILLED), 3590.25),
        (json_with(4 * 3600, **KILLED), 3600),
        (univa("3601.500000", failed=37), 3600),
        (json_with(1.3, ru_wallclock=0, start_time=job(1).end - 1), 0),
        (univa("9.000000", start_time=0, **KILLED), 0),
    ],
)
def test_a_killed_job_without_ru_wallclock_has_its_run_time(text, seconds):
    assert rows(text, "wall_seconds", "allocated_core_hours") == [(seconds, 2 * seconds / 3600)]


def acct(text):
    return f"{job(1).end}:acct:{text}"


@pytest.mark.parametrize("dialect", [str, acct, as_json, lambda text: as_univa(text, 54)])
def test_a_torn_line_is_dated_once_its_end_time_is_whole(dialect):
    whole, end = dialect(line(2, submission_time=1772400001)), str(job(2).end)
    past_end = re.compile(r"\D").search(whole, whole.rindex(end)).end()
    cuts = range(past_end - 12, past_end + 12)
    parsed = parse(line(1) + "".join(whole[:cut] + "\n" for cut in cuts))
    assert [reject.time for reject in parsed.rejects] == [None] * 12 + [int(end) * 1000] * 12


@pytest.mark.parametrize("end", ["0", "12", "9999999999", "1772452800x"])
def test_a_torn_line_is_not_dated_by_what_is_no_time(end):
    [reject] = parse(line(1) + line(2, end_time=end)[:140] + "\n").rejects
    assert reject.time is None


def test_a_torn_line_before_the_queue_is_seen_and_real_names_are_kept():
    real = ["all.q", "gpu.q", "gpu-long.q", "long.q", "gpulong.q", "xl.q", "xxl.q", "mimir.q"]
    torn_starts = ["a", "al", "all", "all.", "all.q", "long.q", "a\0\0"]
    text = "".join(line(qname=name) for name in real) + "".join(s + line() for s in torn_starts)
    parsed = parse(text)
    assert parsed.jobs["queue"].to_pylist() == real
    assert [reject.reason[:9] for reject in parsed.rejects] == ["cut short"] * len(torn_starts)
    assert AccountingReader().parse_times(Chunk.of(text.encode())).rejects == parsed.rejects


OTHER_RECORD = "1772400000:queue:all.q:node001:1772400000:u\n"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (acct(line(1)), acct(line(2))),
        (acct(line(1)), OTHER_RECORD),
        (acct(line(1, exit_status=-1)), acct(line(2))),
        (OTHER_RECORD, acct(line(2))),
        (as_json(line(1)), as_json(line(2))),
        (as_univa(line(1), 54), as_univa(line(2), 54)),
    ],
)
def test_a_torn_record_neither_hides_the_next_nor_takes_its_values(first, second):
    text = "".join(first[:cut] + second for cut in range(11, len(first) - 1))
    parsed = parse(line(3) + text)
    assert (parsed.jobs.num_rows, len(parsed.rejects)) == (1, text.count("\n"))


def test_a_line_that_ends_within_its_memory_has_none():
    assert rows(line(maxvmem="CUT").partition("CUT")[0] + "1073\n", "used_memory_mb") == [(None,)]


def test_a_line_torn_anywhere_after_its_queue_never_merges_with_the_next():
    first, second = ACCOUNTING.splitlines(keepends=True)[4:6]
    text = b"".join(first[:cut] + second for cut in range(len("all.q:"), len(first)))
    parsed = parse(second + text)
    assert (parsed.jobs.num_rows, len(parsed.rejects)) == (1, text.count(b"\n"))
