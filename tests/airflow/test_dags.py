"""Each DAG for real, with `dag.test()`."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from corehours.operations.local_airflow import LocalAirflow
from tests.helpers import cli_json, count, export, select
from tests.services import free_port
from tests.services.mail import mailbox
from tests.services.proxy import proxy

pytestmark = pytest.mark.slow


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
    def run(dag, date=None, pull_seconds=3600, **conf):
        names = [name for name in os.environ if name.startswith(("COREHOURS_", "AIRFLOW_CONN_"))]
        environment = {name: os.environ[name] for name in names} | {
            "COREHOURS_CONFIG": str(site.config)
        }
        request = {
            "dag": f"corehours_{dag}",
            "date": date and f"{date}T00:00:00Z",
            "conf": conf,
            "pull_seconds": pull_seconds,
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


@pytest.fixture
def channels(site, monkeypatch):
    """The subjects of the e-mails, and the bodies of the webhook's requests."""
    site.configure('[alerts]\nemail = "admin@example.edu"\nwebhook_connection = "chat"')
    chat = proxy(SimpleNamespace(port=0), lambda request: (200, b"{}"))
    with mailbox() as (smtp, mails), chat as (url, posts):
        monkeypatch.setenv("AIRFLOW_CONN_SMTP_DEFAULT", smtp)
        monkeypatch.setenv("AIRFLOW_CONN_CHAT", json.dumps({"conn_type": "http", "host": url}))
        yield lambda: (
            [mail["Subject"] for mail in mails],
            [json.loads(post.text) for post in posts],
        )


def test_the_dags_parse_without_heavy_imports(runner):
    dags = [f"corehours_{name}" for name in ("accept", "backfill", "daily", "ingest")]
    assert [runner.parsed[key] for key in ("dags", "errors", "heavy")] == [dags, {}, []]


def test_ingest_and_publish_go_first_and_every_task_has_a_timeout(runner):
    tasks = runner.parsed["tasks"]
    assert all(
        "absolute" in rule.lower() and has_timeout for _, rule, has_timeout in tasks.values()
    )
    order = [
        "ingest ingest",
        "backfill check.publish",
        "daily check.validate",
        "daily check.extract",
        "backfill check.validate",
    ]
    weights = [tasks[f"corehours_{name}"][0] for name in order]
    assert weights == sorted(set(weights), reverse=True)


@pytest.mark.service
def test_ingest_has_a_task_per_source_and_one_failure_stops_no_other(run, channels):
    Path("accounting").rename("away")
    ran = run("ingest")
    assert (ran.state, ran.tasks["ingest pool"], ran.tasks["ingest cluster"]) == (
        "failed",
        ["success", 1],
        ["failed", 1],
    )
    assert count() == 31 * 12
    Path("away").rename("accounting")
    assert run("ingest").state == "success"
    subjects, posts = channels()
    assert subjects == ["[corehours] cluster: failing", "[corehours] cluster: working again"]
    assert [alert["kind"] for alert in posts[0]["alerts"]] == ["failing"]
    assert "accounting" in posts[0]["text"]


def test_no_sources_is_a_failure(run, site):
    site.config.write_text("")
    ran = run("daily", "2026-03-11")
    assert (ran.state, ran.tasks["list_sources"]) == ("failed", ["failed", 1])


@pytest.mark.service
def test_drift_is_red_and_published_and_announced_once_per_change(run, site, channels):
    site.configure("[checks]\nrecheck_days = 0")
    export(site.documents(without_pool_day="2026-03-05"))
    ran = run("daily", day="2026-03-05")
    assert (ran.state, ran.tasks["publish pool"], ran.tasks["publish cluster"]) == (
        "failed",
        ["failed", 1],
        ["success", 1],
    )
    assert ran.emitted == [{"pool": {"2026-03-05": "drift"}, "cluster": {"2026-03-05": "ok"}}]
    hours = sum(row[0] for row in select("unexplained_core_hours", table="findings"))
    assert (
        f"pool, 2026-03-05: drift of {hours:,.2f} core-hours (100.00%), mostly missing_in_gracc"
        in ran.log
    )

    assert run("daily", "2026-03-09", source="pool").state == "success"
    assert statuses() == {"02-28": "ok"} | {
        f"03-0{n}": "drift" if n == 5 else "ok" for n in range(1, 9)
    }
    assert list(Path("lake/staging/checks").iterdir()) == []

    export(site.documents())
    assert run("daily", "2026-03-10", source="pool").state == "success"
    assert statuses()["03-05"] == "ok"
    subjects, posts = channels()
    assert subjects == [f"[corehours] pool, 2026-03-05: {news}" for news in ("drift", "cleared")]
    assert [[verdict["status"] for verdict in post["verdicts"]] for post in posts] == [
        ["drift"],
        ["ok"],
    ]
    assert "/plugin/corehours/corehours/pool/2026-03-05" in posts[0]["text"]


