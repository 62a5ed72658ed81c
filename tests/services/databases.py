"""PostgreSQL and Redis on loopback, and ending a process with all that it started."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.services import free_port, require, wait_for


def family_of(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def kill_family(process):
    for member in family_of(process.pid) if process.poll() is None else ():
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()


@contextmanager
def postgresql():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    require(programs, "PostgreSQL")
    with tempfile.TemporaryDirectory() as folder:
        options, port = {"cwd": folder, "stdout": subprocess.DEVNULL}, str(free_port())
        if os.geteuid() == 0:  # It refuses to run as root.
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        subprocess.run(
            [
                programs / "initdb",
                "-D",
                "data",
                "-U",
                "airflow",
                "-A",
                "trust",
                "-E",
                "UTF8",
                "--no-sync",
            ],
            check=True,
            **options,
        )
        command = [
            programs / "postgres",
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            port,
            "-k",
            folder,
            "-F",
        ]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as server:
            try:
                wait_for(
                    lambda: (
                        not subprocess.call(
                            [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", port]
                        )
                    ),
                    "PostgreSQL",
                )
                yield f"postgresql://airflow@127.0.0.1:{port}/postgres"
            finally:
                server.send_signal(signal.SIGQUIT)


@contextmanager
def redis(password=""):
    require(shutil.which("redis-server"), "Redis")
    port = free_port()
    with subprocess.Popen(
        [
            "redis-server",
            "--bind",
            "127.0.0.1",
            "--port",
            str(port),
            "--save",
            "",
            "--requirepass",
            password,
        ],
        stdout=subprocess.DEVNULL,
    ) as server:
        try:
            yield f"redis://127.0.0.1:{port}/0"
        finally:
            server.kill()
