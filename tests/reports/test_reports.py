"""Rows in, rows out. The expected values are worked out by hand, or by the schedulers' tools."""

import csv
import io
import json
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import corehours
from corehours.reports import catalogue
from tests.helpers import (
    DAY,
    GRIDENGINE,
    HOUR,
    HTCONDOR,
    MONDAY,
    SAMPLES,
    both_schedulers,
    cli,
    cli_json,
    job,
    public_sample,
)
from tests.services import peers


def report(scheduler, jobs, *arguments):
    return cli_json("report", arguments[0], scheduler.write(jobs), *arguments[1:])


def table(rows, *columns):
    return [
        tuple(round(row[c], 6) if isinstance(row[c], float) else row[c] for c in columns)
        for row in rows
    ]


@pytest.mark.parametrize(
    ("zone", "counts"),
    [
        ("UTC", [406, 43, 50, 23, 9, 29, 18, 22, 2, 17, 380, 1]),
        ("America/Los_Angeles", [406, 44, 49, 23, 9, 30, 17, 22, 2, 17, 380, 1]),
    ],
)
def test_wyntons_weeks(zone, counts):
    path = public_sample("wynton-soge-8.1.9.accounting")
    rows = cli_json("report", "weekly", path, "--tz", zone)
    assert table(rows, "week", "jobs") == list(
        zip([*(f"2017W{n}" for n in range(33, 44)), None], counts, strict=True)
    )
    assert "1.8870815826 h over 1,000 jobs" in cli("report", "weekly", "--tz", zone).out


@both_schedulers
def test_weekly(scheduler):
    jobs = [
        job(1, cpu=HOUR),
        job(2, cores=2, cpu=4 * HOUR),
        job(3, cpu=9 * HOUR),
        job(4, end=7 * DAY + 5, cpu=HOUR),
    ]
    rows = report(scheduler, jobs, "weekly")
    assert table(rows, "week", "jobs", "mean_hours", "median_hours") == [
        ("2026W10", 3, 4, 2),
        ("2026W11", 1, 1, 1),
    ]
    assert table(
        cli_json("report", "weekly", "--tz", "america/chicago"), "jobs", "median_hours"
    ) == [(4, 1.5)]


def test_task_lines_add_their_cpu_to_their_job_even_from_the_week_before():
    master = job(1, end=7 * DAY + HOUR, wall=3 * HOUR, cores=4, cpu=4 * HOUR)
    task = replace(master, fate="task", task=1, end=master.end - 2 * HOUR, cpu=8 * HOUR)
    rows = report(
        GRIDENGINE,
        [job(1, end=0), task, master, job(1, end=8 * DAY, cpu=HOUR)],
        "weekly",
        "--week",
        "2026W11",
    )
    assert table(rows, "jobs", "mean_hours") == [(2, 2)]


@both_schedulers
def test_users(scheduler):
    jobs = [
        job(1),
        job(2, exit_code=3),
        job(3, command="x/run.sh"),
        job(4, command="b", fate="removed"),
        job(5, owner="root"),
    ]
    assert report(scheduler, jobs, "users", "--exclude", "ro*") == [
        {"owner": "osg01", "jobs": 4, "distinct_commands": 3, "jobs_per_command": 4 / 3, "distinct_executables": 2,
         "jobs_per_executable": 2, "completed": 3, "removed": 1, "percent_good": 75, "failed_exits": 1, "core_hours": 4}
    ]  # fmt: skip


def test_users_from_the_trace_equal_users_from_the_history():
    spool, trace = (
        cli_json("report", "users", SAMPLES / "htcondor" / path)
        for path in ("spool", "output/trace.af-comma")
    )
    # The trace has neither cores nor exit codes.
    assert trace == [row | {"core_hours": None, "failed_exits": None} for row in spool]
    assert spool[0]["jobs"] == 66


@both_schedulers
def test_usage(scheduler):
    jobs = [
        job(1, cores=3, gpus=1),
        job(2, owner="bio01", end=HOUR),
        job(3, end=30 * DAY, wall=4 * HOUR),
    ]
    columns = (
        "owner",
        "month",
        "jobs",
        "core_hours",
        "allocated_core_hours",
        "cpu_hours",
        "gpu_hours",
        "percent_core_hours",
    )
    assert table(report(scheduler, jobs, "usage", "--by", "owner", "month"), *columns) == [
        ("osg01", "2026-03", 1, 3, 3, 1.5, 1, 37.5), ("bio01", "2026-03", 1, 1, 1, 0.5, 0, 12.5), ("osg01", "2026-04", 1, 4, 4, 2, 0, 50),
    ]  # fmt: skip


