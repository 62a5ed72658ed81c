"""`corehours airflow`, and the DAGs on Celery workers."""

import signal
import subprocess
from pathlib import Path

import psycopg
import pytest
import requests

from corehours.core import periods
from corehours.demo.site import write_site
from corehours.operations.local_airflow import LocalAirflow
from tests.helpers import PROGRAM, cli, cli_json, contents, export, only_thorough
from tests.services import QUIET_AIRFLOW, databases, free_port, wait_for

pytestmark = pytest.mark.service

TWO_WEEKS = ("--from", "2026-03-02", "--to", "2026-03-15")
BACKFILL = (
    "backfill",
    "create",
    "--dag-id",
    "corehours_backfill",
    "--from-date",
    "2026-03-04",
    "--to-date",
    "2026-03-10",
)
BACKFILL_STATES = "SELECT state FROM dag_run WHERE run_type = 'backfill' ORDER BY logical_date"


def verdicts(lake):
    columns = "* EXCLUDE (checked_at)"
    return cli_json(
        "sql",
        f"SELECT {columns} FROM verdicts WHERE day < '2026-04-01' ORDER BY source, day",
        "--lake",
        lake,
    )


def finished(states):
    return states if len(states) == 2 and set(states) <= {"success", "failed"} else None


def only_the_backfill(airflow):
    """Starts it with the other DAGs paused, which would ingest everything first."""
    airflow.run("dags", "reserialize")
    airflow.run(*BACKFILL)
    airflow.run("dags", "unpause", "corehours_backfill")


def test_the_airflow_command_keeps_the_demo_site_listens_on_loopback_and_stops_cleanly():
    write_site(folder := Path("corehours-demo"), periods.yesterday(), per_day=12)
    (folder / "airflow").mkdir()
    (earlier_runs := folder / "airflow/earlier").touch()
    options, day = ("--config", folder / "corehours.toml"), periods.yesterday() - 9 * periods.DAY
    cli("reconcile", "--day", day, "--source", "pool", "--gracc", folder / "gracc.jsonl", *options)
    port, before = free_port(), cli_json("sql", "FROM events", *options)
    with subprocess.Popen(
        [PROGRAM, "airflow", "--port", str(port)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as run:
        try:
            shown = dict(run.stdout.readline().replace(":", "", 1).split() for _ in range(3))
            login = {"username": shown["User"], "password": shown["Password"]}
            token = requests.post(f"{shown['Address']}/auth/token", json=login, timeout=30).json()[
                "access_token"
            ]
            headers = {"Authorization": f"Bearer {token}"}
            assert (
                "cluster"
                in requests.get(f"{shown['Address']}/corehours/", headers=headers, timeout=30).text
            )
            wait_for((folder / "lake/jobs/source=cluster").exists, "an ingest")
            processes = databases.family_of(run.pid)
            addresses = {
                c.laddr[:2]
                for p in processes
                if p.is_running()
                for c in p.net_connections()
                if c.status == "LISTEN"
            }
            assert addresses == {("127.0.0.1", port)}
        finally:
            run.send_signal(signal.SIGINT)
        assert f"cd {folder.absolute()}" in run.stderr.read()
    assert (run.returncode, earlier_runs.exists()) == (0, True)
    assert before[0] in cli_json("sql", "FROM events", *options)
    wait_for(
        lambda: not any(p.is_running() and p.status() != "zombie" for p in processes),
        "Airflow to stop",
        20,
    )


@pytest.fixture
def cluster(site):
    with databases.postgresql() as database, databases.redis() as broker:
        settings = QUIET_AIRFLOW | {
            "COREHOURS_CONFIG": str(site.config),
            "COREHOURS_RETRY_SECONDS": "1",
            "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
            "AIRFLOW__CORE__PARALLELISM": "2",
            "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "true",
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": database.replace(
                "postgresql:", "postgresql+psycopg2:"
            ),
            "AIRFLOW__CELERY__BROKER_URL": broker,
            "AIRFLOW__CELERY__WORKER_CONCURRENCY": "2",
            "AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "false",
            # So that a dead worker's tasks are noticed in seconds.
            "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "20",
            "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": "2",
            "AIRFLOW__SCHEDULER__TASK_QUEUED_TIMEOUT": "40",
            "AIRFLOW__SCHEDULER__TASK_QUEUED_TIMEOUT_CHECK_INTERVAL": "5",
        }
        airflow = LocalAirflow(Path("airflow"), free_port(), settings)
        with airflow.running(), psycopg.connect(database, autocommit=True) as connection:
            arguments = ("celery", "worker", "--skip-serve-logs")
            workers = [
                airflow.start(*arguments, "-H", f"worker{n}", "--pid", f"worker{n}.pid")
                for n in (1, 2)
            ]
            try:
                yield airflow, connection, workers
            finally:
                for worker in workers:
                    databases.kill_family(worker)


@only_thorough
def test_on_celery_a_killed_worker_changes_nothing(site, cluster):
    airflow, database, workers = cluster
    site.config.write_text('[sources.pool]\npath = "history"\n')
    export(site.documents(without_pool_day="2026-03-12"))
    only_the_backfill(airflow)

    def busy_worker():
        running = database.execute(
            "SELECT pid FROM task_instance WHERE state = 'running' AND task_id = 'check.extract'"
        )
        pids = {pid for [pid] in running}
        return next(
            (w for w in workers if pids & {p.pid for p in databases.family_of(w.pid)}), None
        )

    databases.kill_family(wait_for(busy_worker, "a worker to be ingesting", 180, 0.05))
    states = wait_for(
        lambda: finished([s for [s] in database.execute(BACKFILL_STATES)]), "the backfill", 400, 1
    )
    assert states == ["success", "failed"]
    assert database.execute("SELECT max(try_number) FROM task_instance").fetchone()[0] > 1

    cli_json("ingest", *TWO_WEEKS, "--lake", "by-hand")
    assert contents("lake") == contents("by-hand")
    cli_json("reconcile", *TWO_WEEKS, "--lake", "by-hand")
    assert verdicts("lake") == verdicts("by-hand")
