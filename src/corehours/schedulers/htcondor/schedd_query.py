"""A program that puts one question to a schedd: JSON in, a pickle out.

The bindings set no timeout and keep the interpreter's lock while they wait, so no thread or signal
handler can end a wait. Here the kernel does, with an alarm that kills the process. That holds even
if whoever started it is gone.
"""

import json
import os
import pickle
import signal
import sys
from collections.abc import Callable
from typing import Any

_SCAN_CAP = "HISTORY_HELPER_MAX_HISTORY"


def _answer(asked: dict[str, Any]) -> tuple[str, Any]:
    """An outcome and its value: "answered", "unknown" for no such schedd, or "failed"."""
    import classad2
    import htcondor2

    def in_time(wait: Callable[[], Any]) -> Any:
        signal.setitimer(signal.ITIMER_REAL, asked["timeout_seconds"])
        try:
            return wait()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def locate() -> Any:
        collector = htcondor2.Collector(asked["pool"] or None)
        return collector.locate(htcondor2.DaemonType.Schedd, asked["schedd"])

    def history(projection: list[str]) -> Any:
        since = asked["since"] and f"GlobalJobId == {classad2.quote(asked['since'])}"
        schedd = htcondor2.Schedd(location)
        return schedd.history(asked["constraint"], projection, match=-1, since=since)

    def scan_cap() -> int:
        try:
            return int(htcondor2.RemoteParam(location)[_SCAN_CAP])
        except htcondor2.HTCondorException, KeyError, ValueError:
            return 0  # Only the wording of a warning depends on it.

    try:
        if (location := in_time(locate)) is None:
            return "unknown", None
        if asked["question"] == "scan cap":
            return "answered", in_time(scan_cap)
        if asked["question"] == "jobs":
            absent = {"ClusterId": 0, "ProcId": 0, "GlobalJobId": ""}
            ads = in_time(lambda: history(list(absent)))
            return "answered", [tuple(ad.get(*each) for each in absent.items()) for ad in ads]
        ads = in_time(lambda: history([]))
        return "answered", [(ad.get("GlobalJobId", ""), _written(ad)) for ad in ads]
    except htcondor2.HTCondorException as error:
        return "failed", str(error)


def _written(ad: Any) -> bytes:
    try:
        return str(ad.printOld()).encode()
    except UnicodeDecodeError as error:
        # The bindings offer only text, but the error carries all the bytes.
        return bytes(error.object)


def main() -> None:
    """Reads the question from standard input, and writes the answer to standard output."""
    # A process inherits which signals are ignored or blocked.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    with os.fdopen(os.dup(1), "wb") as out:
        os.dup2(2, 1)  # What the bindings print must not get into the answer.
        pickle.dump(_answer(json.load(sys.stdin)), out)


if __name__ == "__main__":
    main()
