"""The wheel works outside the checkout, with only the dependencies taken from this environment."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

from corehours.local_airflow import LocalAirflow
from tests.helpers import ROOT
from tests.services import free_port


def test_the_wheel_runs_the_demo_a_report_and_the_daily_dag(tmp_path, monkeypatch):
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
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("COREHOURS_GRACC", str(tmp_path / "corehours-demo/gracc.jsonl"))

    where = "import corehours_airflow as a, corehours.resources as r; print(a.__file__, r.folder('dags'))"
    assert subprocess.check_output([python, "-c", where], text=True).count(str(packages)) == 2
    subprocess.run(["venv/bin/corehours", "demo"], check=True)
    monkeypatch.setenv("COREHOURS_CONFIG", str(tmp_path / "corehours-demo/corehours.toml"))
    report = subprocess.check_output(
        ["venv/bin/corehours", "report", "overview", "--html", "page.html", "--format", "json"]
    )
    assert json.loads(report)[0]["owners"] == 8

    monkeypatch.setattr(sys, "executable", python)
    airflow = LocalAirflow(Path("airflow"), free_port(), {})
    airflow.run("db", "migrate")
    airflow.run("dags", "test", "corehours_daily")
    assert "agrees with GRACC" in Path("airflow/dags.log").read_text()