@both_schedulers
def test_usage_split_over_the_days_that_a_job_ran(scheduler):
    jobs = [job(1, end=DAY + 6 * HOUR, wall=32 * HOUR, cores=2)]
    rows = report(scheduler, jobs, "usage", "--by", "day", "--split")
    assert table(rows, "day", "jobs", "core_hours") == [
        ("2026-03-01", 0, 4),
        ("2026-03-02", 0, 48),
        ("2026-03-03", 1, 12),
    ]
    assert table(cli_json("report", "usage", "--split", "--day", MONDAY), "jobs", "core_hours") == [
        (0, 48)
    ]
    assert table(
        cli_json("report", "usage", "--split", "--day", "2026-03-03", "--tz", "Asia/Tokyo"),
        "core_hours",
    ) == [(30,)]


@pytest.mark.service
def test_wall_and_cpu_agree_with_qacct_but_for_the_wall_of_task_lines(tmp_path):
    path = SAMPLES / "gridengine/accounting"
    command, environment = peers.qacct(tmp_path, "-f", path, "-o")
    lines = subprocess.run(
        command, env=environment, capture_output=True, text=True, check=True
    ).stdout.splitlines()[2:]
    theirs = {
        owner: (float(wall), float(cpu)) for owner, wall, _, _, cpu, *_ in map(str.split, lines)
    }
    task_wall = {"alice": 3 * 3}
    ours = {
        r["owner"]: (r["wall_hours"] * 3600 + task_wall.get(r["owner"], 0), r["cpu_hours"] * 3600)
        for r in cli_json("report", "usage", path)
    }
    assert ours == {owner: pytest.approx(values, abs=0.001) for owner, values in theirs.items()}


def test_efficiency():
    jobs = [
        job(1, wall=4 * HOUR, cores=2, evicted=HOUR),
        job(2, wall=2 * HOUR, exit_code=1, cpu=2 * HOUR),
    ]
    columns = (
        "allocated_core_hours",
        "percent_cpu",
        "percent_memory",
        "restarts",
        "idle_hours",
        "evicted_hours",
        "failed_hours",
        "savable_hours",
    )
    assert table(report(HTCONDOR, jobs, "efficiency"), *columns) == [(10, 60, 30, 1, 3, 2, 2, 7)]
    assert table(
        report(GRIDENGINE, jobs, "efficiency"), "percent_time", "percent_memory", "idle_hours"
    ) == [(37.5, 30, 4)]


@both_schedulers
def test_waits(scheduler):
    jobs = [replace(job(n, cores=2), submit=job(n).start - n * 600) for n in range(11)]
    columns = (
        "cores",
        "jobs",
        "mean_minutes",
        "median_minutes",
        "p90_minutes",
        "p95_minutes",
        "max_minutes",
        "expansion_factor",
    )
    assert table(report(scheduler, [*jobs, job(99)], "waits"), *columns) == [
        ("1", 1, 1, 1, 1, 1, 1, round(61 / 60, 6)), ("2-4", 11, 50, 50, 90, 95, 100, round(110 / 60, 6)),
    ]  # fmt: skip


def test_failures():
    jobs = [job(n, host=f"node{n % 9}", exit_code=127 * (n % 9 == 0)) for n in range(1, 100)] + [
        job(100, cores=101, fate="removed")
    ]
    assert table(
        report(GRIDENGINE, jobs, "failures"),
        "kind",
        "code",
        "meaning",
        "jobs",
        "percent_jobs",
        "percent_hours",
    ) == [
        ("exit_code", "127", "command not found", 11, 11, 5.5),
        ("exit_code", "137", "killed by signal 9", 1, 1, 50.5),
        ("failed_code", "100", "killed after it started", 1, 1, 50.5),
        ("host", "node0.example.edu", "fails 100%; others 2%", 11, 11, 5.5),
    ]


@both_schedulers
def test_load(scheduler):
    waited = replace(
        job(1, end=DAY + 2 * HOUR, wall=int(14.5 * HOUR), cores=4), submit=job(1, end=10 * HOUR).end
    )
    rows = report(scheduler, [waited], "load", "--by", "hour", "--day", MONDAY)
    assert table(rows[9:13], "mean_cores", "peak_cores", "mean_waiting") == [
        (0, 0, 0),
        (0, 0, 1),
        (2, 4, 0.5),
        (4, 4, 0),
    ]
    assert table(cli_json("report", "load"), "day", "mean_cores") == [
        ("2026-03-02", round(50 / 24, 6)),
        ("2026-03-03", round(8 / 24, 6)),
    ]


