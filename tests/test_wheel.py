"""The wheel works outside the checkout, on the oldest dependencies that it allows."""

import json
import subprocess
import sys
import tomllib
from importlib.metadata import distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from corehours.core import periods
from corehours.operations.local_airflow import LocalAirflow
from tests.helpers import ROOT
from tests.services import free_port, require

pytestmark = pytest.mark.slow

LOWEST = Path(sys.prefix, "lowest")


@pytest.mark.service
def test_the_wheel_runs_the_demo_a_report_and_the_daily_dag(tmp_path, monkeypatch):
    require(LOWEST.exists(), "the oldest dependencies")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True)
    python = str(tmp_path / "venv/bin/python")
    install = [
        "pip",
        "install",
        "--offline",
        "--no-deps",
        "--python",
        python,
        *tmp_path.glob("*.whl"),
    ]
    subprocess.run([sys.executable, "-m", "uv", *install], check=True)
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(str(LOWEST))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("COREHOURS_GRACC", str(tmp_path / "corehours-demo/gracc.jsonl"))

    where = "import corehours_airflow as a, corehours.core.resources as r; print(a.__file__, r.folder('dags'))"
    assert subprocess.check_output([python, "-c", where], text=True).count(str(packages)) == 2
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    installed = {canonicalize_name(d.name): d.version for d in distributions(path=[str(LOWEST)])}
    for wanted in map(
        Requirement, project["dependencies"] + project["optional-dependencies"]["airflow"]
    ):
        [lowest] = (each.version for each in wanted.specifier if each.operator == ">=")
        assert Version(installed[wanted.name]) == Version(lowest), wanted
    demo = subprocess.run(
        ["venv/bin/corehours", "demo"], check=True, capture_output=True, text=True
    )
    assert "Warning" not in demo.stderr
    monkeypatch.setenv("COREHOURS_CONFIG", str(tmp_path / "corehours-demo/corehours.toml"))
    report = subprocess.check_output(
        ["venv/bin/corehours", "report", "overview", "--html", "page.html", "--format", "json"]
    )
    assert json.loads(report)[0]["owners"] == 8

    monkeypatch.setattr(sys, "executable", python)
    airflow = LocalAirflow(Path("airflow"), free_port(), {})
    airflow.run("db", "migrate")
    airflow.run(
        "dags", "test", "corehours_daily", "--conf", json.dumps({"day": str(periods.yesterday())})
    )
    assert "agrees with GRACC" in Path("airflow/dags.log").read_text()
