"""sacct's text, in any layout and with any name in it."""

import csv
import io
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corehours.schedulers.reader import UnusableError
from tests.helpers import parse

ROW = {
    "JobID": "7",
    "User": "alice",
    "State": "COMPLETED",
    "Submit": "1772445000",
    "Start": "1772445600",
    "End": "1772449200",
    "ElapsedRaw": "3600",
    "AllocCPUS": "4",
}


def dump(*changes, delimiter="|", columns=None):
    rows = [
        {name: cell for name, cell in (ROW | each).items() if cell is not None} for each in changes
    ]
    columns = columns or list(rows[0])
    lines = [columns, *([row.get(name, "") for name in columns] for row in rows)]
    return "".join(delimiter.join(line) + "\n" for line in lines)


def values(text, *names, zone=""):
    parsed = parse(text, zone=zone)
    assert parsed.rejects == []
    return [tuple(row[name] for name in names) for row in parsed.jobs.to_pylist()]


@given(
    delimiter=st.sampled_from(["|", ",", ";", "\t", "\x1f", ";|;", "||", "^"]),
    texts=st.lists(st.text("ab |,;\t^\né=", max_size=9).map("x{}y".format), min_size=6, max_size=6),
    columns=st.permutations([*ROW, "JobName", "ReqTRES", "AllocTRES", "TotalCPU"]),
    has_comment=st.booleans(),
)
def test_no_name_shifts_a_column(delimiter, texts, columns, has_comment):
    resources = "billing=4,cpu=4,gres/gpu=2,mem=1G,node=1"
    rows = [
        {"JobID": str(n), "JobName": texts[n], "Comment": texts[n + 3], "TotalCPU": "01:02.500"}
        | {"ReqTRES": "billing=1,cpu=1,mem=1M,node=1", "AllocTRES": resources}
        for n in range(3)
    ]
    parsed = parse(dump(*rows, delimiter=delimiter, columns=columns + ["Comment"] * has_comment))
    read = parsed.jobs.select(["owner", "core_hours", "cpu_seconds", "gpus"]).to_pylist()
    assert all(tuple(row.values()) == ("alice", 4, 62.5, 2) for row in read)
    assert len(read) == 3 or (has_comment and parsed.rejects)


def test_a_name_keeps_its_pipes_and_lines():
    names = ["a|b", "one\ntwo|three\n\nfour", "|", "x|2026-03-02T10:00:00|COMPLETED"]
    for columns in ([*ROW, "JobName"], ["JobID", "JobName", *list(ROW)[1:]]):
        text = dump(
            *({"JobID": str(n), "JobName": name} for n, name in enumerate(names)), columns=columns
        )
        assert values(text, "command") == [(name,) for name in names]


@pytest.mark.parametrize(
    "torn", ["8|al", "8|alice|COMPLETED|1772445000|17", "1772449200|3600|4|name"]
)
def test_a_torn_row_is_a_reject_and_no_part_of_a_name(torn):
    header, first, last = dump({"JobName": "a"}, {"JobID": "9", "JobName": "b"}).splitlines()
    parsed = parse(f"{header}\n{first}\n{torn}\n{last}\n")
    assert parsed.jobs["command"].to_pylist() == ["a", "b"]
    assert [each.text for each in parsed.rejects] == [torn]


def test_two_rows_on_one_line_are_not_one_job_with_a_long_name():
    header, first, last = dump({"JobName": "a"}, {"JobID": "9", "JobName": "b"}).splitlines()
    parsed = parse(f"{header}\n{first}{last}\n")
    assert (parsed.jobs.num_rows, len(parsed.rejects)) == (0, 1)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"AllocCPUS": "x"}, "AllocCPUS"),
        ({"AllocCPUS": "-1"}, "AllocCPUS"),
        ({"ElapsedRaw": ""}, "Elapsed"),
        ({"Start": "yesterday"}, "Start"),
        ({"Start": "None"}, "no Start"),
        ({"End": "2026-02-30T10:00:00+0000"}, "End"),
        ({"User": ""}, "User"),
        ({"JobID": "seven"}, "JobID"),
    ],
)
def test_a_bad_value_is_a_reject(change, reason):
    parsed = parse(dump({"JobID": "1"}, change))
    assert parsed.jobs.num_rows == 1
    assert [reason in each.reason for each in parsed.rejects] == [True]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_dump_that_was_saved_again_as_csv(quoting):
    row = ROW | {"JobName": "a,b", "AllocTRES": "cpu=4,mem=2G,node=1"}
    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows(
        [["March"], [], map(str.upper, row), row.values(), [""] * len(row)]
    )
    assert values(text.getvalue(), "command", "requested_memory_mb", "core_hours") == [
        ("a,b", 2048, 4)
    ]


