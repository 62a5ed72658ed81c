"""Real files, and the same files as people pass them on."""

import bz2
import codecs
import gzip
import lzma
import shutil
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest

import corehours
from corehours.demo.htcondor import ad
from tests.helpers import (
    PROGRAM,
    SAMPLES,
    cli,
    cli_json,
    contents,
    count,
    job,
    public_sample,
    select,
    snapshot,
)

pytestmark = pytest.mark.slow

HTCONDOR, OUTPUT = SAMPLES / "htcondor", SAMPLES / "htcondor/output"
ACCOUNTING = SAMPLES / "gridengine/accounting"
FULL_FORMS = [OUTPUT / f"history.{form}" for form in ("long", "json", "jsonl", "xml")]
TRACES = sorted(OUTPUT.glob("trace.*"))
FILES = [
    HTCONDOR / "spool/history",
    *FULL_FORMS,
    *TRACES,
    ACCOUNTING,
    SAMPLES / "gridengine/reporting",
]


def name(path):
    return path.name


def test_the_spool_has_its_true_totals():
    corehours.ingest(HTCONDOR / "spool")
    totals = "count(*), count(DISTINCT split_part(job_id, '.', 1)), sum(wall_seconds)"
    assert select(totals) == [(66, 42, 225)]


@pytest.mark.parametrize("path", [HTCONDOR / "per-job", *FULL_FORMS], ids=name)
def test_every_full_form_gives_the_same_rows_and_adds_none(path):
    corehours.ingest(HTCONDOR / "spool")
    result = corehours.ingest(path, lake="other")
    assert (result.warnings, contents("other")) == ([], contents())
    assert corehours.ingest(path).new_jobs == 0
    assert contents() == contents("other")


@pytest.mark.parametrize("path", TRACES, ids=name)
def test_the_trace_agrees_with_the_history(path):
    corehours.ingest([HTCONDOR / "spool", path])
    shared = "job_id, owner, command, status, wall_seconds"
    assert select(shared, where="source = 'htcondor-table'") == select(
        shared, where="source = 'htcondor'"
    )


def test_the_traces_separators_make_no_difference():
    corehours.ingest(TRACES)
    assert count() == 66


def test_a_later_spool_adds_only_its_new_jobs():
    corehours.ingest(HTCONDOR / "spool")
    [report] = cli_json("ingest", HTCONDOR / "spool-later")
    assert (report["records"], report["new_jobs"], count()) == (10, 10, 76)
    assert corehours.ingest(OUTPUT / "later.jsonl").new_jobs == 0


def test_reporting_adds_nothing_to_accounting():
    corehours.ingest(ACCOUNTING)
    corehours.ingest(SAMPLES / "gridengine/reporting")
    assert select("count(*), round(sum(core_hours) * 3600)") == [(49, 181)]


@pytest.mark.parametrize("path", [HTCONDOR / "spool", HTCONDOR / "per-job", ACCOUNTING], ids=name)
def test_ingesting_twice_changes_nothing(path):
    corehours.ingest(path)
    before = snapshot()
    [report] = cli_json("ingest", path)
    assert (report["bytes_read"], snapshot()) == (0, before)


def test_reading_everything_again_rewrites_no_rows():
    corehours.ingest([HTCONDOR / "spool", ACCOUNTING])
    before = snapshot("lake/jobs")
    assert (
        corehours.ingest([HTCONDOR / "spool", ACCOUNTING], again=True).sources["htcondor"].records
        == 66
    )
    assert snapshot("lake/jobs") == before


def test_a_spool_or_common_folder_gives_only_its_job_history():
    shutil.copytree(HTCONDOR / "spool", "spool")
    for other in ("epoch", "startd"):
        shutil.copytree(HTCONDOR / other, "spool", dirs_exist_ok=True)
    Path("spool/job_queue.log").write_text("107 1 CreationTimestamp 1\n")
    result = corehours.ingest(["spool", SAMPLES / "gridengine"])
    assert {name: report.files for name, report in result.sources.items()} == {
        "htcondor": 3,
        "gridengine": 1,
    }
    assert (count(), result.warnings) == (66 + 49, [])


@pytest.mark.parametrize(
    "path", ["epoch", "epoch/epoch_history", "startd", "startd/startd_history"]
)
def test_one_ad_per_run_is_refused(path):
    ran = cli("ingest", HTCONDOR / path)
    assert (ran.status, count()) == (2, 0)
    assert "one ad per run" in ran.err


