"""The daily check and the first page, at a site with 12 sources and a year of verdicts."""

import shutil
import sys

from benchmarks.timing import PROGRAM, row
from corehours.core import periods
from tests.airflow import large_site

_OVERVIEW = """
from corehours.core import periods
from corehours.lake import site
from corehours.operations import alerts, health
from corehours.render.dashboard import Pages
sources = health.of_site(settings := site.load())
found = alerts.alerts(settings, sources)
Pages(settings, lambda *_: "").overview(sources, found, [], periods.yesterday(), lists_all=False)
"""


def unattended(bench):
    shutil.rmtree(site := bench.inputs.folder / "large-site", ignore_errors=True)
    large_site.write(site, sources=12, days=365)
    environment = bench.environment(site / "corehours.toml") | {
        "COREHOURS_LAKE": str(site / "lake"),
        "COREHOURS_GRACC": str(site / "gracc.jsonl"),
    }
    year = [PROGRAM, "reconcile", "--from", periods.yesterday() - 364 * periods.DAY]
    row("Reconcile a year of 12 small sources", bench.time(year, environment, status=1, runs=1))
    row("Their daily `check`", bench.time([PROGRAM, "check", "--quiet"], environment, status=1))
    row("Their `status`", bench.time([PROGRAM, "status", "--prometheus"], environment))
    row(
        "Draw their first page, imports included",
        bench.time([sys.executable, "-c", _OVERVIEW], environment),
    )
