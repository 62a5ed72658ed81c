"""Ways to give a site its own suite, and a few days to try it on."""

import json
from datetime import timedelta
from pathlib import Path

import corehours
from tests.helpers import DAY, HOUR, HTCONDOR, MONDAY, export, job

TUESDAY, WEDNESDAY, THURSDAY = (MONDAY + timedelta(days) for days in (1, 2, 3))
CONFIG = '[checks]\nsuites = ["site.json"]\n[sources.pool]\npath = "history"\n'

# Monday has jobs 1 to 4, Tuesday 11 to 20, and Wednesday none.
JOBS = [
    job(99, end=-HOUR),
    *(job(n, end=n * HOUR) for n in (1, 2, 3)),
    job(4, end=4 * HOUR, cores=8, owner="alice"),
    *(job(n, end=DAY + n * HOUR) for n in range(11, 20)),
    job(20, end=DAY + 20 * HOUR, cores=8, owner="alice"),
    *(job(n, end=3 * DAY + (n - 30) * HOUR) for n in range(31, 40)),
]


def expect(kind, meta=None, **kwargs):
    return {"type": f"expect_{kind}", "kwargs": kwargs, "meta": meta or {}}


def few_cores(meta=None, **more):
    return expect("column_values_to_be_between", meta, column="cores", max_value=4, **more)


def site(*expectations, documents=None, **meta):
    """Writes the config, the suite `site`, the history and GRACC."""
    Path("corehours.toml").write_text(CONFIG)
    Path("site.json").write_text(json.dumps({"meta": meta, "expectations": expectations}))
    if not Path("history").exists():
        HTCONDOR.write(JOBS)
    export(HTCONDOR.documents(JOBS) if documents is None else documents)


def checked(first=MONDAY, last=None, **options):
    return corehours.reconcile(first=first, last=last or first, **options).days


def own(verdict):
    return [check for check in verdict.failed_checks if not check.is_built_in]