def test_a_late_duplicate_on_a_rechecked_day_fails_the_run(run, site):
    cli_json("reconcile", "--source", "pool", "--from", "2026-02-28", "--to", "2026-03-09")
    [late, *_] = [d for d in site.documents() if d["EndTime"].startswith("2026-03-08")]
    export([*site.documents(), late | {"GratiaVersion": "2"}])
    assert run("daily", "2026-03-11", source="pool").state == "failed"
    assert statuses()["03-08"] == "drift"


@pytest.mark.service
def test_an_outage_is_retried_and_is_one_message_and_neither_drift_nor_a_pass(
    run, site, channels, monkeypatch
):
    site.configure("[gracc]\nretries = 0")
    monkeypatch.setenv("COREHOURS_GRACC", f"http://127.0.0.1:{free_port()}")
    ran = run("daily", day="2026-03-05")
    assert (ran.state, ran.tasks["pull_gracc pool"], statuses(), ran.emitted) == (
        "failed",
        ["failed", 3],
        {},
        [],
    )
    subjects, [post] = channels()
    assert subjects == ["[corehours] cluster, pool: failing"]
    assert "pool: check has been failing since" in post["text"]


def test_a_step_that_runs_out_of_time_is_stopped_and_says_so(run, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("COREHOURS_GRACC", f"http://127.0.0.1:{silent.getsockname()[1]}")
        ran = run("daily", pull_seconds=1, day="2026-03-05", source="pool")
    assert ran.tasks["pull_gracc pool"] == ["failed", 3]
    [status] = cli_json("status", "--source", "pool")
    assert "was stopped after 0:00:01" in status["failures"][0]["reason"]


@pytest.mark.service
def test_a_mail_server_that_is_down_is_an_alert_on_the_other_channel(
    run, site, channels, monkeypatch
):
    connection = json.loads(os.environ["AIRFLOW_CONN_SMTP_DEFAULT"]) | {"port": free_port()}
    monkeypatch.setenv("AIRFLOW_CONN_SMTP_DEFAULT", json.dumps(connection))
    Path("accounting").unlink()
    run("ingest")
    assert "email has been failing" in channels()[1][0]["text"]
    site.config.write_text(site.config.read_text().replace('email = "admin@example.edu"', ""))
    run("ingest")
    assert "email works again" in channels()[1][-1]["text"]


def test_a_day_before_the_first_whole_one_raises_no_alert_and_is_not_green(run):
    ran = run("daily", day="2026-02-20", source="pool")
    assert (ran.state, ran.tasks["publish pool"][0]) == ("success", "skipped")
    assert statuses() == {"02-20": "incomplete"}


def test_a_backfill_reads_only_its_week(run):
    assert run("backfill", week="2026W11").state == "success"
    assert statuses() == statuses("cluster") == {f"03-{day:02}": "ok" for day in range(9, 16)}
    assert 2 * 7 * 12 <= count() < 2 * 9 * 12


def test_a_day_that_has_changed_since_it_was_seen_is_not_accepted(run, site):
    export(site.documents(without_pool_day="2026-03-05"))
    cli_json("reconcile", "--day", "2026-03-05", "--source", "pool")
    ran = run("accept", source="pool", day="2026-03-05", reason="ticket 7", seen="0")
    assert (ran.state, "has changed since you saw it" in ran.log) == ("failed", True)
    assert cli_json("sql", "SELECT accepted FROM verdicts") == [{"accepted": None}]
