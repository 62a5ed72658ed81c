"""`replay` and `distance` on a million jobs, and the policies' waits."""

import itertools
import json
import os
import subprocess

from benchmarks.timing import PROGRAM, row
from corehours.scheduling.policy import POLICIES

# Each queue's share of the CPUs, and its time limit in hours.
_SITES = {
    "tiered": {"short.q": (0.02, 0.5), "all.q": (0.28, 8), "long.q": (0.7, 72)},
    "alike": {"small.q": (0.15, 72), "medium.q": (0.3, 72), "large.q": (0.55, 72)},
}


def _queues(bench, site, cpus):
    rows = "".join(
        f"{name},{round(cpus * share)},{hours * 3600}\n"
        for name, (share, hours) in _SITES[site].items()
    )
    return bench.inputs.made(
        f"{site}-{cpus}.csv", lambda path: path.write_text(f"queue,cpus,max_seconds\n{rows}")
    )


def speed(bench):
    bench.ingest(bench.inputs.file("accounting", 1_000_000), runs=1)
    replay = ("replay", "--queues", _queues(bench, "tiered", 60_000))
    row("Replay 1,000,000 jobs under one policy", bench.ours(*replay, "--policy", "star", runs=1))
    row("The same under all four", bench.ours(*replay, runs=1))
    folder = bench.inputs.made(
        "schedules", lambda path: bench.ours(*replay, "--policy", "star", "--out", path, runs=1)
    )
    row(
        "`distance` between two such schedules",
        bench.ours("distance", folder / "actual_jobs.csv", folder / "star_jobs.csv"),
    )


def policies(bench):
    bench.ingest(bench.inputs.file("accounting", 140_000, 5000), runs=1)
    print(f"\n| Queues | CPUs | Utilisation | {' | '.join(f'`{name}`' for name in POLICIES)} |")
    print("|---" + "|--:" * (2 + len(POLICIES)) + "|")
    for site, cpus in itertools.product(_SITES, (3200, 4000, 5000)):
        command = [
            PROGRAM,
            "replay",
            "--lake",
            bench.lake,
            "--config",
            os.devnull,
            "--format",
            "json",
        ]
        command += [
            "--queues",
            _queues(bench, site, cpus),
            *(f"--policy={name}" for name in POLICIES),
        ]
        _, *rows = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        waits = " | ".join(
            f"{r['mean_wait_seconds']:,.0f} ({r['p95_wait_seconds']:,.0f})" for r in rows
        )
        print(f"| {site} | {cpus:,} | {rows[-1]['percent_utilisation']:.0f}% | {waits} |")
