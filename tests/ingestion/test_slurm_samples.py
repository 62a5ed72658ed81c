"""Real dumps of three Slurm versions, against what `sreport` and `seff` made of the same jobs."""

import gzip
import itertools
import json
import re
from pathlib import Path

import pytest

import corehours
from tests.helpers import SAMPLES, cli, contents, count, select

pytestmark = pytest.mark.usefixtures("after_the_samples")

SLURM = SAMPLES / "slurm"
LOCAL = "America/Chicago"
ZONES = {
    "utc.psv": "UTC",
    "xdmod.log": "UTC",
    "epoch.psv": None,
    "offset.psv": None,
    "sacct.json.gz": None,
}
EVERY_VERSION = ("utc.psv", "all.psv", "xdmod.log", "sacct.json.gz")
WHOLE = [
    *(
        f"{version}/after/{name}"
        for version in ("22.05", "24.11", "26.05")
        for name in EVERY_VERSION
    ),
    *(
        f"24.11/after/{name}.psv"
        for name in ("local", "epoch", "offset", "trailing-pipe", "allocations")
    ),
    "24.11/after/comma.csv",
]
# Runs, wall seconds, CPU seconds, and runs that never started.
TOTALS = {
    "22.05": (75, 633, 13.122, 3),
    "24.11": (97, 2975, 18.267, 5),
    "26.05": (98, 3027, 18.593, 5),
}


def ingest(name, **options):
    return corehours.ingest(SLURM / name, tz=ZONES.get(Path(name).name, LOCAL), **options)


def by_sreport(version, file="sreport-by-user.psv"):
    rows = (
        line.split("|") for line in (SLURM / version / "oracles" / file).read_text().splitlines()
    )
    seconds = {}
    for row in rows:
        if len(row) > 4 and row[2] and row[2] != "Login":
            used = next(int(cell) for cell in row[3:] if cell.isdecimal())
            seconds[row[2]] = seconds.get(row[2], 0) + used
    return seconds


@pytest.mark.parametrize("name", WHOLE)
def test_each_whole_form_gives_sreports_core_seconds(name):
    version, result = name[:5], ingest(name)
    expected = by_sreport(version)
    if version == "22.05":
        expected["alice"] -= 33
        assert "counted once here, and twice by sreport" in result.warnings.pop()
    assert (result.rejects, result.warnings) == (0, [])
    with corehours.connect() as lake:
        by_owner = "SELECT owner, round(sum(core_hours) * 3600) FROM jobs GROUP BY owner"
        assert dict(lake.sql(by_owner).fetchall()) == expected
    runs, wall, cpu, never_started = TOTALS[version]
    assert select("count(*), sum(wall_seconds), count(*) - count(start_time)") == [
        (runs, wall, never_started)
    ]
    has_cpu = not name.endswith(("xdmod.log", "allocations.psv"))
    assert select("round(sum(cpu_seconds), 3)", where="start_time IS NOT NULL") == [
        (cpu if has_cpu else None,)
    ]
    gpu_seconds = sum(by_sreport(version, "sreport-by-user-gpu.psv").values())
    assert select("sum(gpus * wall_seconds)") == [(gpu_seconds,)]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("default.txt", "fixed-width"),
        ("fixed-width.txt", "fixed-width"),
        ("default.psv", "without User, Start, End, ElapsedRaw"),
        ("long.psv", "without User, Start, End"),
        ("noheader.psv", "without a header"),
        ("relative.psv", "do not give the date"),
        ("truncated.psv", "--truncate"),
        ("jobcomp.txt", "job completion log"),
    ],
)
def test_a_form_that_cannot_give_true_totals_is_refused_with_the_command(name, cause):
    ran = cli("ingest", SLURM / "24.11/after" / name, "--tz", LOCAL)
    assert ran.status == 2
    assert cause in ran.err
    assert "sacct -a -P -D --noconvert -S START -E END -o JobID," in ran.err
    assert not list(Path("lake").glob("jobs/*"))


def test_a_dump_without_earlier_runs_says_so():
    [warning] = ingest("24.11/after/no-duplicates.psv").warnings
    assert "without -D" in warning
    assert select("count(*), round(sum(core_hours) * 3600)") == [(88, 12391)]


@pytest.mark.parametrize("name", ["utc.psv", "xdmod.log", "sacct.json.gz"])
def test_a_job_lands_only_once_a_dump_has_its_end(name):
    [warning] = ingest(f"24.11/during/{name}").warnings
    assert "had not ended: 26" in warning
    assert select("count(*), round(sum(core_hours) * 3600)") == [(64, 1381)]
    assert ingest("24.11/after/epoch.psv").new_jobs == 33
    assert select("round(sum(core_hours) * 3600)") == [(12828,)]


