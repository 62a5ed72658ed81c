"""A job that `reporting` spreads over several records is the row that `accounting` gives."""

import json
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import pytest

import corehours
from corehours.demo import gridengine
from corehours.lake import increment_store
from corehours.schedulers.gridengine.fields import POSITION
from corehours.schedulers.gridengine.reporting import is_reporting_file
from tests.helpers import (
    DAY,
    GRIDENGINE,
    HOUR,
    MIDNIGHT,
    append,
    cli,
    cli_json,
    contents,
    job,
    parse,
    select,
)
from tests.schedulers.test_gridengine import as_json, as_univa

STORE = Path("lake/state/increments.parquet")
LONG = job(1, end=2 * DAY + 6 * HOUR, wall=44 * HOUR, cores=4)
JOBS = [
    LONG,
    # Its parallel tasks start later than it does, but their first records give its start.
    *(replace(LONG, fate="task", task=n, start=LONG.start + 90, wall=LONG.wall - 90, cpu=n) for n in (1, 2)),
    *(job(2, end=DAY + n * HOUR, wall=9 * HOUR, index=n) for n in (1, 2)),
    # A rerun on the same host.
    job(3, end=DAY + HOUR, wall=5 * HOUR), job(3, end=2 * DAY + HOUR, wall=20 * HOUR),
    job(4, end=5 * HOUR), job(5, end=DAY + 12 * HOUR), job(6, end=2 * DAY + 12 * HOUR),
]  # fmt: skip


def changed(text, **changes):
    fields = text.split(":")
    for name, value in changes.items():
        fields[POSITION[name]] = str(value)
    return ":".join(fields)


def acct_records(each, **final):
    """When each record is written, and its fields."""
    whole, reported = changed(gridengine.record(each), **final), 0
    since = (LONG.start if each.task else each.start) - 1
    midnights = [t for t in range(MIDNIGHT + 20, each.end, DAY) if t > each.start + 60]
    for now in midnights:
        cpu = round(each.cpu * (now - each.start) / each.wall - reported, 6)
        running = {"failed": 0, "exit_status": 2**32 - 1, "ru_wallclock": 0, "ru_utime": 0}
        running |= {"submission_time": 0} if each.task else {}
        yield now, changed(whole, start_time=since, end_time=now, cpu=cpu, **running)
        since, reported = now, reported + cpu
    if midnights:
        whole = changed(whole, start_time=since, cpu=f"{each.cpu - reported:.6f}")
    yield each.end, whole


def colons(time, text):
    return f"{time}:queue:all.q:node001:{time}:\n{time}:acct:{text}"


def in_json(time, text):
    others = [{"type": "new_job", "job_number": 9}, {"type": "sharelog", "usage": 0.5}]
    records = [*others, {"type": "acct"} | json.loads(as_json(text))]
    return "".join(json.dumps({"time": time * 10**6} | each) + "\n" for each in records)


