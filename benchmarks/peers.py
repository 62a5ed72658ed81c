"""Beside `condor_history`, `qacct` and slurm2sql, on the same jobs."""

import csv
import shutil
from datetime import timedelta
from functools import partial
from pathlib import Path

from benchmarks.inputs import FIRST_DAY, PER_DAY
from benchmarks.timing import PROGRAM, into_cache, row, size_of
from tests.services import peers

_FIVE = ("GlobalJobId", "Owner", "RemoteWallClockTime", "RequestCpus", "CompletionDate")


def htcondor(bench):
    count = bench.sized(200_000)
    file = bench.inputs.file("history", count)
    peer = bench.time(
        *peers.condor_history("-file", file, "-af", *_FIVE), partial(into_cache, file)
    )
    row(
        f"Ingest {count:,} ads ({size_of(file) / 1e9:.2f} GB)",
        bench.ingest(file),
        "`condor_history`",
        peer,
    )
    row("The same through the Python API", bench.ingest_from_python(file), "`condor_history`", peer)


def gridengine(bench):
    count = bench.sized(4_000_000)
    file = bench.inputs.file("accounting", count)
    peer = bench.time(
        *peers.qacct(bench.inputs.folder, "-f", file, "-o"), partial(into_cache, file)
    )

    def beside_qacct(work, ours):
        row(work, ours, "`qacct`", peer)

    beside_qacct("Week index", bench.ours("index", file, before=partial(bench.start_afresh, file)))
    ingest = bench.ingest(file)
    share = size_of(bench.lake) / size_of(file)
    beside_qacct(
        f"Ingest {count:,} lines ({size_of(file) / 1e9:.2f} GB; the lake is {share:.0%} of that)",
        ingest,
    )
    beside_qacct("`report usage --by owner`", bench.ours("report", "usage", "--by", "owner"))
    beside_qacct("`report weekly`", bench.ours("report", "weekly"))
    for name in ("users", "efficiency", "waits", "failures", "load", "overview"):
        row(f"`report {name}`", bench.ours("report", name, runs=1))
    row("Ingest with nothing new", bench.ours("ingest", file))
    day = bench.inputs.file("accounting", min(count, PER_DAY), first_day=500)

    def forget_the_day():
        shutil.rmtree(
            bench.lake / f"jobs/source=gridengine/day={FIRST_DAY + timedelta(500)}",
            ignore_errors=True,
        )
        for folder in ("state/files", "state/paths", "spare/state/files", "spare/state/paths"):
            shutil.rmtree(bench.lake / folder)

    into_full = bench.ours("ingest", day, before=forget_the_day, runs=3)
    row("Add one day to that lake", into_full, "into an empty lake", bench.ingest(day, runs=3))
    row("`--help`", bench.ours("--help"))


def slurm(bench):
    count = bench.sized(200_000)
    file, database = bench.inputs.file("sacct", count), bench.inputs.folder / "slurm.sqlite"

    def as_csv(path):
        with file.open() as lines, path.open("w") as out:
            csv.writer(out).writerows(line.removesuffix("\n").split("|") for line in lines)

    rows = bench.inputs.made(f"sacct-{count}.csv", as_csv)
    command = [Path(PROGRAM).with_name("slurm2sql"), database, "--csv-input", rows]
    # At ten times the size it would take over ten minutes.
    peer = None if bench.scale > 1 else bench.time(command, runs=1)
    database.unlink(missing_ok=True)
    afresh = partial(bench.start_afresh, file)
    ours = bench.ours("ingest", file, "--tz", "America/Chicago", before=afresh)
    work = f"Ingest {count:,} Slurm jobs with two steps each ({size_of(file) / 1e9:.2f} GB)"
    row(work, ours, "slurm2sql" if peer else "", peer)