COPIES = {
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "BOM": lambda data: codecs.BOM_UTF8 + data,
    "blank lines around": lambda data: b"\n \n" + data + b"\n\n",
    "gzip": gzip.compress,
    "two gzip members": lambda data: gzip.compress(data[:5000]) + gzip.compress(data[5000:]),
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.mark.parametrize("path", FILES, ids=name)
@pytest.mark.parametrize("change", COPIES)
def test_a_copy_gives_the_same_rows_and_adds_none(path, change, small_chunks):
    Path("copy").write_bytes(COPIES[change](path.read_bytes()))
    corehours.ingest(path)
    assert corehours.ingest("copy", lake="other").warnings == []
    assert contents("other") == contents()
    assert corehours.ingest("copy").new_jobs == 0


@pytest.mark.parametrize("path", [p for p in FILES if p not in TRACES], ids=name)
def test_trimmed_and_concatenated_copies_add_no_job(path):
    data = path.read_bytes()
    corehours.ingest(path)
    before = contents()[0]
    Path("trimmed").write_bytes(data[data.index(b"\n", len(data) // 2) + 1 :])
    Path("twice").write_bytes(data + data)
    for copy in ("trimmed", "twice"):
        corehours.ingest(copy)
        assert len(contents()[0]) == len(before)


@pytest.mark.parametrize("path", [*FULL_FORMS, *TRACES, ACCOUNTING], ids=name)
def test_a_missing_last_line_break_loses_nothing(path):
    Path("copy").write_bytes(path.read_bytes().rstrip())
    corehours.ingest(path)
    corehours.ingest("copy", lake="other")
    assert contents("other") == contents()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(pack):
    for _ in range(2):
        subprocess.run([PROGRAM, "ingest", "-"], input=pack(FULL_FORMS[0].read_bytes()), check=True)
    assert count() == 66


def test_a_glob():
    corehours.ingest(HTCONDOR / "spool/history.2*")
    assert count() == 46


def test_identical_lines_in_one_file_are_both_records():
    path = public_sample("gcs-9.1.7.jsonl")
    corehours.ingest(path)
    corehours.ingest(path, again=True)
    assert (count(), count(where="job_id = '458'")) == (13, 2)


def test_a_public_table_with_a_header():
    corehours.ingest(public_sample("lapis-2018.af"))
    assert select("source, count(*)", where="true GROUP BY 1") == [("htcondor-table", 17)]


@pytest.mark.parametrize(
    "text",
    [
        "GlobalJobId QDate Cmd CompletionDate\nap#1.0#5 1772400000 /a b 1772409600\n",
        "Jobs in March\n\nglobaljobid;qdate;CMD;CompletionDate\n;;;\nap#1.0#5;1772400000;/a b;1772409600\n",
        '"GlobalJobId","QDate","Cmd","CompletionDate"\r\n"ap#1.0#5","1772400000","/a b","1772409600"\r\n',
    ],
)
def test_a_table_as_people_save_it(text):
    Path("table").write_text(text)
    corehours.ingest("table")
    assert select("source, job_id, command, epoch(end_time)") == [
        ("htcondor", "1.0", "/a b", 1772409600)
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_a_partial_ad_gives_way_to_the_whole_ad_even_on_another_day(order):
    Path("table").write_text(
        "GlobalJobId Owner ClusterId\nap01.example.org#2.0#1798901463 alice 2\n"
    )
    for path in ["table", HTCONDOR / "spool"][::order]:
        corehours.ingest(path)
    corehours.ingest(HTCONDOR / "spool", lake="other")
    assert contents() == contents("other")


@pytest.mark.parametrize("after", ["Owner = ", "QDate = 17724", "\nCompletionDate = 17724"])
def test_an_ad_read_while_half_written_is_replaced_even_on_another_day(after):
    text = ad(job(1, end=60)) + "\n"
    for length in (max(text.index(after) + len(after), text.index("JobRunCount")), len(text)):
        Path("extract").write_text(ad(job(2)) + "\n" + text[:length])
        corehours.ingest("extract")
    corehours.ingest("extract", lake="other")
    assert contents() == contents("other")


def test_an_extract_of_a_few_attributes_gives_way_to_the_history():
    Path("extract").write_text(
        'GlobalJobId = "ap01.example.org#3.0#1798901463"\nOwner = "alice"\n\n'
    )
    corehours.ingest(["extract", HTCONDOR / "spool"])
    assert count() == 66


@pytest.mark.parametrize(
    "respell",
    [
        lambda cells: ",".join(cells) + ",",
        lambda cells: ";".join(f'" {cell}"' for cell in cells).replace('" ', '"', 1),
        lambda cells: (
            ",".join(cell + ".0" * cell.isdigit() for cell in cells[:5]) + "," + ",".join(cells[5:])
        ),
    ],
)
def test_the_trace_as_a_spreadsheet_saves_it(respell):
    rows = (OUTPUT / "trace.af-tab").read_text().splitlines()[:4]
    Path("clean").write_text("".join(row + "\n" for row in rows))
    Path("saved").write_text("".join(respell(row.split("\t")) + "\n" for row in rows))
    corehours.ingest("clean")
    corehours.ingest("saved", lake="other")
    assert contents("other") == contents()
