"""One running Airflow, with Chromium in front and OpenSearch behind, as an admin would use it."""

import csv
import io
import json
import re
import shutil
import sqlite3
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests
from playwright.sync_api import expect

import corehours
from corehours.core import periods
from corehours.operations.local_airflow import LocalAirflow
from tests.airflow import large_site
from tests.airflow.conftest import Site
from tests.helpers import cli, cli_json, only_thorough
from tests.services import QUIET_AIRFLOW, browser, free_port, wait_for
from tests.services.proxy import proxy

pytestmark = pytest.mark.service

DAY = "/corehours/pool/2026-03-12"


@pytest.fixture(scope="module")
def gracc(opensearch_server):
    """OpenSearch, which answers only while `is_answering` is set."""
    (is_answering := threading.Event()).set()
    with proxy(opensearch_server, lambda request: is_answering.wait() and request.forward()) as (
        url,
        _,
    ):
        yield SimpleNamespace(url=url, is_answering=is_answering)
        is_answering.set()


@pytest.fixture(scope="module")
def airflow(tmp_path_factory, gracc):
    folder = tmp_path_factory.mktemp("running")
    settings = QUIET_AIRFLOW | {
        "COREHOURS_CONFIG": str(folder / "site/corehours.toml"),
        "COREHOURS_GRACC": gracc.url,
        "COREHOURS_RETRIES": "0",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin,guest:viewer",
        "AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "false",
    }
    running = LocalAirflow(folder / "airflow", free_port(), settings)
    passwords = dict.fromkeys(("admin", "guest"), running.password)
    (running.home / "passwords.json").write_text(json.dumps(passwords))
    with running.running():
        wait_for(lambda: len(query(running, "SELECT 1 FROM serialized_dag")) >= 4, "the DAGs")
        yield running


@pytest.fixture(scope="module")
def chromium():
    with browser.page() as page:
        yield page.context.browser


@pytest.fixture
def page(chromium):
    with chromium.new_context() as context:
        yield context.new_page()


@pytest.fixture(autouse=True)
def in_airflows_site(airflow, gracc, monkeypatch):
    shutil.rmtree(folder := airflow.home.with_name("site"), ignore_errors=True)
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("COREHOURS_GRACC", gracc.url)


@pytest.fixture
def site(server):
    """OpenSearch lacks one of the pool's days."""
    site = Site()
    site.configure("[alerts]\nstale_after_hours = 0\n[gracc]\nretries = 0")
    server.add(site.documents(without_pool_day="2026-03-12"))
    return site


def query(airflow, sql):
    with sqlite3.connect(airflow.home / "airflow.db", timeout=60) as database:
        return database.execute(sql).fetchall()


def client(airflow, user="admin"):
    login = {"username": user, "password": airflow.password}
    token = requests.post(f"{airflow.url}/auth/token", json=login, timeout=60).json()[
        "access_token"
    ]
    headers = {"Authorization": f"Bearer {token}"}
    return lambda method, path, **options: requests.request(
        method, airflow.url + path, headers=headers, timeout=60, **options
    )


def backfill(airflow, first, last, **conf):
    """The states of its runs, once they have ended."""
    asked = {
        "dag_id": "corehours_backfill",
        "from_date": f"{first}T00:00:00Z",
        "to_date": f"{last}T00:00:00Z",
    }
    for _ in range(5):  # On SQLite, Airflow asks for a retry if the scheduler writes just then.
        answer = client(airflow)("POST", "/api/v2/backfills", json=asked | {"dag_run_conf": conf})
        if answer.status_code != 503:
            break
    assert answer.ok, answer.text
    runs = (
        f"SELECT state FROM dag_run WHERE backfill_id = {answer.json()['id']} ORDER BY logical_date"
    )
    done = f"SELECT 1 FROM backfill WHERE id = {answer.json()['id']} AND completed_at IS NOT NULL"
    wait_for(
        lambda: {s for [s] in query(airflow, runs)} <= {"success", "failed"}, "the backfill", 400, 1
    )
    if not query(
        airflow, done
    ):  # Else the next one would have to wait for the scheduler to notice.
        client(airflow)("PUT", f"/api/v2/backfills/{answer.json()['id']}/cancel")
    return [state for [state] in query(airflow, runs)]


