"""Airflow on this machine, on loopback only. `airflow standalone` would serve logs on every interface."""

import http.client
import importlib.util
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from corehours.core.errors import CorehoursError

USER = "admin"
BUNDLES = [
    {"name": "corehours", "classpath": "corehours_airflow.bundle.CorehoursDags", "kwargs": {}}
]

_COMPONENTS = (
    ("api-server",),
    ("dag-processor",),
    ("scheduler", "--skip-serve-logs"),
    ("triggerer", "--skip-serve-logs"),
)
_START_SECONDS = 240


class LocalAirflow:
    """An Airflow with its own home folder, database and password. `extra` adds to its environment."""

    def __init__(self, home: Path, port: int, extra: Mapping[str, str]) -> None:
        if not importlib.util.find_spec("airflow"):
            raise CorehoursError(
                "Airflow is not installed. In a clone, run: pip install '.[airflow]'"
            )
        self.home, self.port, self.url = home.absolute(), port, f"http://127.0.0.1:{port}"
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.user = USER
        self.password = self._secret("passwords.json", USER, size=18)
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        # Its own settings only: another Airflow's database must not be touched.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("AIRFLOW__")}
        self.environment = inherited | {
            "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.getenv("PATH", "")]),
            "AIRFLOW_HOME": str(self.home),
            "AIRFLOW_CONFIG": str(self.home / "airflow.cfg"),
            "AIRFLOW__API__HOST": "127.0.0.1",
            "AIRFLOW__API__PORT": str(port),
            "AIRFLOW__API__BASE_URL": self.url,
            "AIRFLOW__API_AUTH__JWT_SECRET": self._secret("keys.json", "jwt", size=64),
            # After SQLite's usual 5 s, a busy scheduler would make a backfill or a button fail.
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{self.home}/airflow.db?timeout=60",
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            # One more than the pulls that can be waiting for GRACC, so that an ingest gets its turn.
            "AIRFLOW__CORE__PARALLELISM": "5",
            "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self.home / "passwords.json"),
            "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST": json.dumps(BUNDLES),
            **extra,
        }

    def _secret(self, file_name: str, key: str, size: int) -> str:
        file = self.home / file_name
        if not file.exists():
            file.touch(0o600)
            file.write_text(json.dumps({key: secrets.token_urlsafe(size)}))
        return str(json.loads(file.read_text())[key])

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        """Starts any Airflow command, with its output in a log named after it."""
        with (self.home / f"{arguments[0]}.log").open("ab") as log:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", "airflow", *arguments],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def run(self, *arguments: str) -> None:
        """Runs an Airflow command to its end. It is an error if it fails."""
        if self.start(*arguments).wait():
            raise CorehoursError(
                f"`airflow {' '.join(arguments)}` failed. See {self.home}/{arguments[0]}.log."
            )

    @contextmanager
    def running(self) -> Iterator[None]:
        """Starts Airflow's components, waits until they are healthy, and stops them after the block."""
        try:
            socket.create_server(("127.0.0.1", self.port)).close()
        except OSError as error:
            raise CorehoursError(
                f"Cannot use port {self.port}: {os.strerror(error.errno or 0)}. "
                "Give another --port."
            ) from None
        self.run("db", "migrate")
        with ExitStack() as stack:
            stack.callback(self._stop)
            for component in _COMPONENTS:
                self._processes[component[0]] = self.start(*component)
                if component[0] == "api-server":  # Tasks cannot start until it answers.
                    self._wait_until_healthy("metadatabase")
            self._wait_until_healthy("scheduler", "dag_processor")
            yield

    def check_alive(self) -> None:
        """Raises an error if a component has stopped."""
        for name, process in self._processes.items():
            if process.poll() is not None:
                raise CorehoursError(f"Airflow's {name} stopped. See {self.home}/{name}.log.")

    def _wait_until_healthy(self, *parts: str) -> None:
        for _ in range(2 * _START_SECONDS):
            self.check_alive()
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=10)
            with suppress(OSError, ValueError, KeyError, http.client.HTTPException):
                connection.request("GET", "/api/v2/monitor/health")
                health = json.load(connection.getresponse())
                if all(health[part]["status"] == "healthy" for part in parts):
                    return
            time.sleep(0.5)
        raise CorehoursError(
            f"Airflow did not start in {_START_SECONDS} s. See the logs in {self.home}."
        )

    def _stop(self) -> None:
        for process in self._processes.values():
            process.terminate()
        for process in self._processes.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(15)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
