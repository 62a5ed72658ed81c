"""Ways to make history, run corehours, and look at a lake from outside."""

import io
import json
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

import duckdb
import pytest

import corehours
from corehours.cli.main import run
from corehours.core.periods import Period
from corehours.demo import gracc, gridengine, htcondor, slurm
from corehours.demo.jobs import Job, make_jobs
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.recognise import recognise

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "tests/samples"
PROGRAM = str(Path(sys.executable).with_name("corehours"))

THOROUGH = bool(os.getenv("THOROUGH"))
"""Whether the slowest tests take every case, and not a seeded share of them."""

only_thorough = pytest.mark.skipif(not THOROUGH, reason="it takes minutes: set THOROUGH=1")

MONDAY = date(2026, 3, 2)
MIDNIGHT = Period(MONDAY, MONDAY).milliseconds[0] // 1000
HOUR, DAY = 3600, 86400


def public_sample(name):
    """Other people's data, which stays outside the repository."""
    path = ROOT.parent / "shared/samples/public" / name
    if not path.exists():
        pytest.skip(f"the public sample {name} is not beside this checkout")
    return path


def job(number, end=12 * HOUR, wall=HOUR, cores=1, **changes):
    """A job that ends `end` seconds into MONDAY."""
    end += MIDNIGHT
    plain = Job(
        number, 0, "osg01", "glow", "run.sh", "all.q", "node001", end - wall - 60, end - wall, end,
        wall, cores, cpu=wall * cores / 2, requested_seconds=8 * HOUR, requested_mb=2048 * cores,
        used_kb=1024 * 1024,
    )  # fmt: skip
    return replace(plain, **changes)


@dataclass(frozen=True)
class Scheduler:
    name: str
    file: str
    header: str
    record: object
    document: object
    peculiar: object

    def jobs(self, days=3, per_day=100, seed=1, first_day=MONDAY):
        return list(self.peculiar(make_jobs(seed, first_day, days, per_day)))

    def text(self, jobs):
        return "".join(map(self.record, jobs))

    def write(self, jobs, path=None):
        path = Path(path or self.file)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.header + self.text(jobs))
        return path

    def documents(self, jobs):
        return [self.document(each) for each in jobs if gracc.is_sent(each)]


HTCONDOR = Scheduler(
    "htcondor", "history", "", htcondor.record, gracc.from_htcondor, htcondor.at_a_schedd
)
GRIDENGINE = Scheduler(
    "gridengine",
    "accounting",
    gridengine.HEADER,
    gridengine.record,
    gracc.from_gridengine,
    gridengine.at_a_master,
)
SLURM = Scheduler("slurm", "sacct.psv", slurm.HEADER, slurm.record, None, slurm.at_a_controller)
both_schedulers = pytest.mark.parametrize("scheduler", [HTCONDOR, GRIDENGINE], ids=lambda s: s.name)


def export(documents, path="gracc.jsonl"):
    """Writes the GRACC that tests use unless they name another."""
    if documents := list(documents):
        gracc.write_export(Path(path), documents)
    else:
        Path(path).write_text('{"hits": {"total": {"value": 0}, "hits": []}}')
    return path


def summary_of(documents, **changes):
    """A row of the summary index for each day of these documents."""
    days = {d["EndTime"][:10] for d in documents}
    rows = (
        {"ProbeName": documents[0]["ProbeName"], "EndTime": f"{day}T00:00:00.000Z", "SiteName": gracc.SITE, "VOName": "osg", "Count": 1,
         "CoreHours": sum(d["CoreHours"] for d in documents if d["EndTime"].startswith(day))} | changes
        for day in sorted(days)
    )  # fmt: skip
    return [gracc.hit(row) | {"_index": "gracc.osg.summary"} for row in rows]


def days_of(*numbers, every=2 * HOUR, **changes):
    """Jobs that end at a steady pace on these days, of which MONDAY is 0."""
    ends = (day * DAY + end for day in numbers for end in range(every // 2, DAY, every))
    return [job(100_000 + end // 60, end, **changes) for end in ends]


def ads(jobs, more="", schedd=htcondor.SCHEDD):
    """Raw history, with further attributes."""
    return "".join(htcondor.with_banner(each, htcondor.ad(each, schedd, more)) for each in jobs)


def statuses(first, last, **options):
    """The status of each day from MONDAY + `first` to MONDAY + `last`."""
    first, last = (MONDAY + timedelta(days) for days in (first, last))
    return [day.status for day in corehours.reconcile(first=first, last=last, **options).days]


def append(path, text):
    with open(path, "ab") as file:
        file.write(text.encode() if isinstance(text, str) else text)


def parse(data, attributes=(), zone=""):
    data = data.encode() if isinstance(data, str) else data
    return recognise(data).in_zone(zone).parse(Chunk.of(data), attributes)


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def cli(*arguments):
    out = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="", write_through=True)
    with redirect_stdout(out), redirect_stderr(io.StringIO()) as err:
        status = run([str(argument) for argument in arguments])
    return Ran(status, out.buffer.getvalue().decode(), err.getvalue())


def cli_json(*arguments):
    ran = cli(*arguments, "--format", "json")
    assert ran.out, ran.err
    return ran.json


def select(columns="count(*)", lake="lake", table="jobs", where="true"):
    """By a bare glob, as any other program would read the lake."""
    if not list(Path(lake, table).rglob("*.parquet")):
        return []
    with duckdb.connect(config={"threads": 1}) as database:
        query = f"SELECT {columns} FROM '{lake}/{table}/**/*.parquet' WHERE {where} ORDER BY ALL"
        return database.execute(query).fetchall()


def count(lake="lake", table="jobs", where="true"):
    return sum(row[0] for row in select("count(*)", lake, table, where))


def contents(lake="lake"):
    """Every job and reject, file and offset aside."""
    jobs = select("* EXCLUDE (file, file_id, file_offset)", lake)
    return jobs, select("source, reason, text", lake, "rejects")


def snapshot(folder="lake"):
    files = (
        path for path in Path(folder).rglob("*") if path.is_file() and "locks" not in path.parts
    )
    return {path: (path.stat().st_ino, path.read_bytes()) for path in files}