@pytest.mark.parametrize(
    ("change", "hours"),
    [
        ({"ElapsedRaw": None, "Elapsed": "1-02:30:00"}, 106),
        ({"ElapsedRaw": None, "CPUTimeRAW": "7200"}, 2),
        ({"ElapsedRaw": None, "Suspended": "00:15:00"}, 3),
        ({"AllocCPUS": None, "NCPUS": "2"}, 2),
        ({"AllocCPUS": None, "AllocTRES": "billing=99,cpu=3,mem=1G"}, 3),
        ({"JobID": None, "JobIDRaw": "7", "Submit": None}, 4),
    ],
)
def test_any_columns_that_give_the_hours_will_do(change, hours):
    assert values(dump(change), "job_id", "core_hours") == [("7", hours)]


def test_start_and_end_alone_would_count_suspension():
    with pytest.raises(UnusableError, match="without ElapsedRaw"):
        parse(dump({"ElapsedRaw": None}))


@pytest.mark.parametrize(
    ("asked", "mb"), [("2Gc", 8192), ("2Gn", 4096), ("500M", 500), ("0?", None)]
)
def test_memory_as_old_versions_ask_for_it(asked, mb):
    assert values(dump({"ReqMem": asked, "NNodes": "2"}), "requested_memory_mb") == [(mb,)]


def test_an_old_version_gives_a_start_to_a_job_that_had_none():
    text = dump({"Start": ROW["End"], "ElapsedRaw": "0", "NodeList": "None assigned"})
    assert values(text, "start_time", "gracc_skip") == [(None, "never started")]


def test_steps_give_cpu_time_and_peak_memory_wherever_they_stand():
    rows = [
        {"JobID": "7", "TotalCPU": "00:00:00", "MaxRSS": ""},
        {"JobID": "8", "TotalCPU": "2-00:00:01"},
        {"JobID": "7.batch", "TotalCPU": "10:00.250", "MaxRSS": "2048K"},
        {"JobID": "7.0", "TotalCPU": "01:00:00", "MaxRSS": "1.50G"},
    ]
    assert values(dump(*rows), "cpu_seconds", "used_memory_mb") == [(4200.25, 1536), (172801, None)]


def test_steps_whose_job_has_no_row_are_one_reject():
    parsed = parse(dump({}, {"JobID": "8.batch"}, {"JobID": "8.0"}))
    assert [each.reason for each in parsed.rejects] == ["a step whose job has no row"]


def test_a_resize_on_22_05_counts_once_without_submit_too():
    first = {"Submit": None, "State": "RESIZING", "End": "1772446200", "ElapsedRaw": "600"}
    assert values(dump(first, {"Submit": None, "AllocCPUS": "2"}), "wall_seconds") == [
        (600,),
        (3000,),
    ]


@pytest.mark.parametrize(
    ("submit", "start", "end", "elapsed", "utc"),
    [
        ("00:50", "01:30", "01:10", 40, ("06:30", "07:10")),
        ("00:50", "01:10", "01:30", 80, ("06:10", "07:30")),
        ("00:10", "00:30", "01:30", 120, ("05:30", "07:30")),
        ("00:10", "01:30", "02:30", 60, ("07:30", "08:30")),
        ("00:10", "01:30", "02:30", 120, ("06:30", "08:30")),
        ("01:50", "01:10", "01:20", 10, ("07:10", "07:20")),
    ],
)
def test_the_repeated_hour_is_settled_by_the_other_times(submit, start, end, elapsed, utc):
    clocks = {"Submit": submit, "Start": start, "End": end}
    row = {name: f"2026-11-01T{clock}:00" for name, clock in clocks.items()}
    text = dump(row | {"ElapsedRaw": str(elapsed * 60)})
    expected = tuple(datetime.fromisoformat(f"2026-11-01T{c}").replace(tzinfo=UTC) for c in utc)
    assert values(text, "start_time", "end_time", zone="America/Chicago") == [expected]


def test_a_time_that_the_clocks_skipped_is_a_reject():
    [rejected] = parse(dump({"End": "2026-03-08T02:30:00"}), zone="America/Chicago").rejects
    assert "skipped in America/Chicago" in rejected.reason


def test_an_environment_in_the_submit_line_is_not_kept():
    line = {"SubmitLine": "sbatch --export=ALL,TOKEN=hunter2 run.sh"}
    parsed = parse(dump(line, line | {"AllocCPUS": "x"}), ["SubmitLine"])
    assert (parsed.jobs.num_rows, len(parsed.rejects)) == (1, 1)
    assert "hunter2" not in f"{parsed.jobs.to_pylist()}{parsed.rejects}"


def test_no_part_of_a_submit_line_passes_for_a_name():
    row = {"SubmitLine": "sbatch --export=PW=a|hunter2 run.sh", "JobName": "run"}
    [job] = parse(dump(row)).jobs.to_pylist()
    assert (job["core_hours"], job["command"]) == (4, None)


def test_output_that_begins_with_an_error_is_refused():
    with pytest.raises(UnusableError, match="Connection refused"):
        parse("sacct: error: Problem talking to the database: Connection refused\n" + dump({}))
