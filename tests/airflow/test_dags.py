"""Each DAG for real, with `dag.test()`."""

import email
import email.policy
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller

from corehours.local_airflow import LocalAirflow
from tests.helpers import cli_json, count, export, select
from tests.services import free_port
from tests.services.proxy import proxy


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    retries = {
        "COREHOURS_RETRIES": "2",
        "COREHOURS_RETRY_SECONDS": "0.2",
        "COREHOURS_GRACC": os.devnull,
    }
    airflow = LocalAirflow(tmp_path_factory.mktemp("airflow"), free_port(), retries)
    airflow.run("db", "migrate")
    log = airflow.home / "runs.log"
    with log.open("w") as errors, subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("run_dag.py")],
        env=airflow.environment, cwd=airflow.home, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True,
    ) as process:  # fmt: skip
        yield SimpleNamespace(
            process=process, log=log, parsed=json.loads(process.stdout.readline())
        )


@pytest.fixture
def run(runner, site):
    def run(dag, date=None, **conf):
        names = [name for name in os.environ if name.startswith(("COREHOURS_", "AIRFLOW_CONN_"))]
        environment = {name: os.environ[name] for name in names} | {
            "COREHOURS_CONFIG": str(site.config)
        }
        request = {
            "dag": f"corehours_{dag}",
            "date": date and f"{date}T00:00:00Z",
            "conf": conf,
            "environment": environment,
        }
        logged = runner.log.stat().st_size
        print(json.dumps(request), file=runner.process.stdin, flush=True)
        answer, log = runner.process.stdout.readline(), runner.log.read_bytes()[logged:].decode()
        assert answer, log[-3000:]
        return SimpleNamespace(**json.loads(answer), log=log)

    return run


def statuses(source="pool"):
    rows = cli_json(
        "sql",
        f"SELECT strftime(day, '%m-%d') AS day, status FROM verdicts WHERE source = '{source}'",
    )
    return dict(sorted((row["day"], row["status"]) for row in rows))


def test_the_dags_parse_without_heavy_imports(runner):
    dags = ["corehours_backfill", "corehours_daily", "corehours_ingest"]
    assert runner.parsed == {"dags": dags, "errors": {}, "heavy": []}


def test_ingest_has_a_task_per_source_and_one_failure_stops_no_other(run, site):
    Path("accounting").unlink()
    ran = run("ingest")
    assert (ran.state, ran.tasks["ingest pool"], ran.tasks["ingest cluster"]) == (
        "failed",
        ["success", 1],
        ["failed", 1],
    )
    assert count() == 31 * 12


def test_no_sources_is_a_failure(run, site):
    site.config.write_text("")
    ran = run("daily", "2026-03-11")
    assert (ran.state, ran.tasks["list_sources"]) == ("failed", ["failed", 1])


def test_a_clean_day_is_green_and_the_week_before_is_rechecked(run):
    ran = run("daily", "2026-03-11")
    assert ran.state == "success"
    assert statuses() == statuses("cluster") == {f"03-{day:02}": "ok" for day in range(3, 11)}
    assert list(Path("lake/staging/checks").iterdir()) == []


def test_drift_is_red_and_published_and_announced_once_per_change(run, site, monkeypatch):
    mails = []

    class Mailbox:
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    smtp = Controller(Mailbox(), hostname="127.0.0.1", port=free_port())
    smtp.start()
    extra = {"disable_ssl": True, "disable_tls": True, "from_email": "airflow@example.edu"}
    connection = {"conn_type": "smtp", "host": "127.0.0.1", "port": smtp.port, "extra": extra}
    monkeypatch.setenv("AIRFLOW_CONN_SMTP_DEFAULT", json.dumps(connection))
    site.configure(
        '[checks]\nrecheck_days = 0\n[alerts]\nemail = "admin@example.edu"\nwebhook_connection = "chat"'
    )
    export(site.documents(without_pool_day="2026-03-05"))
    with proxy(SimpleNamespace(port=0), lambda request: (200, b"{}")) as (url, posts):
        monkeypatch.setenv("AIRFLOW_CONN_CHAT", json.dumps({"conn_type": "http", "host": url}))

        ran = run("daily", day="2026-03-05")
        assert (ran.state, ran.tasks["publish pool"], ran.tasks["publish cluster"]) == (
            "failed",
            ["failed", 1],
            ["success", 1],
        )
        hours = sum(row[0] for row in select("unexplained_core_hours", table="findings"))
        assert (
            f"pool, 2026-03-05: drift of {hours:,.2f} core-hours (100.00%), mostly missing_in_gracc"
            in ran.log
        )

        assert run("daily", "2026-03-21").state == "success"
        assert statuses() == {"03-05": "drift", "03-20": "ok"}

        export(site.documents())
        assert run("daily", "2026-03-22").state == "success"
        assert statuses()["03-05"] == "ok"
    smtp.stop()
    assert [mail["Subject"] for mail in mails] == [
        f"[corehours] pool, 2026-03-05: {news}" for news in ("drift", "cleared")
    ]
    assert [[v["status"] for v in json.loads(post.text)["verdicts"]] for post in posts] == [
        ["drift"],
        ["ok"],
    ]


def test_a_late_duplicate_on_a_rechecked_day_fails_the_run(run, site):
    [late, *_] = [d for d in site.documents() if d["EndTime"].startswith("2026-03-08")]
    export([*site.documents(), late | {"GratiaVersion": "2"}])
    assert run("daily", "2026-03-11").state == "failed"
    assert statuses()["03-08"] == "drift"


def test_an_outage_is_retried_and_is_neither_drift_nor_a_pass(run, site, monkeypatch):
    site.config.write_text('[gracc]\nretries = 0\n[sources.pool]\npath = "history"\n')
    monkeypatch.setenv("COREHOURS_GRACC", f"http://127.0.0.1:{free_port()}")
    ran = run("daily", day="2026-03-05")
    assert (ran.state, ran.tasks["pull_gracc pool"], statuses()) == ("failed", ["failed", 3], {})


def test_a_day_before_the_first_whole_one_raises_no_alert(run):
    assert run("daily", day="2026-02-20").state == "success"
    assert statuses() == {"02-20": "incomplete"}


def test_a_backfill_reads_only_its_week(run):
    assert run("backfill", week="2026W11").state == "success"
    assert statuses() == statuses("cluster") == {f"03-{day:02}": "ok" for day in range(9, 16)}
    assert 2 * 7 * 12 <= count() < 2 * 9 * 12
