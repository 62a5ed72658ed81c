"""
Checks each source's UTC day against GRACC, job by job, once GRACC's lag has passed.

It also rechecks the last 7 days and every day still open, up to 120 days back. To check just one
day, at once, trigger it with `day`.

**If a step is red:**

- `publish`: the day drifted or is incomplete, or a rechecked day newly is. The findings are
  published, so open **Core hours**. Then mend and `corehours resend`, or `corehours accept`.
- `pull_gracc`: GRACC could not be read, after retries. There is no verdict; the next run rechecks.
- `extract`: the history could not be read. The log names the file.
- `list_sources`: no source is configured. Set `COREHOURS_CONFIG`.
"""

from datetime import UTC, datetime

from airflow.sdk import DAG, CronDataIntervalTimetable, Param
from corehours_airflow.tasks import DEFAULTS, check_each_source

from corehours.operations.schedule import daily_period

with DAG(
    "corehours_daily",
    schedule=CronDataIntervalTimetable("0 0 * * *", timezone="UTC"),
    start_date=datetime(2010, 1, 4, tzinfo=UTC),
    catchup=False,
    params={
        "day": Param(None, type=["null", "string"], description="One UTC day, like 2019-04-28")
    },
    default_args=DEFAULTS,
    doc_md=__doc__,
    tags={"corehours"},
) as dag:
    check_each_source("day", daily_period, is_backfill=False)
