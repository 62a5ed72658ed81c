"""
Checks each source's UTC day against GRACC, job by job, once GRACC's lag has passed.

It also checks the last 7 days, and every day that is unchecked or still open, up to 120 days back.
To check just one day, at once, trigger it with `day`.

**If a step is red,** its log ends with the cause and the next step, and its **Core hours** link
opens the day.

- `publish`: the day drifted or is incomplete, or another day newly is. The findings are published.
  It is skipped if the history does not cover the day.
- `pull_gracc`: GRACC could not be read, after retries. There is no verdict; the next run rechecks.
- `extract`: the history could not be read.
- `list_sources`: no source is configured. Set `COREHOURS_CONFIG`.
"""

from datetime import UTC, datetime

from airflow.sdk import DAG, CronDataIntervalTimetable
from corehours_airflow.asking import day_param, source_param
from corehours_airflow.tasks import DEFAULTS, check_each_source

with DAG(
    "corehours_daily",
    schedule=CronDataIntervalTimetable("0 0 * * *", timezone="UTC"),
    start_date=datetime(2010, 1, 4, tzinfo=UTC),
    catchup=False,
    params={"day": day_param(), "source": source_param()},
    default_args=DEFAULTS,
    doc_md=__doc__,
    tags={"corehours"},
) as dag:
    check_each_source(priority=50)
