"""Seeded inputs, made once and kept."""

import os
import re
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

from corehours.demo import gridengine, htcondor, slurm
from corehours.demo.jobs import make_jobs

FIRST_DAY = date(2021, 1, 4)
PER_DAY = 100_000


def _as_submitted(jobs):
    jobs = list(jobs)
    first = 4 * min(job.number for job in jobs)
    return (replace(job, number=first + job.number) for job in slurm.at_a_controller(jobs))


def _with_local_times(job):
    """As sacct prints them by default, and slurm2sql needs them."""
    return re.sub(
        r"(?<=\|)\d{10}(?=\|)",
        lambda found: time.strftime("%FT%T", time.gmtime(int(found[0]) - 6 * 3600)),
        slurm.record(job),
    )


_SCHEDULERS = {
    "history": ("", htcondor.at_a_schedd, htcondor.record),
    "accounting": (gridengine.HEADER, gridengine.at_a_master, gridengine.record),
    "sacct": (slurm.HEADER, _as_submitted, _with_local_times),
}


@dataclass(frozen=True)
class Inputs:
    folder: Path
    seed: int

    def made(self, name, write):
        """The path of an input, which `write` makes if it is not there yet."""
        path = self.folder / f"seed-{self.seed}" / name
        if not path.exists():
            draft = path.with_name(f"draft-{path.name}")
            draft.parent.mkdir(parents=True, exist_ok=True)
            shutil.rmtree(draft, ignore_errors=True)
            write(draft)
            draft.rename(path)
            os.sync()  # Else its writing would go on during the first timing.
        return path

    def jobs(self, kind, day, per_day):
        first_number = 1000 + day * per_day // 4
        made = make_jobs(
            self.seed * 10_000 + day, FIRST_DAY + timedelta(day), 1, per_day, first_number
        )
        return _SCHEDULERS[kind][1](made)

    def text(self, kind, day, per_day):
        return "".join(map(_SCHEDULERS[kind][2], self.jobs(kind, day, per_day))).encode()

    def file(self, kind, count, per_day=PER_DAY, first_day=0):
        per_day = min(per_day, count)
        days = range(first_day, first_day + count // per_day)

        def write(path):
            with path.open("wb") as out, ProcessPoolExecutor() as pool:
                out.write(_SCHEDULERS[kind][0].encode())
                out.writelines(pool.map(self.text, [kind] * len(days), days, [per_day] * len(days)))

        # Side by side, the files would pass for each other's rotations.
        return self.made(f"{count}-{per_day}-{first_day}/{kind}", write)