def test_overlapping_forms_give_one_row_with_all_their_values_in_any_order():
    names = ("xdmod.log", "epoch.psv", "all.psv")
    for number, order in enumerate(itertools.permutations(names)):
        for name in order:
            ingest(f"24.11/after/{name}", lake=f"lake{number}")
        assert contents(f"lake{number}") == contents("lake0")
    ingest("24.11/after/epoch.psv")
    ingest("24.11/after/xdmod.log")
    assert select("count(*), count(owner_group), round(sum(cpu_seconds), 3)") == [(97, 97, 18.267)]


@pytest.mark.parametrize("name", ["utc.psv", "all.psv", "comma.csv", "sacct.json.gz"])
def test_chunks_change_nothing(name, monkeypatch):
    ingest(f"24.11/after/{name}", lake="whole")
    monkeypatch.setattr("corehours.ingestion.files.chunks.CHUNK_BYTES", 1500)
    ingest(f"24.11/after/{name}")
    assert contents() == contents("whole")


@pytest.mark.parametrize("style", [{"separators": (",", ":")}, {"indent": "\t", "sort_keys": True}])
def test_json_is_read_however_it_is_laid_out(style):
    ingest("26.05/after/sacct.json.gz", lake="pretty")
    dump = gzip.decompress((SLURM / "26.05/after/sacct.json.gz").read_bytes())
    Path("dump.json").write_text(json.dumps(json.loads(dump.decode(errors="replace")), **style))
    corehours.ingest("dump.json")
    assert contents() == contents("pretty")


def test_json_in_which_sacct_reports_an_error_covers_nothing():
    dump = json.loads(gzip.decompress((SLURM / "24.11/after/sacct.json.gz").read_bytes()))
    dump["errors"] = [{"description": "Query result exceeds size limit", "error_number": 2010}]
    Path("dump.json").write_text(json.dumps(dump, indent=2))
    for _ in range(2):
        ran = cli("ingest", "dump.json")
        assert (ran.status, "exceeds size limit" in ran.err) == (2, True)


@pytest.mark.parametrize("version", ["22.05", "24.11"])
@pytest.mark.parametrize("name", ["all.psv", "sacct.json.gz"])
def test_cpu_and_memory_agree_with_seff(version, name):
    ingest(f"{version}/after/{name}")
    reports = (SLURM / version / "oracles/seff.txt").read_text().split("Job ID: ")[1:]
    compared = 0
    for report in (each for each in reports if "CPU Efficiency" in each):
        number = report.partition("\n")[0]
        columns = (
            "end_time::VARCHAR, cpu_seconds, core_hours * 3600, used_memory_mb, requested_memory_mb"
        )
        _, cpu, held, used, asked = select(columns, where=f"gracc_id = 'slurm:campus.{number}'")[-1]
        said_cpu, said_memory = map(float, re.findall(r"Efficiency: ([\d.]+)%", report))
        # seff rounds the CPU time to whole seconds first.
        assert 100 * round(cpu or 0) / held == pytest.approx(said_cpu, abs=0.006), number
        # That of 22.05 looks only at the step with the largest single task.
        if version != "22.05" or "Cores: 1" in report:
            assert 100 * (used or 0) / asked == pytest.approx(said_memory, abs=0.006), number
        compared += 1
    assert compared >= 9


def test_what_each_kind_of_job_keeps():
    ingest("24.11/after/all.psv")

    def runs(job, columns):
        return select(columns, where=f"job_id = '{job}'")

    assert runs(24, "cores, wall_seconds, status") == [(3, 20, "completed"), (4, 6, "requeued")]
    assert runs(31, "status, failed_code, queue, attributes['QOS']") == [
        ("completed", 0, "scavenge", "scavenger"),
        ("requeued", 8, "scavenge", "scavenger"),
    ]
    assert runs(26, "wall_seconds, epoch(end_time - start_time)") == [(16, 25)]
    assert runs(29, "cores, core_hours, host, gracc_skip") == [(8, 0, None, "never started")]
    assert runs("32_1", "gracc_id, project") == [("slurm:campus.34", "physics")]
    assert runs(23, "status, exit_code, requested_seconds") == [("removed", None, 60)]
    assert runs(49, "exit_code, exit_signal") + runs(50, "exit_code, exit_signal") == [
        (3, None),
        (None, 9),
    ]
    assert runs(41, "host") == [("node01",)]
    assert count(where="job_id IN ('47+0', '47+1')") == 2
    assert count(where="command LIKE '%' || chr(10) || 'second' OR command LIKE '%|%'") == 2
    assert count(where="attributes['WorkDir'] LIKE '%|%'") == 1
