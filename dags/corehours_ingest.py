"""
Lands each source's new history in the lake, every 15 minutes: HTCondor's can rotate away in hours.

The sources come from the config that `COREHOURS_CONFIG` names.

**If a task fails,** its log names the file or server and the next step. The other sources are not
affected, and the next run carries on where this one stopped. A warning about a gap means that
history rotated away unread: raise HTCondor's `MAX_HISTORY_LOG`.
"""

from datetime import UTC, datetime

from airflow.sdk import DAG, task
from corehours_airflow.step import Step, without_traceback
from corehours_airflow.tasks import BY_SOURCE, DEFAULTS, announcing

with DAG(
    "corehours_ingest",
    schedule="*/15 * * * *",
    start_date=datetime(2010, 1, 4, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,
    default_args=DEFAULTS | {"retries": 1},
    doc_md=__doc__,
    tags={"corehours"},
) as dag:

    @task
    def list_sources() -> list[str]:
        from corehours.api import monitoring

        with without_traceback():
            return monitoring.sources_to_read(monitoring.load_settings())

    ingest = Step.partial(task_id="ingest", map_index_template=BY_SOURCE)
    ingest.expand(given=list_sources()) >> announcing("ingest", ["ingest"])
