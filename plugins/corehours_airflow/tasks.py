"""The tasks that the DAGs share. Each imports the library only when it runs."""

import os
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from airflow.sdk import Asset, get_current_context, task, task_group

from corehours_airflow.asking import asked
from corehours_airflow.step import RetryWhatMayPass, Step, without_traceback

VERDICTS = Asset("corehours_verdicts")
AT_ONCE = 2
"""How many of a DAG's tasks read history at one time, and how many pull from GRACC."""

FIRST = 100
"""The priority of ingests, since history rotates away, and of tasks that only tell what is known."""
DEFAULTS = {
    "owner": "corehours",
    "retries": int(os.getenv("COREHOURS_RETRIES", "6")),
    "retry_delay": timedelta(seconds=float(os.getenv("COREHOURS_RETRY_SECONDS", "60"))),
    "retry_exponential_backoff": 2,
    "retry_policy": RetryWhatMayPass(),
    "execution_timeout": timedelta(minutes=float(os.getenv("COREHOURS_TIMEOUT_MINUTES", "60"))),
    # By default a task's weight grows with all that waits for it, which puts publishing last.
    "weight_rule": "absolute",
    "priority_weight": FIRST,
}
BY_SOURCE = "{{ source_name | default('') }}"

_STEPS = ("extract", "pull_gracc", "match", "validate", "publish")


def check_each_source(*, priority: int) -> None:
    """Adds the whole check to a DAG. A check that is further along goes before one that is not."""

    @task.sensor(mode="reschedule", poke_interval=300, timeout=9 * 86400)
    def wait_for_gracc() -> bool:
        from corehours.api import monitoring

        with without_traceback():
            wanted = asked(get_current_context()["dag_run"])
            if wanted.is_named:
                return True
            return wanted.period.last <= monitoring.last_settled_day(monitoring.load_settings())

    @task
    def list_sources() -> list[str]:
        from corehours.api import monitoring

        with without_traceback():
            only = asked(get_current_context()["dag_run"]).source
            return monitoring.sources_to_check(monitoring.load_settings(), only)

    @task_group
    def check(given: Any) -> None:
        for position, name in enumerate(_STEPS):
            given = Step(
                task_id=name,
                given=given,
                map_index_template=BY_SOURCE,
                priority_weight=FIRST - 1 if name == "publish" else priority + position,
                max_active_tis_per_dag=AT_ONCE if name in ("extract", "pull_gracc") else None,
            ).output

    sources = list_sources()
    wait_for_gracc() >> sources
    check.expand(given=sources) >> announcing("check", [f"check.{name}" for name in _STEPS])


def announcing(step: str, tasks: Sequence[str]) -> Any:
    """A run's last task, which sends the news. As a teardown it always runs, and a red run stays red."""

    @task(outlets=[VERDICTS] if step == "check" else [], retries=0)
    def announce() -> None:
        from corehours_airflow.announcing import finish

        with without_traceback():
            finish(get_current_context(), step, tasks)

    return announce().as_teardown()
