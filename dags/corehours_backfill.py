"""
Ingests one ISO week from its byte ranges alone, and checks its seven days against GRACC.

    airflow backfill create --dag-id corehours_backfill --from-date 2021-02-01 --to-date 2021-02-28

That makes a run for every finished week that the range touches. For one week, trigger it with
`week`. The DAG must be unpaused, and then also checks each new week once. To repeat weeks, add
`--reprocess-behavior completed`. At most two pulls from GRACC run at once.

A red step means what it does in `corehours_daily`.
"""

from datetime import UTC, datetime

from airflow.sdk import DAG, Param
from corehours_airflow.tasks import DEFAULTS, check_each_source
from corehours_airflow.timetable import WholeWeeks

from corehours.operations.schedule import weekly_period

with DAG(
    "corehours_backfill",
    schedule=WholeWeeks(),
    start_date=datetime(2010, 1, 4, tzinfo=UTC),
    catchup=False,
    params={"week": Param(None, type=["null", "string"], description="One ISO week, like 2021W07")},
    default_args=DEFAULTS,
    doc_md=__doc__,
    tags={"corehours"},
) as dag:
    check_each_source("week", weekly_period, is_backfill=True)
