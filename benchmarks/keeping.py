"""What it costs to keep the lake as a record, at a site with five years of days and 12 sources."""

import shutil
import statistics
import sys
from functools import partial
from pathlib import Path

from benchmarks.timing import PROGRAM, Timing, row

DAYS, SOURCES, JOBS_A_DAY = 1826, 12, 20
_WITHOUT = [sys.executable, str(Path(__file__).with_name("without_manifest.py"))]
_ROUNDS = 9


def _beside(bench, work, arguments, environments, before=(lambda: None,) * 2, rounds=_ROUNDS):
    """The two take turns, since the difference is smaller than the machine's drift."""
    sides = list(zip(([PROGRAM], _WITHOUT), environments, before, strict=True))
    timed = [
        [bench.time([*p, *arguments], e, b, runs=1) for p, e, b in sides] for _ in range(rounds)
    ]
    ours, without = (
        Timing(statistics.median(t.seconds for t in side), max(t.megabytes for t in side))
        for side in zip(*timed, strict=True)
    )
    more = ours.seconds - without.seconds
    row(
        f"{work}: {1000 * more:+.0f} ms, {100 * more / without.seconds:+.0f}%",
        ours,
        "no manifest",
        without,
    )


def manifest(bench):
    large = bench.inputs.file("accounting", 4_000_000)
    afresh = [partial(bench.start_afresh, large)] * 2
    _beside(
        bench, "Ingest 4,000,000 lines", ["ingest", large], [bench.environment()] * 2, afresh, 5
    )

    lines = (
        bench.inputs.file("accounting", DAYS * JOBS_A_DAY, JOBS_A_DAY).read_bytes().splitlines(True)
    )
    lines = [line for line in lines if not line.startswith(b"#")]
    sites = [bench.inputs.folder / name for name in ("site", "site-without")]
    environments = [
        bench.environment(s / "c.toml") | {"COREHOURS_LAKE": str(s / "lake")} for s in sites
    ]
    written = dict.fromkeys(sites, 0)

    def add(site, count):
        for source in range(SOURCES):
            with (site / f"accounting-{source}").open("ab") as file:
                more = lines[written[site] : written[site] + count]
                file.write(b"".join(b"q%d." % source + line for line in more))
        written[site] += count

    for site in sites:
        shutil.rmtree(site, ignore_errors=True)
        site.mkdir()
        tables = (f'[sources.s{n}]\npath = "accounting-{n}"\n' for n in range(SOURCES))
        (site / "c.toml").write_text("".join(tables))
        add(site, len(lines) - _ROUNDS * JOBS_A_DAY)
    empty = [partial(shutil.rmtree, site / "lake", ignore_errors=True) for site in sites]
    _beside(bench, f"Ingest five years of {SOURCES} sources", ["ingest"], environments, empty, 3)
    a_day = [partial(add, site, JOBS_A_DAY) for site in sites]
    _beside(bench, f"Add a day to each of {SOURCES} sources", ["ingest"], environments, a_day)
    last = max(folder.name[4:] for folder in (sites[0] / "lake/jobs/source=s0").glob("day=2*"))
    for work, options in (
        ("all five years", []),
        ("one day", ["--day", last]),
        ("one source", ["--source", "s0"]),
    ):
        _beside(bench, f"`report usage` of {work}", ["report", "usage", *options], environments)

    run = partial(bench.time, environment=environments[0], runs=1)
    row(f"`lake verify` of {DAYS * SOURCES:,} files", run([PROGRAM, "lake", "verify"]))
    row("`lake backup` of them", run([PROGRAM, "lake", "backup", sites[0] / "backup"]))
    row("`source rename`", run([PROGRAM, "source", "rename", "s1", "other"]))
    query = (
        "import corehours; corehours.connect().sql('SELECT sum(core_hours) FROM jobs').fetchall()"
    )
    row("A sum over them through `connect()`", run([sys.executable, "-c", query]))
    for site in sites:
        shutil.rmtree(site)


def rejects(bench):
    """Each of the first million lines is followed by one that cannot be read."""
    file, plain = bench.inputs.folder / "with-rejects", bench.inputs.file("accounting", 1_000_000)
    with plain.open("rb") as lines, file.open("wb") as out:
        out.writelines(b"%sjunk %d\n" % (line, number) for number, line in enumerate(lines))
    row("Ingest 1,000,000 lines and as many rejects", bench.ingest(file, runs=1))
    with file.open("ab") as out:
        out.write(b"one more\n")
    row("One more reject", bench.ours("ingest", file, runs=1))
    file.unlink()
