"""
Ingests one ISO week from its byte ranges alone, and checks its seven days against GRACC.

    airflow backfill create --dag-id corehours_backfill --from-date 2021-02-01 --to-date 2021-02-28

That makes a run for every finished week that the range touches. For one week, trigger a single
run with `week`. The DAG must be unpaused, and then also checks each new week once. To repeat weeks,
add `--reprocess-behavior completed`. At most two pulls from GRACC run at once.

A red step means what it does in `corehours_daily`.
"""

from datetime import UTC, datetime

from airflow.sdk import DAG
from corehours_airflow.asking import source_param, week_param
from corehours_airflow.tasks import DEFAULTS, check_each_source
from corehours_airflow.timetable import WholeWeeks

with DAG(
    "corehours_backfill",
    schedule=WholeWeeks(),
    start_date=datetime(2010, 1, 4, tzinfo=UTC),
    catchup=False,
    params={"week": week_param(), "source": source_param()},
    default_args=DEFAULTS,
    doc_md=__doc__,
    tags={"corehours"},
) as dag:
    check_each_source(priority=10)
