"""A small site that has one of everything that a lake can hold."""

import json
import os
import signal
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import time_machine

import corehours
from tests.helpers import (
    DAY,
    GRIDENGINE,
    HOUR,
    HTCONDOR,
    MIDNIGHT,
    MONDAY,
    append,
    cli,
    cli_json,
    days_of,
    export,
    job,
)

TUESDAY = MONDAY + timedelta(1)
JOBS = days_of(0, 1, 2, 3)
LOST = days_of(1)[3:6]
VIEWS = ("jobs", "rejects", "findings", "verdicts", "events")
CONFIG = '[sources.pool]\npath = "spool"\n[sources.cluster]\npath = "accounting"\n'


def on_day(number):
    return time_machine.travel(MIDNIGHT + number * DAY + 12 * HOUR)


def configure(text=CONFIG):
    Path("corehours.toml").write_text(text)


def gracc_without(lost):
    export([*HTCONDOR.documents(j for j in JOBS if j not in lost), *GRIDENGINE.documents(JOBS)])


def make_site():
    """Tuesday has drifted at the pool, and has been resent and accepted."""
    configure()
    HTCONDOR.write(JOBS[:20], "spool/history.20260303T160000")
    HTCONDOR.write(JOBS[20:], "spool/history")
    GRIDENGINE.write(JOBS)
    append(
        "accounting", "not a line\n" + GRIDENGINE.text([job(7, end=-MIDNIGHT, wall=0, submit=0)])
    )
    gracc_without(LOST)
    corehours.reconcile(first=MONDAY, last=MONDAY + timedelta(2))
    assert cli("index", "accounting").status == 0
    assert cli("resend", TUESDAY, "--source", "pool", "--out", "out").status == 0
    assert cli("accept", TUESDAY, "--source", "pool", "--reason", "ticket 123").status == 0


def view(name, *options):
    columns = "* EXCLUDE (file, file_id, file_offset)" if name in ("jobs", "rejects") else "*"
    return cli_json("sql", f"SELECT {columns} FROM {name} ORDER BY ALL", *options)


def views(*options):
    return {name: view(name, *options) for name in VIEWS}


def hours(*options, table="site_jobs"):
    return cli_json("sql", f"SELECT sum(core_hours) AS hours FROM {table}", *options)[0]["hours"]


class Killer:
    """Runs commands that get kill -9 before a chosen rename or removal in the lake."""

    def __enter__(self):
        command = [sys.executable, "-m", "tests.lake.killer"]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        self._server = subprocess.Popen(command, stdin=-1, stdout=-1, text=True, env=environment)
        return self

    def __exit__(self, *_):
        self._server.communicate()

    def is_killed(self, steps, *arguments):
        """False once the command has no more steps than that."""
        print(
            json.dumps([steps, time.time(), *map(str, arguments)]),
            file=self._server.stdin,
            flush=True,
        )
        status = int(self._server.stdout.readline())
        assert status in (0, -signal.SIGKILL)
        return bool(status)
