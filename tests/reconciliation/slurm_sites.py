"""A made-up Slurm cluster behind an entrypoint, whose history the site may or may not have."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

import corehours
from corehours.demo import entrypoint, slurm
from corehours.demo.jobs import make_jobs
from tests.helpers import MONDAY, days_of, export

CLUSTER = '[sources.campus]\npath = "sacct.psv"\nusers = ["osg*"]\n'
VIA = f'[sources.ce]\npath = "history"\n{CLUSTER}via = "ce"\n'
HOSTED = f'{CLUSTER}probes = ["{entrypoint.PROBE}"]\n'


class Site:
    def __init__(self, *lines, around=None):
        """The lines among those of another grid user, from the day before MONDAY to the day after."""
        around = days_of(-1, 0, 1, owner="osg09") if around is None else around
        self.lines = sorted([*lines, *around], key=lambda each: each.submit)
        self.forwarded = entrypoint.polled(self.lines, "slurm")
        self.work_dirs = {each.line.number: each.work_dir for each in self.forwarded}

    @classmethod
    def of_a_week(cls):
        """MONDAY to Sunday, and a day on either side."""
        made = make_jobs(5, MONDAY - timedelta(1), 9, 150)
        return cls(around=list(slurm.with_pilots_lives(slurm.at_a_controller(made))))

    def of(self, line):
        return next(each for each in self.forwarded if each.line is line)

    def on(self, day):
        date = str(MONDAY + timedelta(day))
        return [each for each in self.forwarded if each.document()["EndTime"].startswith(date)]

    def write(self, config=VIA, unsent=(), extra=()):
        self.forwarded.sort(key=lambda each: each.ad.end)
        slurm.write_dump(Path("sacct.psv"), self.lines, self.work_dirs)
        entrypoint.write_history(Path("history"), self.forwarded)
        Path("corehours.toml").write_text(config)
        export([*(each.document() for each in self.forwarded if each not in unsent), *extra])
        return self


def checked(first=0, last=None, **options):
    """The result for these days after MONDAY, once their books have proved to balance."""
    first, last = (MONDAY + timedelta(day) for day in (first, first if last is None else last))
    result = corehours.reconcile(source="campus", first=first, last=last, **options)
    for day in result.days:
        explained = sum(share.core_hours for share in day.causes.values())
        assert day.local.core_hours + explained == pytest.approx(day.gracc.core_hours)
    return result


def causes(result, *lines):
    found = {each["job_id"]: each["cause"] for each in result.findings.to_pylist()}
    return [found.get(str(line.number), "matched") for line in lines]


def essence(day):
    hours = {name: (share.jobs, round(share.core_hours, 6)) for name, share in day.causes.items()}
    return day.status, day.compared, day.unpaired_percent, hours, day.diagnosis


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def alike(line, count):
    return [replace(line, number=line.number + n) for n in range(count)]
