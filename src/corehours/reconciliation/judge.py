"""Great Expectations in a process of its own, so that its slow import overlaps with reading."""

import atexit
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress

from corehours.core import resources
from corehours.core.errors import CorehoursError
from corehours.core.verdicts import FailedCheck, Status

SUITES = ("drift", "completeness", "health", "credit")

# Collecting garbage during the import finds none, and takes a fifth of its time.
_PROGRAM = """
import gc
gc.disable()
from corehours.reconciliation import suites
gc.freeze()
gc.enable()
suites.serve()
"""


class _Judge:
    def __init__(self) -> None:
        self.owner, self.lock = os.getpid(), threading.Lock()
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            text=True,
            env=os.environ
            | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
        )
        atexit.register(self.stop)

    def stop(self) -> None:
        if self.owner == os.getpid():
            self.process.kill()
            with suppress(BrokenPipeError), self.process, self.log:
                pass

    def ask(self, request: object) -> str:
        assert self.process.stdout
        with self.lock:
            try:
                print(json.dumps(request), file=self.process.stdin, flush=True)
                if answer := self.process.stdout.readline():
                    return str(answer)
            except BrokenPipeError:
                pass
            except BaseException:
                self.stop()  # Its answer would go to the next question.
                raise
        self.log.seek(0)
        said = self.log.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise CorehoursError(
            f"Great Expectations stopped ({said or 'killed'}). Run again, or reinstall corehours."
        )


_running: list[_Judge] = []


def start() -> None:
    """Call this as soon as a verdict is known to be needed. One process serves all later calls."""
    if not _running or _running[-1].owner != os.getpid() or _running[-1].process.poll() is not None:
        _running.append(_Judge())


def judge(
    days: Sequence[Mapping[str, float]], tolerance_percent: float, suites: Sequence[str] = SUITES
) -> list[list[FailedCheck]]:
    """The checks that each day fails."""
    start()
    files = [str(resources.folder("expectations") / f"{suite}.json") for suite in suites]
    request = {"files": files, "rows": days, "parameters": {"tolerance_percent": tolerance_percent}}
    answer = json.loads(_running[-1].ask(request))
    if "error" in answer:
        raise CorehoursError(f"No verdict could be made: {answer['error']}")
    failed: list[list[FailedCheck]] = [[] for _ in days]
    for row, *check in answer["failures"]:
        failed[row].append(FailedCheck(*check))
    return failed


def status_of(failed: Sequence[FailedCheck]) -> Status:
    suites = {check.suite for check in failed}
    return "drift" if "drift" in suites else "incomplete" if "completeness" in suites else "ok"