def daily(form=colons, jobs=JOBS):
    """What `reporting` gains on each of three days."""
    records = sorted(record for each in jobs for record in acct_records(each))
    return [
        "".join(form(time, text) for time, text in records if (time - MIDNIGHT) // DAY == day)
        for day in range(3)
    ]


def ingest(name, text, *options):
    Path(name).write_text(text)
    ran = cli("ingest", name, "--source", "cell", *options, "--format", "json")
    assert ran.status == 0, ran.err
    return ran.json[0]["new_jobs"]


@pytest.fixture
def truth():
    assert ingest("accounting", GRIDENGINE.text(JOBS), "--lake", "truth") == len(JOBS)
    return contents("truth")


both_forms = pytest.mark.parametrize("form", [colons, in_json])


@both_forms
@pytest.mark.parametrize("in_memory", [0, 1000])
def test_one_file_in_many_chunks(form, in_memory, truth, monkeypatch):
    monkeypatch.setattr("corehours.ingestion.files.chunks.CHUNK_BYTES", 1500)
    monkeypatch.setattr("corehours.ingestion.landing.continued.INCREMENTS_IN_MEMORY", in_memory)
    assert ingest("reporting", "".join(daily(form))) == len(JOBS)
    assert (contents(), STORE.exists()) == (truth, False)
    assert sum(week["jobs"] for week in cli_json("index", "reporting")) == len(JOBS)


@both_forms
def test_a_growing_file_whose_last_line_lacks_its_break(form, truth):
    for line in "".join(daily(form)).splitlines():
        append("reporting", line)
        if "acct" in line:
            corehours.ingest("reporting", source="cell")
            assert select("job_id", where="cpu_seconds IS NULL") == []
        append("reporting", "\n")
    assert contents() == truth


@pytest.mark.parametrize("order", list(permutations(range(4))))
def test_rotations_and_accounting_in_any_order(order, truth):
    texts = [*daily(), GRIDENGINE.text(JOBS)]
    assert sum(ingest(f"part-{n}", texts[n]) for n in order) == len(JOBS)
    assert contents() == truth


@both_forms
def test_cpu_time_is_unknown_until_every_increment_is_read(form, truth):
    days, columns = daily(form), "pe_task, epoch(start_time), wall_seconds, core_hours"
    ingest("reporting", days[2])
    assert select(columns, where="job_id = '1'") == select(columns, "truth", where="job_id = '1'")
    assert select("DISTINCT job_id", where="cpu_seconds IS NULL") == [("1",)]
    ingest("reporting.0", days[1])
    ingest("reporting.1", days[0])
    assert (contents(), STORE.exists()) == (truth, False)


def test_a_total_outlasts_a_second_reading_without_the_earlier_file(truth):
    days = daily()
    ingest("reporting.0", days[0] + days[1])
    ingest("reporting", days[2])
    Path("reporting.0").unlink()
    assert ingest("reporting", days[2], "--again") == 0
    assert contents() == truth


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_crash_around_the_storing_of_increments(when, truth, monkeypatch):
    write = increment_store.write

    def crash(*arguments):
        if when == "after":
            write(*arguments)
        raise KeyboardInterrupt

    for text in daily():
        append("reporting", text)
        with monkeypatch.context() as patch:
            patch.setattr(increment_store, "write", crash)
            cli("ingest", "reporting", "--source", "cell")
        corehours.ingest("reporting", source="cell")
    assert (contents(), STORE.exists()) == (truth, False)


@pytest.mark.parametrize("days", [("02", "03", "04"), ("04", "02", "03")])
def test_period_ingests(days, truth):
    text = "".join(daily())
    assert sum(ingest("reporting", text, "--day", f"2026-03-{day}") for day in days) == len(JOBS)
    assert contents() == truth


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_killed_job_with_no_run_time_gets_it_from_its_interim_records(order):
    killed = job(1, end=DAY + HOUR, wall=3 * HOUR, cores=2)
    records = list(acct_records(killed, failed=37, ru_wallclock=0))
    for n in order:
        ingest(f"part-{n}", colons(records[n][0], as_univa(records[n][1], 52)))
    assert select("epoch(start_time), wall_seconds, round(core_hours, 2), cpu_seconds") == [
        (killed.start - 1, killed.wall + 1, 6, killed.cpu)
    ]


def test_a_whole_wallclock_shows_that_a_killed_job_began_earlier():
    *_, (time, text) = acct_records(LONG, failed=37, ru_wallclock=0)
    ingest("reporting", colons(time, f"{as_univa(text, 52).strip()}:{LONG.wall}.000000\n"))
    assert select("epoch(start_time), wall_seconds, cpu_seconds") == [(LONG.start, LONG.wall, None)]


def test_a_start_that_json_gives_only_to_the_second_makes_no_second_row():
    start = f'"start_time": {LONG.start * 10**6}'
    exact = as_json(gridengine.record(LONG)).replace(
        start, f'"start_time": {LONG.start * 10**6 - 400_000}'
    )
    ingest("accounting.jsonl", exact)
    assert ingest("reporting.jsonl", "".join(daily(in_json, [LONG]))) == 0
    assert select("epoch_ms(start_time)") == [(LONG.start * 1000 - 400,)]


def test_a_run_that_the_master_gave_up_is_as_accounting_has_it():
    [_, (time, text), _] = acct_records(LONG)
    nothing = dict.fromkeys(("submission_time", "start_time", "end_time", "exit_status", "cpu"), 0)
    ingest("reporting", colons(time, changed(text, failed=25)))
    ingest("accounting", changed(text, failed=25, **nothing), "--lake", "truth")
    assert contents() == contents("truth")


def test_an_interim_record_without_times_is_no_job():
    interim = changed(gridengine.record(LONG), start_time=0, end_time=0, ru_wallclock=0)
    parsed = parse(in_json(MIDNIGHT, interim) + in_json(LONG.end, gridengine.record(LONG)))
    assert (parsed.jobs["cpu_seconds"].to_pylist(), parsed.rejects) == ([LONG.cpu], [])


def test_a_job_whose_json_type_is_damaged_is_still_read():
    text = in_json(LONG.end, gridengine.record(LONG)).replace('"acct"', '"ACCT"')
    assert parse(text).jobs["job_id"].to_pylist() == ["1"]


def test_no_attribute_is_a_bare_increment():
    jobs = parse(daily(jobs=[LONG, JOBS[-1]])[2], ["cpu", "io", "account"]).jobs
    assert [list(dict(each)) for each in jobs["attributes"].to_pylist()] == [
        ["account"],
        ["cpu", "io", "account"],
    ]


def test_the_store_is_bounded_and_its_damage_is_named(monkeypatch):
    monkeypatch.setattr(increment_store, "MOST_ROWS", 2)
    days = daily()
    ingest("reporting.0", days[0] + days[1])
    assert select(lake="lake", table="state") == [(2,)]
    for copy in (STORE, "lake/spare/state/increments.parquet"):
        Path(copy).write_text("not Parquet")
    Path("reporting").write_text(days[2])
    ran = cli("ingest", "reporting", "--source", "cell")
    assert (ran.status, "increments.parquet is damaged" in ran.err) == (2, True)


@both_forms
def test_a_reporting_file_is_told_from_accounting(form):
    accounting = GRIDENGINE.text(JOBS) + as_json(gridengine.record(LONG))
    assert is_reporting_file(daily(form)[0].encode())
    assert not is_reporting_file(accounting.encode())
