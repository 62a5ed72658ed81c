"""A site of many schedds whose history runs up to now, with outages of several sizes."""

import random
from pathlib import Path

from corehours.core import periods
from corehours.core.periods import DAY
from corehours.demo import gracc, htcondor
from corehours.demo.jobs import make_jobs
from tests.helpers import ads


def write(folder, sources, days, per_day=12):
    """GRACC lacks five whole days of the seventh source, and a part of a few days of most others."""
    folder, chance = Path(folder), random.Random(1)
    first, worst_day = periods.yesterday() - days * DAY, periods.yesterday() - days // 2 * DAY
    config, documents = '[gracc]\nurl = "gracc.jsonl"\n', []
    for number in range(1, sources + 1):
        name, schedd = f"site{number:02}", f"ap{number}.example.edu"
        jobs = list(htcondor.at_a_schedd(make_jobs(number, first, days + 2, per_day)))
        jobs = [job for job in jobs if job.end * 1000 < periods.now_ms()]
        (folder / name).mkdir(parents=True)
        (folder / name / "history").write_text(ads(jobs, schedd=schedd))
        config += f'[sources.{name}]\npath = "{name}"\n'
        unlucky = {first + chance.randrange(2, days - 2) * DAY for _ in range(number % 4)}
        for job in filter(gracc.is_sent, jobs):
            day = periods.from_ms(job.end * 1000).date()
            is_in_outage = number == 7 and worst_day - 4 * DAY <= day <= worst_day
            if not (is_in_outage or (day in unlucky and job.number % 3 == 0)):
                documents.append(gracc.from_htcondor(job, f"condor-ap:{schedd}", schedd))
    (folder / "corehours.toml").write_text(config)
    gracc.write_export(folder / "gracc.jsonl", documents)
