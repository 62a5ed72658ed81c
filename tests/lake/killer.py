"""For each line of its input, forks a command and kills it at that step. A fork saves the imports."""

import json
import os
import signal
import sys

import pyarrow.compute  # noqa: F401
import time_machine

import corehours.lake.migration  # noqa: F401
from corehours.cli.main import run


def kill_after(steps):
    left = iter(range(steps))

    def count(event, arguments):
        is_step = event == "os.rename" or (
            event == "os.remove" and "staging" not in str(arguments[0])
        )
        if is_step and next(left, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)


if __name__ == "__main__":
    for line in sys.stdin:
        steps, now, *arguments = json.loads(line)
        if not (child := os.fork()):
            os.dup2(2, 1)
            kill_after(steps)
            with time_machine.travel(now):
                os._exit(run(arguments))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
