"""Times whole processes, and prints one Markdown row for each piece of work."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.inputs import Inputs

PROGRAM = str(Path(sys.executable).with_name("corehours"))

# The child of a small process, since a child's peak memory starts at its parent's.
_MEASURE = """
import os, sys, time
start = time.perf_counter()
pid = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ,
    file_actions=[(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)])
_, status, usage = os.wait4(pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))
"""


@dataclass
class Timing:
    seconds: float
    megabytes: float


@dataclass
class Bench:
    inputs: Inputs
    scale: float
    runs: int

    @property
    def lake(self):
        return self.inputs.folder / "lake"

    def sized(self, count):
        return round(count * self.scale)

    def empty_lake(self):
        shutil.rmtree(self.lake, ignore_errors=True)

    def time(self, command, environment=None, before=lambda: None, status=0, runs=None):
        """The median time, and the highest peak of memory."""
        timings = []
        for _ in range(runs or self.runs):
            before()
            with tempfile.TemporaryFile("w+") as errors:
                arguments = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
                output = subprocess.check_output(arguments, env=environment, stderr=errors)
                seconds, megabytes, exit_status = map(float, output.split())
                errors.seek(0)
                assert exit_status == status, f"{command} gave {exit_status}: {errors.read()}"
            timings.append(Timing(seconds, megabytes))
        return Timing(
            statistics.median(t.seconds for t in timings), max(t.megabytes for t in timings)
        )

    def environment(self, config=os.devnull):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("COREHOURS_")}
        inherited.pop("PYTHONDONTWRITEBYTECODE", None)
        return inherited | {
            "COREHOURS_LAKE": str(self.lake),
            "COREHOURS_CONFIG": str(config),
            "COREHOURS_GRACC": os.devnull,
        }

    def ours(self, *arguments, config=os.devnull, **options):
        return self.time([PROGRAM, *arguments], self.environment(config), **options)

    def ingest(self, path, **options):
        return self.ours("ingest", path, before=partial(self.start_afresh, path), **options)

    def ingest_from_python(self, path):
        command = [sys.executable, "-c", "import corehours, sys; corehours.ingest(sys.argv[1])"]
        return self.time([*command, path], self.environment(), partial(self.start_afresh, path))

    def start_afresh(self, path):
        self.empty_lake()
        into_cache(path)


def into_cache(path):
    """Whichever program read the file first would otherwise be timed with the disk."""
    files = [path] if path.is_file() else path.iterdir()
    for file in files:
        with file.open("rb") as source, open(os.devnull, "wb") as nowhere:
            shutil.copyfileobj(source, nowhere, 1 << 20)


def heading(title):
    print(f"\n### {title}\n\n| Work | Seconds | Peak MB | Peer | Its seconds | Ratio |")
    print("|---|--:|--:|---|--:|--:|", flush=True)


def row(work, ours, peer_name="", peer=None):
    against = f"{peer.seconds:.2f} | {peer.seconds / ours.seconds:.1f}x" if peer else " | "
    print(
        f"| {work} | {ours.seconds:.2f} | {ours.megabytes:.0f} | {peer_name} | {against} |",
        flush=True,
    )


def size_of(path):
    files = [path] if path.is_file() else [file for file in path.rglob("*") if file.is_file()]
    return sum(file.stat().st_size for file in files)
