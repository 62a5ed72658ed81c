"""Whatever happens to the files and to the runs, the lake ends as after one clean pass."""

import gzip
import re
import shutil
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

import corehours
from corehours.core.errors import NothingReadableError
from corehours.lake.layout import Lake
from tests.helpers import DAY, GRIDENGINE, HTCONDOR, SLURM, THOROUGH, append, contents, job, select

pytestmark = pytest.mark.slow


class CrashError(BaseException):
    pass


class Site(RuleBasedStateMachine):
    def __init__(self, scheduler):
        super().__init__()
        self.scheduler, self.folder = scheduler, Path(tempfile.mkdtemp(dir="."))
        self.lake, self.logs = self.folder / "lake", self.folder / "logs"
        self.live = scheduler.write([], self.logs / scheduler.file)
        self.everything, self.unwritten, self.number, self.rotations = "", "", 0, 0

    def land(self, path, **options):
        """A file may hold nothing but an oddity, which is an error though all has landed."""
        with suppress(NothingReadableError):
            warnings = corehours.ingest(path, **options).warnings
            # A dump's name does not say that it is still being written, and a job that was
            # submitted days after those numbered around it looks requeued.
            harmless = re.compile("not a whole record|without -D")
            assert all(self.scheduler is SLURM and harmless.search(w) for w in warnings), warnings

    def add(self, text):
        self.everything += text
        append(self.live, self.unwritten + text)
        self.unwritten = ""

    def next_records(self, days):
        self.number += len(days)
        return self.scheduler.text(
            job(self.number * 10 + n, end=day * DAY + n) for n, day in enumerate(days)
        )

    @rule(days=st.lists(st.integers(0, 20), min_size=1, max_size=9))
    def finish_jobs(self, days):
        self.add(self.next_records(days))

    @rule(share=st.floats(0, 1))
    def cut_mid_record(self, share):
        self.add("")
        self.everything += (text := self.next_records([3]))
        cut = int(len(text) * share)
        append(self.live, text[:cut])
        self.unwritten = text[cut:]

    @rule()
    def write_oddities(self):
        self.number += 1
        if self.scheduler is GRIDENGINE:
            undated = replace(job(self.number * 10 + 9), submit=0, start=0)
            self.add(GRIDENGINE.text([undated, undated]) + f"broken {self.number}\n")
        elif self.scheduler is SLURM:
            self.add(self.next_records([1]) + f"{self.number}|torn\n" + self.next_records([1]))
        else:
            self.add(f"ClusterId = {self.number}\n***\n")

    @rule(copy=st.booleans())
    def rotate(self, copy):
        self.add("")
        self.rotations += 1
        (shutil.copy if copy else shutil.move)(self.live, f"{self.live}.{self.rotations}")
        self.scheduler.write([], self.live)

    @precondition(lambda self: self.rotations)
    @rule()
    def compress(self):
        for path in self.logs.glob("*.*[0-9]"):
            Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
            path.unlink()

    @rule(
        week=st.sampled_from([None, None, "2026W10", "2026W11", "2026W12"]),
        crash_at=st.integers(0, 24),
    )
    def ingest(self, week, crash_at):
        publish, calls = Lake.publish, iter(range(10**6))

        def publish_or_crash(*arguments, **options):
            if crash_at % 2 and next(calls) >= crash_at // 2:
                raise CrashError
            publish(*arguments, **options)

        with patch.object(Lake, "publish", publish_or_crash):
            try:
                self.land(self.logs, week=week, lake=self.lake)
            except CrashError:
                return
        doubled = "count(*) - count(DISTINCT gracc_id)"
        assert select(doubled, self.lake, where="end_time IS NOT NULL") in ([], [(0,)])

    def teardown(self):
        self.add("")
        self.land(self.logs, lake=self.lake)
        (whole := self.folder / "whole").write_text(self.scheduler.header + self.everything)
        self.land(whole, lake=self.folder / "clean")
        assert contents(self.lake) == contents(self.folder / "clean")
        shutil.rmtree(self.folder)


@pytest.mark.parametrize("scheduler", [HTCONDOR, GRIDENGINE, SLURM], ids=lambda each: each.name)
@pytest.mark.usefixtures("small_chunks")
def test_any_sequence_ends_as_one_clean_pass(scheduler):
    run_state_machine_as_test(
        lambda: Site(scheduler),
        settings=settings(max_examples=30 if THOROUGH else 12, stateful_step_count=20),
    )