def test_from_a_red_backfill_to_a_signed_off_day(airflow, site, page):
    browser.log_in(page, airflow)
    frame = page.frame_locator("iframe")
    page.get_by_role("link", name="Core hours").click()
    expect(frame.get_by_text("pool has not been checked yet")).to_be_visible()

    # From a Wednesday to a Tuesday, it must still cover both weeks.
    assert backfill(airflow, "2026-03-04", "2026-03-10", source="pool") == ["success", "failed"]
    weeks = ("--from", "2026-03-02", "--to", "2026-03-15", "--source", "pool")
    assert cli("reconcile", *weeks, "--lake", "by-hand", "--html", "ticket.html").status == 1
    verdicts = "SELECT * EXCLUDE (checked_at) FROM verdicts ORDER BY day"
    assert len(cli_json("sql", verdicts)) == 14
    assert cli_json("sql", verdicts) == cli_json("sql", verdicts, "--lake", "by-hand")
    [lost, *_] = findings = cli_json("sql", "FROM findings WHERE cause = 'missing_in_gracc'")
    page.goto(Path("ticket.html").absolute().as_uri())
    expect(page.get_by_role("cell", name=lost["job_id"], exact=True)).to_be_visible()

    [[run]] = query(airflow, "SELECT run_id FROM dag_run WHERE state = 'failed'")
    page.goto(
        task := f"{airflow.url}/dags/corehours_backfill/runs/{run}/tasks/check.publish/mapped/0"
    )
    expect(page.get_by_text("then run `corehours resend 2026-03-12").last).to_be_visible()
    assert "Traceback" not in page.inner_text("body")
    page.goto(f"{task}/details")
    expect(page.locator(f'a[href$="/plugin/corehours{DAY}"]')).to_be_visible()

    page.goto(airflow.url)
    expect(
        page.get_by_text(re.compile("pool, 2026-03-12: drift of .* mostly missing_in_gracc"))
    ).to_be_visible()
    page.goto(airflow.url + page.get_by_role("link", name="Details").get_attribute("href"))
    frame.get_by_role("link", name=lost["job_id"], exact=True).click()
    expect(frame.get_by_text(f"corehours explain {lost['job_id']} --source pool")).to_be_visible()
    frame.get_by_role("link", name="2026-03-12").click()
    with page.expect_download() as download:
        frame.get_by_role("link", name="Download").click()
    rows = csv.DictReader(io.StringIO(download.value.path().read_text()))
    assert {row["job_id"] for row in rows} >= {row["job_id"] for row in findings}

    frame.get_by_label("Reason").fill(reason := "ticket <b>7</b> {{ 1 + 1 }}")
    frame.get_by_label("Reason").press("Enter")
    expect(
        frame.get_by_text(f"Accepted by admin on {periods.now().date()}: {reason}")
    ).to_be_visible(timeout=120_000)
    page.goto(airflow.url)
    expect(page.get_by_text("Welcome")).to_be_visible()
    expect(page.get_by_text("Core hours:")).to_have_count(0)

    site.config.write_text("[")
    page.reload()
    expect(page.get_by_text("the lake or the config cannot be read")).to_be_visible()


@only_thorough
def test_a_gracc_that_hangs_shows_until_a_recheck_works(airflow, site, server, gracc, page):
    corehours.reconcile(day="2026-03-12", source="pool")
    working, frame = site.config.read_text(), page.frame_locator("iframe")
    browser.log_in(page, airflow, DAY)  # A link in a message, opened while signed out.
    site.configure("timeout_seconds = 1")
    gracc.is_answering.clear()
    frame.get_by_role("button", name="Recheck").click()
    expect(frame.get_by_text("Your run has ended")).to_be_visible(timeout=180_000)
    gracc.is_answering.set()
    expect(
        frame.get_by_text(re.compile("check has been failing since .* did not answer"))
    ).to_be_visible()
    page.goto(airflow.url)
    expect(page.get_by_text("pool: check has been failing since")).to_be_visible()

    site.config.write_text(working)
    server.add(site.documents())
    page.goto(f"{airflow.url}/plugin/corehours{DAY}")
    frame.get_by_role("button", name="Recheck").click()
    expect(frame.get_by_text("OK:", exact=True)).to_be_visible(timeout=180_000)
    expect(frame.get_by_text("has been failing")).to_have_count(0)


