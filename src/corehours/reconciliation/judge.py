"""Great Expectations in a process of its own, so that its slow import overlaps with reading."""

import atexit
import os
import pickle
import pkgutil
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from typing import Any, BinaryIO

from corehours.core.errors import CorehoursError

# Nothing that a library prints may get among the answers.
# Collecting garbage during the import finds none, and takes a fifth of its time.
_PROGRAM = """
import gc, os
answers = open(os.dup(1), "wb")
os.dup2(2, 1)
gc.disable()
from corehours.reconciliation import expecting, judge
gc.freeze()
gc.enable()
judge.serve(answers)
"""
_SETTINGS = {"OPENBLAS_NUM_THREADS": "1", "GX_ANALYTICS_ENABLED": "false"}


class _Judge:
    def __init__(self) -> None:
        self.owner, self.lock = os.getpid(), threading.Lock()
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=os.environ | _SETTINGS | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        atexit.register(self.stop)

    def stop(self) -> None:
        if self.owner == os.getpid():
            self.process.kill()
            with suppress(BrokenPipeError), self.process, self.log:
                pass

    def ask(self, request: object) -> Any:
        assert self.process.stdin
        assert self.process.stdout
        with self.lock:
            try:
                pickle.dump(request, self.process.stdin)
                self.process.stdin.flush()
                return pickle.load(self.process.stdout)
            except BrokenPipeError, EOFError, pickle.UnpicklingError:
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
    """Begins to load Great Expectations. Call it as soon as a verdict is known to be needed.

    One process serves all later calls.
    """
    if not _running or _running[-1].owner != os.getpid() or _running[-1].process.poll() is not None:
        _running.append(_Judge())


def call(function: str, *arguments: object) -> Any:
    """Calls `module:function` in the process that has Great Expectations, and returns its result.

    It goes by name because importing that module here would load Great Expectations twice.
    """
    start()
    answer = _running[-1].ask((function, arguments))
    if isinstance(answer, CorehoursError):
        raise answer
    return answer


def serve(answers: BinaryIO) -> None:
    """The other end of `call`: answers each request on standard input, until that is closed."""
    while True:
        try:
            function, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            os._exit(0)  # Unloading its hundreds of modules would take longer than the checks did.
        try:
            answer = pkgutil.resolve_name(function)(*arguments)
        except CorehoursError as error:
            answer = error
        except Exception as error:
            answer = CorehoursError(
                f"Great Expectations failed ({type(error).__name__}: {error}). Run again; if it "
                "fails without the `suites` of [checks] too, report it as a bug in corehours."
            )
        pickle.dump(answer, answers)
        answers.flush()
        del arguments, answer  # A large table would stay in memory until the next request.
