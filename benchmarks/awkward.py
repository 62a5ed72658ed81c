"""Inputs that are easy to leave slow, each beside the plain form of the same jobs."""

import gzip
import random
import re
import subprocess
from compression import zstd
from functools import partial

from benchmarks.timing import row
from tests.services import peers

ADS, LINES = 100_000, 1_000_000


def _per_job(source, folder):
    folder.mkdir()
    for number, ad in enumerate(re.split(rb"\*\*\*.*\n", source.read_bytes())[:-1]):
        (folder / f"history.{number}.0").write_bytes(ad)


def _condor_history(source, option, path):
    command, environment = peers.condor_history("-file", source, option)
    with path.open("wb") as out:
        subprocess.run(command, env=environment, stdout=out, check=True)


def _in_milliseconds(data):
    return re.sub(rb"(?m)(:1[6-9]\d{8})(?=:)", rb"\g<1>123", data).replace(
        b":0:0\n", b":0:0:NONE:NONE:0:0:login1:NONE:qsub job\n"
    )


def _damaged(data):
    return b"".join(
        line[: n % 300] + b"\n" if n % 100 == 7 else line
        for n, line in enumerate(data.splitlines(True))
    )


def _shuffled(data):
    lines = data.splitlines(True)[4:]
    random.Random(1).shuffle(lines)
    return b"".join(lines)


def inputs(bench):
    def beside(plain, name, work, path, **options):
        row(work, bench.ingest(path, runs=1, **options), name, plain)

    made, history = bench.inputs.made, bench.inputs.file("history", ADS)
    ads = partial(beside, bench.ingest(history), "one day's raw history")
    keep = made("keep.toml", lambda path: path.write_text("keep_ads_days = 9999"))
    ads(f"Ingest {ADS:,} recent ads, which are also kept", history, config=keep)
    ads(
        f"Ingest {ADS:,} ads spread over five years", bench.inputs.file("history", ADS, ADS // 1826)
    )
    ads(f"Ingest {ADS:,} per-job files", made("per-job", partial(_per_job, history)))
    for form in ("json", "jsonl", "xml"):
        ads(
            f"Ingest {ADS:,} ads as `-{form}`",
            made(form, partial(_condor_history, history, f"-{form}")),
        )

    accounting, spread = (
        bench.inputs.file("accounting", LINES),
        bench.inputs.file("accounting", LINES, LINES // 1826),
    )
    lines = partial(beside, bench.ingest(accounting), "ten days' plain lines")
    for name, source, change in (
        ("in gzip", accounting, partial(gzip.compress, compresslevel=3)),
        ("in zstd", accounting, zstd.compress),
        ("in Univa's milliseconds", accounting, _in_milliseconds),
        ("with 1% damaged", accounting, _damaged),
        ("shuffled", accounting, _shuffled),
        ("spread over five years", spread, bytes),
        ("spread over five years, shuffled", spread, _shuffled),
    ):
        path = made(
            re.sub(r"\W+", "-", name),
            lambda path, s=source, c=change: path.write_bytes(c(s.read_bytes())),
        )
        lines(f"Ingest {LINES:,} lines {name}", path)
