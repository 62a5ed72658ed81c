"""A real scheduler, API server and browser, on one machine and on Celery workers."""

import re
import signal
import sqlite3
import subprocess
from pathlib import Path

import psycopg
import pytest
import requests
from playwright.sync_api import expect

from corehours.local_airflow import LocalAirflow
from tests.helpers import PROGRAM, cli_json, contents, export
from tests.services import browser, databases, free_port, wait_for

FOUR_WEEKS = ("--from", "2026-03-02", "--to", "2026-03-29")
# It starts on a Wednesday and ends on a Tuesday, and must still cover those four weeks.
BACKFILL = (
    "backfill",
    "create",
    "--dag-id",
    "corehours_backfill",
    "--from-date",
    "2026-03-04",
    "--to-date",
    "2026-03-24",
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
    return states if len(states) == 4 and set(states) <= {"success", "failed"} else None


def only_the_backfill(airflow):
    """Starts it with the other DAGs paused, which would ingest everything first."""
    airflow.run("dags", "reserialize")
    airflow.run(*BACKFILL)
    airflow.run("dags", "unpause", "corehours_backfill")


def test_a_backfill_gives_the_clis_verdicts_and_its_drift_shows_until_it_is_fixed(site, server):
    site.configure(f'[alerts]\nstale_after_hours = 0\n[gracc]\nurl = "{server.url}"')
    server.add(site.documents(without_pool_day="2026-03-12"))
    settings = {
        "COREHOURS_CONFIG": str(site.config),
        "COREHOURS_GRACC": server.url,
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "true",
        "AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "false",
    }
    airflow = LocalAirflow(Path("airflow"), free_port(), settings)
    with airflow.running(), browser.page() as page:
        browser.log_in(page, airflow)
        expect(page.get_by_text("Welcome")).to_be_visible()  # There is no lake yet.

        only_the_backfill(airflow)
        with sqlite3.connect(airflow.home / "airflow.db", timeout=60) as database:
            states = wait_for(
                lambda: finished([s for [s] in database.execute(BACKFILL_STATES)]),
                "the backfill",
                400,
                1,
            )
        assert states == ["success", "failed", "success", "success"]
        cli_json("reconcile", *FOUR_WEEKS, "--lake", "by-hand", "--gracc", server.url)
        assert len(verdicts("lake")) == 2 * 28
        assert verdicts("lake") == verdicts("by-hand")

        for path in (
            "/corehours/",
            "/corehours/pool/2026-03-12",
            "/corehours/docs",
            "/corehours/openapi.json",
        ):
            anonymous = requests.get(airflow.url + path, timeout=30)
            assert (anonymous.status_code in (401, 404), "pool" in anonymous.text) == (True, False)

        page.reload()
        expect(
            page.get_by_text(re.compile("pool, 2026-03-12: drift of .* mostly missing_in_gracc"))
        ).to_be_visible()
        page.goto(airflow.url + page.get_by_role("link", name="Details").get_attribute("href"))
        [lost, *_] = cli_json("sql", "FROM findings WHERE cause = 'missing_in_gracc'")
        expect(page.get_by_role("cell", name=lost["job_id"], exact=True)).to_be_visible()

        page.goto(airflow.url)
        page.get_by_role("link", name="Core hours").click()
        page.frame_locator("iframe").get_by_title("2026-03-12: drift").click()
        expect(page.frame_locator("iframe").get_by_text("DRIFT:")).to_be_visible()

        server.add(site.documents())
        cli_json("reconcile", "--week", "2026W11", "--gracc", server.url)
        page.goto(airflow.url)
        expect(page.get_by_text("Welcome")).to_be_visible()
        expect(page.get_by_text("Core hours:")).to_have_count(0)

        for top in ("lake", "lake/spare"):
            Path(top, "verdicts/source=pool/day=2026-03-12/verdicts.json").write_text("{")
        page.reload()
        expect(page.get_by_text("the lake or the config cannot be read")).to_be_visible()


def test_the_airflow_command_listens_on_loopback_and_stops_cleanly():
    port = free_port()
    with subprocess.Popen(
        [PROGRAM, "airflow", "--port", str(port)], stdout=subprocess.PIPE, text=True
    ) as run:
        try:
            shown = dict(run.stdout.readline().replace(":", "", 1).split() for _ in range(3))
            login = {"username": shown["User"], "password": shown["Password"]}
            token = requests.post(f"{shown['Address']}/auth/token", json=login, timeout=30).json()[
                "access_token"
            ]
            headers = {"Authorization": f"Bearer {token}"}
            wait_for(
                lambda: (
                    "cluster"
                    in requests.get(
                        f"{shown['Address']}/corehours/", headers=headers, timeout=30
                    ).text
                ),
                "an ingest",
            )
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
    assert run.returncode == 0
    wait_for(
        lambda: not any(p.is_running() and p.status() != "zombie" for p in processes),
        "Airflow to stop",
        20,
    )


@pytest.fixture
def cluster(site):
    with databases.postgresql() as database, databases.redis() as broker:
        settings = {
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
    assert states == ["success", "failed", "success", "success"]
    assert database.execute("SELECT max(try_number) FROM task_instance").fetchone()[0] > 1

    cli_json("ingest", *FOUR_WEEKS, "--lake", "by-hand")
    assert contents("lake") == contents("by-hand")
    cli_json("reconcile", *FOUR_WEEKS, "--lake", "by-hand")
    assert verdicts("lake") == verdicts("by-hand")
