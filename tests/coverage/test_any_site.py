"""A site whose truth is known. Whatever befalls its history, no day gets a wrong status."""

import gzip
import random
import shutil
import tempfile
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import pytest
import time_machine
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

import corehours
from corehours.core.errors import NothingReadableError
from corehours.lake.layout import Lake
from tests.helpers import (
    DAY,
    GRIDENGINE,
    HOUR,
    HTCONDOR,
    MIDNIGHT,
    MONDAY,
    THOROUGH,
    append,
    both_schedulers,
    export,
    job,
    statuses,
)

pytestmark = pytest.mark.slow

SHORTEST_SHIFT = 8
"""Hours of work in a file. Far less, lost unseen here and in GRACC too, would pass for a pause."""


class CrashError(BaseException):
    pass


class Site(RuleBasedStateMachine):
    def __init__(self, scheduler, clock):
        super().__init__()
        self.scheduler, self.clock, self.rng = scheduler, clock, random.Random(1)
        self.folder = Path(tempfile.mkdtemp(dir=".")).absolute()
        self.lake, self.logs, self.backup = (self.folder / n for n in ("lake", "logs", "backup"))
        self.backup.mkdir()
        self.live = scheduler.write([], self.logs / scheduler.file)
        self.now, self.number, self.rotations = -6 * HOUR, 0, 0
        self.documents, self.drifted, self.unreadable = [], set(), set()

    def finish_job(self, *, is_lost=False, spoil=str, **changes):
        self.now += self.rng.randrange(600, 1800)
        self.number += 1
        ended = job(self.number, self.now)
        each = replace(ended, **changes)
        append(self.live, spoil(self.scheduler.record(each)))
        if is_lost:
            self.drifted.add(self.now // DAY)
        else:
            sent = self.scheduler.document(ended)["CreateTime"]
            self.documents.append(self.scheduler.document(each) | {"CreateTime": sent})
        self.clock.move_to(MIDNIGHT + self.now + 1)

    @initialize(names_the_file=st.booleans())
    def begin(self, names_the_file):
        self.path = self.live if names_the_file else self.logs
        self.work(12, "working")
        self.ingest(None, None)

    @rule(
        hours=st.integers(SHORTEST_SHIFT, 40),
        probe=st.sampled_from(["working"] * 3 + ["flaky", "down"]),
    )
    def work(self, hours, probe):
        until = self.now + hours * HOUR
        while self.now < until:
            self.finish_job(
                is_lost=probe == "down" or (probe == "flaky" and self.rng.random() < 0.05)
            )

    @rule(days=st.integers(1, 3), is_watched=st.booleans())
    def idle(self, days, is_watched):
        for _ in range(days):
            self.now += DAY
            self.clock.move_to(MIDNIGHT + self.now)
            if is_watched:
                self.ingest(None, None)
        self.work(SHORTEST_SHIFT, "working")

    @rule(
        how=st.sampled_from(["rename", "copy", "compress"]),
        oddity=st.sampled_from([None, None, "1970", "future", "stayed"]),
        probe=st.sampled_from(["working", "down"]),
        hours=st.integers(SHORTEST_SHIFT, 40),
    )
    def rotate(self, how, oddity, probe, hours):
        self.rotations += 1
        rotated = Path(f"{self.live}.{self.rotations}")
        (shutil.copy if how == "copy" else shutil.move)(self.live, rotated)
        if how == "compress":
            Path(f"{rotated}.gz").write_bytes(gzip.compress(rotated.read_bytes()))
            rotated.unlink()
        self.scheduler.write([], self.live)
        if oddity:
            self.odd_date(oddity)
        self.work(hours, probe)

    @precondition(lambda self: len(list(self.logs.iterdir())) > 1)
    @rule(which=st.integers(0, 9))
    def delete_a_rotation(self, which):
        rotations = sorted(set(self.logs.iterdir()) - {self.live})
        shutil.move(rotations[which % len(rotations)], self.backup)

    @rule(kind=st.sampled_from(["1970", "future", "stayed", "held"]))
    def odd_date(self, kind):
        ago = job(0, self.now - self.rng.randrange(DAY, 4 * DAY))
        end = {"1970": 3 * DAY, "future": 2_120_000_000, "stayed": ago.end}.get(kind)
        if end:
            self.finish_job(submit=end - HOUR - 60, start=end - HOUR, end=end)
        elif self.scheduler is HTCONDOR:
            self.finish_job(fate="removed", submit=ago.submit, start=ago.start)

    @rule(keeps_its_time=st.booleans())
    def write_a_reject(self, keeps_its_time):
        def spoil(record):
            if not keeps_its_time:
                return "broken\n" if self.scheduler is GRIDENGINE else "Broken = 1\n***\n"
            return record.replace(":0:0:3600", ":x:0:3600").replace("Time = 3600.0", "Time = x")

        self.finish_job()
        days = {self.now // DAY}
        self.finish_job(spoil=spoil)
        self.unreadable.add(self.now // DAY)
        self.finish_job()
        if not keeps_its_time:
            self.unreadable |= days | {self.now // DAY}

    @rule(
        days=st.none() | st.tuples(st.integers(0, 9), st.integers(0, 3)),
        crash_at=st.none() | st.integers(0, 12),
    )
    def ingest(self, days, crash_at):
        publish, calls = Lake.publish, iter(range(10**6))
        last = days and MONDAY + timedelta(self.now // DAY - days[0])

        def publish_or_crash(*arguments, **options):
            if crash_at is not None and next(calls) >= crash_at:
                raise CrashError
            publish(*arguments, **options)

        period = {"first": last - timedelta(days[1]), "last": last} if days else {}
        with (
            patch.object(Lake, "publish", publish_or_crash),
            suppress(CrashError, NothingReadableError),
        ):
            corehours.ingest(self.path, lake=self.lake, **period)

    def truth(self):
        """For each day that has been over for longer than a job may be pending."""
        return [
            "drift" if day in self.drifted else "incomplete" if day in self.unreadable else "ok"
            for day in range((self.now - 3 * HOUR) // DAY)
        ]

    def check(self, first, last, **options):
        gracc = export(self.documents, self.folder / "gracc.jsonl")
        return statuses(first, last, lake=self.lake, gracc=gracc, **options)

    @precondition(lambda self: self.truth())
    @rule(which=st.integers(0, 99), totals=st.booleans())
    def check_now(self, which, totals):
        truth = self.truth()
        found, day = self.check(0, len(truth) - 1), which % len(truth)
        assert [
            true if s == "incomplete" else s for s, true in zip(found, truth, strict=True)
        ] == truth
        assert self.check(day, day, totals=totals) == [found[day]]

    def teardown(self):
        if truth := self.truth():
            self.check_now(0, totals=False)
            self.ingest(None, None)
            self.check_now(len(truth) // 2, totals=True)
            corehours.ingest(self.backup, lake=self.lake)
            assert self.check(0, len(truth) - 1) == truth
        shutil.rmtree(self.folder)


@both_schedulers
def test_each_days_status_is_true_or_incomplete_and_true_once_all_is_read(scheduler):
    with time_machine.travel(MIDNIGHT, tick=False) as clock:
        run_state_machine_as_test(
            lambda: Site(scheduler, clock),
            settings=settings(max_examples=30 if THOROUGH else 3, stateful_step_count=16),
        )