def test_only_an_editor_may_act_and_only_by_the_pages_own_form(airflow, site):
    corehours.reconcile(day="2026-03-12", source="pool")
    admin, guest = client(airflow), client(airflow, "guest")
    runs = query(airflow, "SELECT count(*) FROM dag_run")
    [token, _] = re.findall(r'name="token" value="(\w+)"', admin("GET", DAY).text)
    seen = guest("GET", DAY).text
    assert ("DRIFT" in seen, "<form" in seen, guest("GET", f"{DAY}/jobs.csv").status_code) == (
        True,
        False,
        403,
    )
    for action in ("recheck", "accept"):
        for who, sent in ((guest, token), (admin, ""), (admin, "é"), (admin, token[::-1])):
            assert (
                who("POST", f"{DAY}/{action}", data={"token": sent, "reason": "x"}).status_code
                == 403
            )
    assert admin("POST", f"{DAY}/accept", data={"token": token, "reason": " "}).status_code == 400
    admin("PATCH", "/api/v2/dags/corehours_daily", json={"is_paused": True})
    assert "is paused" in admin("POST", f"{DAY}/recheck", data={"token": token}).text
    admin("PATCH", "/api/v2/dags/corehours_daily", json={"is_paused": False})
    assert query(airflow, "SELECT count(*) FROM dag_run") == runs

    for path in (
        "/corehours/",
        DAY,
        f"{DAY}/jobs.csv",
        "/corehours/docs",
        "/corehours/openapi.json",
    ):
        anonymous = requests.get(airflow.url + path, timeout=30)
        assert (anonymous.status_code in (401, 404), "pool" in anonymous.text) == (True, False)
    for path in (
        "x",
        "x/2026-03",
        "pool/2026-13",
        "pool/0001-01-01",
        "pool/2026-03-12/job",
        "pool/2026-03-12/job?id=<b>",
        "?until=x",
        "a/b/c/d",
    ):
        answer = admin("GET", f"/corehours/{path}")
        assert (answer.status_code, "All sources" in answer.text) == (404, True), path


def test_forms_refuse_a_bad_date_and_a_backfill_another_week(airflow, site):
    for dag, conf in (
        ("daily", {"day": "2026-02-30"}),
        ("daily", {"day": "3/4/2026"}),
        ("backfill", {"week": "2026W54"}),
    ):
        answer = client(airflow)(
            "POST",
            f"/api/v2/dags/corehours_{dag}/dagRuns",
            json={"conf": conf, "logical_date": None},
        )
        assert answer.status_code == 400, answer.text
    assert backfill(airflow, "2026-03-16", "2026-03-23", week="2026W10") == ["failed", "failed"]
    assert not Path("lake/verdicts").exists()


def test_a_large_site_has_one_banner_and_a_page_for_any_screen(airflow, page, monkeypatch):
    large_site.write(".", sources=12, days=10, per_day=6)
    monkeypatch.setenv("COREHOURS_GRACC", "gracc.jsonl")
    result = corehours.reconcile(
        first=periods.yesterday() - 9 * periods.DAY, last=periods.yesterday() - 3 * periods.DAY
    )
    hours = {
        name: sum(v.unexplained_core_hours for v in result.days if v.source == name)
        for name in {v.source for v in result.days}
    }
    worst, frame = max(hours, key=hours.get), page.frame_locator("iframe")
    browser.log_in(page, airflow)
    expect(page.get_by_text("Core hours:")).to_have_count(1)
    expect(page.get_by_role("listitem").filter(has_text="Details").first).to_contain_text(
        f"{worst}, "
    )
    expect(page.get_by_text(re.compile("days unchecked, since .* and 8 more"))).to_be_visible()

    page.evaluate("localStorage.setItem('theme', 'dark')")
    page.goto(f"{airflow.url}/plugin/corehours")
    expect(frame.locator("html")).to_have_css("background-color", "rgb(17, 23, 38)")
    expect(frame.locator(".months h3")).to_have_count(12)
    expect(frame.locator(".months h3").first).to_have_text(worst)

    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"{airflow.url}/corehours/")
    for wanted in (".months a.drift", ".calendar a.drift", 'a[href*="/job?"]'):
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        for _ in range(80):
            page.keyboard.press("Tab")
            if page.locator(f"{wanted}:focus").count():
                break
        with page.expect_navigation():
            page.keyboard.press("Enter")
    expect(page.get_by_text("missing_in_gracc:")).to_be_visible()
