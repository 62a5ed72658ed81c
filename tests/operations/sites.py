from datetime import timedelta

import time_machine
from prometheus_client.parser import text_string_to_metric_families

from corehours.lake import site
from corehours.operations.alerts import alerts
from tests.helpers import DAY, HOUR, HTCONDOR, MIDNIGHT, MONDAY, cli, days_of, export

JOBS = days_of(*range(11))[:-6]
CONFIG = '[gracc]\nurl = "gracc.jsonl"\nretries = 0\n[sources.pool]\npath = "history"\n'


def day(number):
    return MONDAY + timedelta(number)


def on_day(number, hour=12):
    return time_machine.travel(MIDNIGHT + number * DAY + hour * HOUR)


def gracc_without(*lost):
    export(HTCONDOR.documents(job for job in JOBS if job not in lost))


def kinds():
    return [(alert.source, alert.kind) for alert in alerts(site.load())]


def gauge(name):
    families = text_string_to_metric_families(cli("status", "--prometheus").out)
    return [s for family in families for s in family.samples if s.name == f"corehours_{name}"]
