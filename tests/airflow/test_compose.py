"""No Docker engine is needed: Compose resolves the file, and its services' commands run natively."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from tests.helpers import ROOT, only_thorough
from tests.services import HOME, QUIET_AIRFLOW, databases, free_port, require, wait_for

pytestmark = pytest.mark.service

COMPOSE = HOME / "compose/bin/docker-compose"


def compose_config():
    require(COMPOSE.exists(), "Docker Compose")
    shutil.copytree(
        ROOT / "docker", "docker", ignore=shutil.ignore_patterns(".env"), dirs_exist_ok=True
    )
    return subprocess.run(
        [COMPOSE, "-f", "docker/compose.yaml", "config", "--format", "json"],
        capture_output=True,
        text=True,
    )


@pytest.fixture
def services():
    assert "run docker/secrets.sh" in compose_config().stderr
    subprocess.run(["docker/secrets.sh"], check=True)
    return json.loads(compose_config().stdout)["services"]


def test_its_only_port_is_on_loopback(services):
    assert [
        (port["host_ip"], port["target"]) for s in services.values() for port in s.get("ports", ())
    ] == [("127.0.0.1", 8080)]


@only_thorough
def test_its_commands_and_settings_bring_up_a_stack_that_finds_the_demos_drift(
    services, server, tmp_path
):
    port, settings = free_port(), services["worker"]["environment"]
    with (
        databases.postgresql() as database,
        databases.redis(services["redis"]["command"][-1]) as broker,
    ):
        text = json.dumps(settings).replace("/data/", f"{tmp_path}/")
        for inside, here in {
            "postgres:5432": database.split("@")[1].split("/")[0],
            "redis:6379": broker.split("/")[2],
            "opensearch:9200": f"127.0.0.1:{server.port}",
            "api-server:8080": f"127.0.0.1:{port}",
        }.items():
            text = text.replace(inside, here)
        environment = os.environ | json.loads(text) | QUIET_AIRFLOW | {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "AIRFLOW_HOME": str(tmp_path / "home"),
            "AIRFLOW__API__HOST": "127.0.0.1",
            "AIRFLOW__API__PORT": str(port),
            "COREHOURS_RETRY_SECONDS": "1",
        }  # fmt: skip
        subprocess.run([sys.executable, "docker/prepare.py"], env=environment, check=True)
        config = Path(environment["COREHOURS_CONFIG"])  # One of the demo's sources shows as much.
        config.write_text(config.read_text().partition("[sources.cluster]")[0])
        running = []

        def answer(method, path, **options):
            try:
                return requests.request(
                    method, f"http://127.0.0.1:{port}{path}", timeout=30, **options
                )
            except requests.ConnectionError:
                return None

        try:
            for name in ("api-server", "dag-processor", "scheduler", "worker"):
                with open(f"{name}.log", "w") as log:
                    running.append(
                        subprocess.Popen(
                            ["airflow", *services[name]["command"]],
                            env=environment,
                            stdout=log,
                            stderr=log,
                        )
                    )
            login = {"username": "admin", "password": settings["ADMIN_PASSWORD"]}
            token = wait_for(
                lambda: answer("POST", "/auth/token", json=login), "the API server"
            ).json()["access_token"]
            headers = {"Authorization": f"Bearer {token}"}
            wait_for(
                lambda: ": drift of" in answer("GET", "/corehours/", headers=headers).text,
                "an alert",
                300,
                2,
            )
        finally:
            for process in running:
                databases.kill_family(process)
