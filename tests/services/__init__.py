"""Real programs for the tests and benchmarks, as .ci/install-services installs them."""

import os
import socket
import time
from pathlib import Path

import pytest

HOME = Path(os.getenv("COREHOURS_TEST_SERVICES", "/var/tmp/corehours-services"))
QUIET_AIRFLOW = {"AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600"}
"""Parsing the DAGs anew twice a minute would take a good part of a core."""


def require(present, what):
    if not present:
        message = f"needs {what}; .ci/run installs it"
        (pytest.fail if os.getenv("CI") else pytest.skip)(message)


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_for(condition, what, seconds=120, pause=0.2):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return result
