"""A Slurm cluster whose truth is known. Whatever windows are dumped, no time is wrongly covered."""

import random
import shutil
import tempfile
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

import corehours
from corehours.core import spans
from corehours.coverage.known import Coverage
from corehours.lake.coverage_store import read_ledgers
from corehours.lake.layout import Lake
from tests.coverage.test_any_site import CrashError
from tests.helpers import DAY, HOUR, MIDNIGHT, MONDAY, SLURM, THOROUGH, job, select

pytestmark = pytest.mark.slow

DAYS = 8


def cluster(seed, *, works_at_night=True):
    """Jobs of minutes to two days, in the order of their submission."""
    rng, jobs, now = random.Random(seed), [], -3 * DAY
    while (now := now + rng.randrange(60, 1500)) < (DAYS + 1) * DAY:
        if works_at_night or 8 * HOUR <= now % DAY < 17 * HOUR:
            wall = rng.randrange(120, rng.choice([HOUR, 8 * HOUR, 2 * DAY]))
            jobs.append(job(len(jobs) + 1, now + 60 + wall, wall))
    return jobs


def in_window(jobs, start, end, dumped=10 * DAY):
    """What `sacct -S START -E END` has that has ended."""
    return [
        j for j in jobs if j.submit - MIDNIGHT < end and start <= j.end - MIDNIGHT <= end + dumped
    ]


def coverage(lake):
    return Coverage.of(read_ledgers(Lake(str(lake)), "slurm"))


def whole_days(lake):
    known, days = coverage(lake), (MONDAY + timedelta(day) for day in range(DAYS))
    return [not (known.gap_seconds(day) or known.outside_seconds(day)) for day in days]


class Site(RuleBasedStateMachine):
    @initialize(seed=st.integers(0, 99), works_at_night=st.booleans())
    def begin(self, seed, works_at_night):
        self.folder, self.dumps = Path(tempfile.mkdtemp(dir=".")).absolute(), 0
        self.jobs, self.lake = cluster(seed, works_at_night=works_at_night), self.folder / "lake"
        self.dump([0], 24, 0, "apart", 1)
        corehours.ingest(self.folder / "dumps", lake=self.lake)

    @rule(
        starts=st.lists(st.integers(0, DAYS * 24), min_size=1, max_size=3),
        hours=st.integers(6, 60),
        delay=st.sampled_from([0, HOUR, 5 * DAY]),
        how=st.sampled_from(["apart", "joined", "joined under one header"]),
        copied=st.sampled_from([1, 1, 0.3, 0.8]),
    )
    def dump(self, starts, hours, delay, how, copied):
        if how == "joined under one header":  # As Open XDMoD's daily dumps may be.
            starts, hours = [start - start % 24 for start in starts], 24
        windows = (
            in_window(self.jobs, s * HOUR, (s + hours) * HOUR, delay) for s in sorted(starts)
        )
        texts = [SLURM.text(window) for window in windows]
        between = SLURM.header if how == "joined" else ""
        for text in texts if how == "apart" else [between.join(texts)]:
            self.dumps += 1
            file = SLURM.write([], self.folder / f"dumps/{self.dumps}.psv")
            file.write_text(SLURM.header + text[: int(len(text) * copied)])

    @rule(day=st.none() | st.integers(0, DAYS), crash_at=st.none() | st.integers(0, 12))
    def ingest(self, day, crash_at):
        publish, calls = Lake.publish, iter(range(10**6))

        def publish_or_crash(*arguments, **options):
            if crash_at is not None and next(calls) >= crash_at:
                raise CrashError
            publish(*arguments, **options)

        period = None if day is None else MONDAY + timedelta(day)
        with patch.object(Lake, "publish", publish_or_crash), suppress(CrashError):
            corehours.ingest(self.folder / "dumps", lake=self.lake, day=period)
        landed = [int(number) for [number] in select("job_id", self.lake)]
        assert len(landed) == len(set(landed))
        unknown = coverage(self.lake).unknown
        for lacking in (each for each in self.jobs if each.number not in landed):
            assert spans.within(unknown, (lacking.end * 1000, lacking.end * 1000 + 1))

    def teardown(self):
        if hasattr(self, "folder"):
            self.dump(range(0, DAYS * 24, 24), 24, HOUR, "apart", 1)
            self.ingest(None, None)
            assert all(whole_days(self.lake))
            shutil.rmtree(self.folder)


def test_covered_time_has_every_job_and_daily_dumps_cover_each_day():
    examples = 60 if THOROUGH else 6
    run_state_machine_as_test(Site, settings=settings(max_examples=examples, stateful_step_count=8))


@pytest.mark.parametrize("works_at_night", [True, False])
@pytest.mark.parametrize("joined", [False, True])
def test_a_day_that_was_not_dumped_is_unknown_though_long_jobs_ended_on_it(joined, works_at_night):
    jobs = cluster(1, works_at_night=works_at_night)
    days = [in_window(jobs, day * DAY, (day + 1) * DAY) for day in range(DAYS) if day not in (3, 4)]
    for number, some in enumerate([[each for day in days for each in day]] if joined else days):
        corehours.ingest(SLURM.write(some, f"{number}.psv"))
    lacking = ((MIDNIGHT + 3 * DAY) * 1000, (MIDNIGHT + 5 * DAY) * 1000)
    assert spans.subtract([lacking], coverage("lake").unknown) == []
    # Within one file, that time may as well have been idle.
    assert whole_days("lake")[:3] + whole_days("lake")[4:] == [True] * 3 + [joined] + [True] * 3


@pytest.mark.parametrize("order", ["end", "owner"])
def test_a_dump_in_another_order_covers_the_same_days(order):
    jobs = in_window(cluster(2), 0, DAYS * DAY)
    random.Random(1).shuffle(jobs)
    corehours.ingest(SLURM.write(sorted(jobs, key=lambda each: getattr(each, order))))
    assert all(whole_days("lake"))