@both_schedulers
def test_overview(scheduler):
    assert report(scheduler, [job(1, cores=3), job(2, owner="x", exit_code=1)], "overview") == [
        {
            "jobs": 2,
            "owners": 2,
            "core_hours": 4,
            "gpu_hours": 0,
            "percent_cpu_used": 50,
            "percent_failed": 50,
            "median_wait_minutes": 1,
        }
    ]


@pytest.mark.parametrize("name", catalogue.built_in())
def test_each_report_fits_a_terminal_makes_a_page_and_survives_nothing_and_zeros(name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    corehours.ingest([s.write(s.jobs(per_day=300)) for s in (HTCONDOR, GRIDENGINE)])
    ran = cli("report", name, "--html", "page.html")
    assert 0 < max(map(len, ran.out.splitlines())) <= 80
    assert "<svg" in Path("page.html").read_text()
    assert cli_json("report", name, "--day", "2001-01-01", "--html", "page.html") == []
    zeros = [job(1, wall=0, cpu=0, used_kb=0, requested_seconds=0, requested_mb=0)]
    ran = cli(
        "report",
        name,
        GRIDENGINE.write(zeros, "zeros"),
        "--lake",
        "zeros.lake",
        "--format",
        "csv",
        "--html",
        "page.html",
    )
    assert (ran.status, re.findall(r"\b(?:nan|inf)\b", ran.out)) == (0, [])


def test_reports_are_listed_and_mistakes_are_named():
    corehours.ingest(GRIDENGINE.write([job(1)]))
    assert [row["report"] for row in cli_json("report")] == list(catalogue.built_in())
    for arguments, words in [
        ("weakly", "Did you mean 'weekly'?"),
        ("usage --by onwer", "Did you mean 'owner'?"),
        ("usage --tz Chicago", "Did you mean America/Chicago?"),
        ("weekly --by owner", "takes no --by"),
    ]:
        assert words in cli("report", *arguments.split()).err


def test_export_writes_the_periods_jobs_in_each_form():
    corehours.ingest(GRIDENGINE.write([job(1, command="=1+1"), job(2, end=2 * DAY)]))
    cli("export", "--day", MONDAY, "--out", "jobs.parquet")
    cli("export", "--day", MONDAY, "--out", "jobs.json")
    cli("export", "--day", MONDAY, "--out", "jobs.csv")
    assert pq.read_table("jobs.parquet")["command"].to_pylist() == ["=1+1"]
    assert [row["job_id"] for row in json.loads(Path("jobs.json").read_text())] == ["1"]
    assert [
        row["command"] for row in csv.DictReader(io.StringIO(Path("jobs.csv").read_text()))
    ] == ["'=1+1"]


def test_no_original_name_survives_in_an_anonymized_export(monkeypatch):
    Path("corehours.toml").write_text(
        f'[sources.campus]\npath = "{SAMPLES}/htcondor/spool-later"\nattributes = ["Iwd"]\n'
        f'[sources.institute]\npath = "{SAMPLES}/gridengine/accounting"\nattributes = ["category"]\n'
    )
    corehours.ingest()
    columns = (
        "source, owner, owner_group, project, host, command, arguments, gracc_id, pe_task, file"
    )
    names = {
        name
        for row in cli_json("sql", f"SELECT {columns} FROM jobs")
        for name in row.values()
        if name and len(name) > 2 and not name.isdigit()
    }

    def exported():
        cli("export", "--anonymize", "--out", "trace.parquet")
        return sorted(pq.read_table("trace.parquet").to_pylist(), key=str)

    rows = exported()
    text = " ".join(
        str(value)
        for row in rows
        for name, value in row.items()
        if name not in ("scheduler", "gracc_skip")
    )
    assert [name for name in names | {"node01", "example", "all.q"} if name in text] == []
    assert (len(rows), len({row["owner"] for row in rows}), exported()) == (76 + 49, 3, rows)
    monkeypatch.setenv("COREHOURS_ANONYMIZE_KEY", "another")
    assert not {row["owner"] for row in exported()} & {row["owner"] for row in rows}
