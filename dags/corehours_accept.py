"""
Signs off one source's day, in the name of whoever triggers it. The **Accept** button on a day's
page starts this, since Airflow's API server only reads the lake.

**If it is red,** nothing was accepted, and its log says why.
"""

from typing import Any

from airflow.sdk import DAG, Param, task
from corehours_airflow.step import without_traceback
from corehours_airflow.tasks import DEFAULTS, announcing

with DAG(
    "corehours_accept",
    is_paused_upon_creation=False,
    params={
        "source": Param(type="string"),
        "day": Param(type="string", format="date"),
        "reason": Param(type="string", minLength=1, description="Why, for whoever reads it later"),
        "seen": Param(None, type=["null", "string"], description="Filled in by the day's page"),
    },
    default_args=DEFAULTS | {"retries": 0},
    doc_md=__doc__,
    tags={"corehours"},
) as dag:

    @task
    def accept(dag_run: Any = None) -> None:
        from corehours.api.check_steps import accept_as_seen
        from corehours.api.monitoring import load_settings
        from corehours.core import periods

        with without_traceback():
            source, day, reason, seen = map(dag_run.conf.get, ("source", "day", "reason", "seen"))
            user = dag_run.triggering_user_name
            accept_as_seen(load_settings(), source, periods.parse_day(day), reason, user, seen)

    accept() >> announcing("accept", [])
