"""For each line of its input, forks a command and kills it at that step. A fork saves the imports."""

import json
import os
import re
import signal
import sys
from collections import Counter

import pyarrow.compute  # noqa: F401
import time_machine

import corehours.ingestion.run
import corehours.lake.migration
import corehours.lake.moves
import corehours.upkeep.sources  # noqa: F401
from corehours.cli.main import run
from tests.helpers import THOROUGH


def kill_after(steps):
    """Of steps that differ only in their day or their file's digest, the first two stand for all."""
    left, seen = iter(range(steps)), Counter()

    def count(event, arguments):
        is_step = event == "os.rename" or (
            event == "os.remove" and "staging" not in str(arguments[0])
        )
        if not is_step:
            return
        target = arguments[1] if event == "os.rename" else arguments[0]
        seen[kind := (event, re.sub(r"day=[\d-]+|[0-9a-f]{12,}", "", str(target)))] += 1
        if (THOROUGH or seen[kind] <= 2) and next(left, None) is None:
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
