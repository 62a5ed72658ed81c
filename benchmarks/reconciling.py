"""`reconcile` against real OpenSearch beside the notebook's method, and its awkward cases."""

import json
import os
import re
import subprocess
import sys
import tempfile
from datetime import timedelta
from functools import partial
from pathlib import Path

from benchmarks.inputs import FIRST_DAY
from benchmarks.timing import into_cache, row
from corehours.demo import gracc
from corehours.operations.local_airflow import LocalAirflow
from tests.services import free_port, opensearch

_PAGE = """
import sys
from datetime import date
from corehours.lake import layout, verdict_store as store
from corehours.render import html
place = layout.Lake(sys.argv[1]), "htcondor", date.fromisoformat(sys.argv[2])
html.reconciliation([store.read_verdict(*place)], store.read_findings(*place))
"""
_PARSE_DAGS = """
from airflow.dag_processing.dagbag import DagBag
from corehours.core import resources
assert len(DagBag(str(resources.folder("dags"))).dags) == 4
"""


def _documents(bench, kind, days, per_day):
    make = gracc.from_htcondor if kind == "history" else gracc.from_gridengine
    return (
        make(job)
        for day in days
        for job in bench.inputs.jobs(kind, day, per_day)
        if gracc.is_sent(job)
    )


def _as_stored(document):
    """A real document also carries the probe's XML, and is some 5 kB in all."""
    xml = "".join(
        f'\t<{name} urwg:description="as the probe sent it">{value}</{name}>\n'
        for name, value in document.items()
    )
    return (
        document
        | {"RawXML": xml * 2}
        | {f"Resource_{n}": f"value {n} of the ad" for n in range(45)}
    )


def _notebook_python(bench):
    def write(path):
        install = [
            "pip",
            "install",
            "--quiet",
            "--python",
            sys.executable,
            "--target",
            path,
            "htcondor==24.0.*",
        ]
        subprocess.run([sys.executable, "-m", "uv", *install], check=True)

    return os.environ | {
        "PYTHONPATH": str(bench.inputs.made("htcondor-24", write)),
        "CONDOR_CONFIG": os.devnull,
    }


def server(bench):
    big, small = (
        bench.inputs.file("history", 200_000, 200_000),
        bench.inputs.file("history", 20_000, first_day=3),
    )
    extract = bench.inputs.made(
        "extract", lambda path: path.write_bytes(re.sub(rb"(?m)^\*\*\*.*", b"", big.read_bytes()))
    )
    with opensearch.running() as running:
        running.add(map(_as_stored, _documents(bench, "history", [0], 200_000)))
        running.add(map(_as_stored, _documents(bench, "history", [3], 20_000)))
        running.api.indices.forcemerge(index="gracc.osg.*", max_num_segments=1)

        def reconcile(file, day):
            return bench.ours(
                "reconcile",
                file,
                "--day",
                FIRST_DAY + timedelta(day),
                "--gracc",
                running.url,
                before=partial(bench.start_afresh, file),
            )

        notebook = [
            sys.executable,
            Path(__file__).with_name("notebook.py"),
            extract,
            running.url,
            gracc.HTCONDOR_PROBE,
            FIRST_DAY,
        ]
        peer = bench.time(notebook, _notebook_python(bench), partial(into_cache, extract), runs=1)
        row(
            "Reconcile a 200,000-job day from raw history",
            reconcile(big, 0),
            "the notebook's method",
            peer,
        )
        peer = bench.time([sys.executable, "-c", "import great_expectations"])
        row(
            "Reconcile a 20,000-job day from raw history",
            reconcile(small, 3),
            "importing Great Expectations",
            peer,
        )
        job = next(
            job for job in bench.inputs.jobs("history", 3, 20_000) if job.fate == "completed"
        )
        row("`explain`", bench.ours("explain", f"{job.number}.{job.index}", "--gracc", running.url))
        row("The daily DAG on the 200,000-job day", _daily_dag(bench, big, running.url))


def _daily_dag(bench, history, url):
    """Its tasks one after another, under `airflow dags test`."""
    config = bench.inputs.folder / "daily.toml"
    config.write_text(f'[gracc]\nurl = "{url}"\n[sources.pool]\npath = "{history}"')
    ours = {name: value for name, value in bench.environment(config).items() if "COREHOURS" in name}
    with tempfile.TemporaryDirectory() as home:
        airflow = LocalAirflow(Path(home), free_port(), ours | {"COREHOURS_GRACC": url})
        airflow.run("db", "migrate")
        command = [sys.executable, "-m", "airflow", "dags", "test", "corehours_daily", "--conf"]
        command.append(json.dumps({"day": str(FIRST_DAY)}))
        return bench.time(
            command, airflow.environment, partial(bench.start_afresh, history), runs=1
        )


def export(bench):
    bench.ingest(bench.inputs.file("history", 200_000, 200_000), runs=1)
    no_hits = json.dumps({"hits": {"total": {"value": 0}, "hits": []}})
    nothing = bench.inputs.made("nothing.json", lambda path: path.write_text(no_hits))
    row(
        "Reconcile a 200,000-job day on which every job is missing",
        bench.ours("reconcile", "--day", FIRST_DAY, "--gracc", nothing, status=1, runs=1),
    )
    row(
        "Draw that day's Airflow page, imports included",
        bench.time([sys.executable, "-c", _PAGE, bench.lake, FIRST_DAY], runs=1),
    )
    airflow = os.environ | {"AIRFLOW_HOME": str(bench.lake / "airflow")}
    peer = bench.time([sys.executable, "-c", "import airflow.dag_processing.dagbag"], airflow)
    row(
        "Parse the four DAGs",
        bench.time([sys.executable, "-c", _PARSE_DAGS], airflow),
        "importing Airflow's parser",
        peer,
    )

    days, per_day = 365, 4000
    bench.ingest(bench.inputs.file("accounting", days * per_day, per_day), runs=1)
    documents = _documents(bench, "accounting", range(days), per_day)
    file = bench.inputs.made("year.jsonl", lambda path: gracc.write_export(path, documents))
    year = (
        "reconcile",
        "--from",
        FIRST_DAY,
        "--to",
        FIRST_DAY + timedelta(days - 1),
        "--gracc",
        file,
    )
    row("Reconcile a year of 1,460,000 jobs against an export", bench.ours(*year, runs=1))
    row("The same with `--totals`", bench.ours(*year, "--totals", runs=1))
