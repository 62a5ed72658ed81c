"""The week index, and ingesting one week of a large file."""

import random
import subprocess
from collections import Counter
from dataclasses import replace
from datetime import timedelta

import corehours
from corehours import config
from corehours.core.periods import from_ms, week_name
from corehours.ingestion.files.index import index
from corehours.ingestion.progress import Progress
from tests.helpers import (
    DAY,
    GRIDENGINE,
    HTCONDOR,
    MONDAY,
    PROGRAM,
    SAMPLES,
    append,
    both_schedulers,
    cli_json,
    contents,
    count,
    export,
    job,
    public_sample,
)  # fmt: skip


def weeks_of(path):
    return {row["week"]: row["jobs"] for row in cli_json("index", path)}


def test_wyntons_lines_per_week():
    found = weeks_of(public_sample("wynton-soge-8.1.9.accounting"))
    assert list(found) == [*(f"2017W{n}" for n in range(33, 44)), None]
    assert list(found.values()) == [406, 43, 50, 23, 9, 29, 18, 22, 2, 17, 380, 1]


def test_the_samples_weeks():
    assert weeks_of(SAMPLES / "gridengine/accounting") == {"2026W53": 48, None: 1}
    assert weeks_of(SAMPLES / "htcondor/spool-later") == {"2026W53": 76}


@both_schedulers
def test_counts_are_exact_and_ranges_hold_their_records_in_any_order(scheduler, small_chunks):
    jobs = [each for each in scheduler.jobs(days=30, per_day=15) if each.start]
    random.Random(1).shuffle(jobs)
    text = scheduler.write(jobs).read_text()
    rows = {row["week"]: row for row in cli_json("index", scheduler.file)}
    weeks = [week_name(from_ms(each.end * 1000)) for each in jobs]
    assert {week: row["jobs"] for week, row in rows.items()} == Counter(weeks)
    for each, week in zip(jobs, weeks, strict=True):
        assert any(
            scheduler.record(each) in text[r["start"] : r["end"]] for r in rows[week]["ranges"]
        )


def test_the_index_grows_without_a_rescan_and_notices_a_replaced_file():
    def bytes_indexed():
        index(config.load(), [path], progress := Progress())
        return progress.done

    path = GRIDENGINE.write([job(1), job(2)])
    assert bytes_indexed() == path.stat().st_size
    append(path, more := GRIDENGINE.text([job(3, end=8 * DAY)]))
    assert (bytes_indexed(), bytes_indexed()) == (len(more), 0)
    assert weeks_of(path) == {"2026W10": 2, "2026W11": 1}
    GRIDENGINE.write([job(1), *(job(n, end=15 * DAY) for n in (4, 5, 6))])
    assert weeks_of(path) == {"2026W10": 1, "2026W12": 3}


def test_one_week_of_200_costs_a_two_hundredth():
    path = GRIDENGINE.write(GRIDENGINE.jobs(days=1400, per_day=10))
    weeks = weeks_of(path)
    [report] = cli_json("ingest", path, "--week", "2027W20")
    assert len(weeks) in (200, 201)
    assert report["bytes_read"] < path.stat().st_size / 200 * 1.2
    assert count(where="strftime(day, '%GW%V') = '2027W20'") == weeks["2027W20"]


@both_schedulers
def test_weeks_in_parallel_processes_give_the_lake_of_one_pass(scheduler):
    jobs = scheduler.jobs(days=28, per_day=20)
    path = scheduler.write(jobs[:200])
    undated = GRIDENGINE.text([replace(job(7), submit=0, start=0)]) * 2
    append(
        path,
        (undated + "broken\n" if scheduler is GRIDENGINE else "x = 1\n***\n")
        + scheduler.text(jobs[200:]),
    )
    weeks = [week for week in weeks_of(path) if week]
    runs = [
        subprocess.Popen([PROGRAM, "ingest", path, "--week", week, "--lake", "weekly"])
        for week in weeks[::-1]
    ]
    assert {run.wait() for run in runs} == {0}
    corehours.ingest(path)
    assert contents("weekly") == contents()
    assert corehours.ingest(path, lake="weekly").new_jobs == 0
    assert corehours.ingest(path, week=weeks[1]).sources[scheduler.name].bytes_read == 0
    assert contents("weekly") == contents()


def test_a_week_ingested_alone_gets_the_same_verdicts():
    removed_weeks_later = replace(
        job(9000, end=9 * DAY), fate="removed", end=job(1, end=25 * DAY).end
    )
    jobs = sorted(
        [*HTCONDOR.jobs(days=28, per_day=20), removed_weeks_later], key=lambda each: each.end
    )
    export(
        HTCONDOR.documents(jobs)[::2]
        + HTCONDOR.documents([removed_weeks_later, job(9001, end=7 * DAY + 1)])
    )
    corehours.ingest(HTCONDOR.write(jobs))
    corehours.ingest("history", week="2026W11", lake="alone")
    assert count("alone") < 160

    def verdicts(lake, **period):
        return [
            replace(day, checked_at=None) for day in corehours.reconcile(lake=lake, **period).days
        ]

    assert verdicts("alone", week="2026W11") == verdicts("lake", week="2026W11")
    [skipped] = verdicts("alone", day=MONDAY + timedelta(days=16))
    assert (skipped.status, list(skipped.causes)) == ("incomplete", ["outside_history"])
