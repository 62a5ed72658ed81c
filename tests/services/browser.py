"""Headless Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.services import require


@contextmanager
def page():
    require(chromium := shutil.which("chromium"), "Chromium")
    expect.set_options(timeout=30_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
    ):
        yield browser.new_page()


def log_in(page, airflow, path=""):
    page.goto(airflow.url + path)
    page.fill("[name=username]", "admin")
    page.fill("[name=password]", airflow.password)
    page.click("button[type=submit]")
