"""The tasks that the DAGs share. Each imports the library only when it runs."""

import os
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from airflow.sdk import (
    ExceptionRetryPolicy,
    RetryAction,
    RetryRule,
    get_current_context,
    task,
    task_group,
)

from corehours.errors import CorehoursError, RetryableError
from corehours.lake import site
from corehours.periods import Period
from corehours_airflow.notifier import VerdictNotifier

PULLS_AT_ONCE = 2

DEFAULTS = {
    "owner": "corehours",
    "retries": int(os.getenv("COREHOURS_RETRIES", "6")),
    "retry_delay": timedelta(seconds=float(os.getenv("COREHOURS_RETRY_SECONDS", "60"))),
    "retry_exponential_backoff": 2,
    "retry_policy": ExceptionRetryPolicy(
        rules=[
            RetryRule(exception=RetryableError, action=RetryAction.RETRY),
            RetryRule(exception=CorehoursError, action=RetryAction.FAIL),
        ]
    ),
}
BY_SOURCE = "{{ source_name | default('') }}"


def label(source: str) -> None:
    """Names this instance of a mapped task in the UI."""
    context: Any = get_current_context()
    context["source_name"] = source


@task
def list_sources() -> list[str]:
    from corehours.operations import schedule

    return schedule.source_names(site.load())


def check_each_source(
    parameter: str, period_of: Callable[[str | None, datetime], Period], *, is_backfill: bool
) -> None:
    """Adds the whole check to a DAG. `parameter` names the DAG's way to ask for one period."""

    def asked() -> tuple[str | None, Period]:
        run = get_current_context()["dag_run"]
        given = (run.conf or {}).get(parameter)
        # A run that was triggered with no date has no interval.
        latest_finished = run.run_after - timedelta(days=7 if is_backfill else 1)
        return given, period_of(given, run.data_interval_start or latest_finished)

    @task.sensor(mode="reschedule", poke_interval=300, timeout=9 * 86400)
    def wait_for_gracc() -> bool:
        from corehours.operations import schedule

        given, period = asked()
        return bool(given) or schedule.is_settled(site.load(), period)

    @task(map_index_template=BY_SOURCE)
    def extract(source: str) -> Any:
        from corehours.operations import steps

        label(source)
        (given, period), run = asked(), get_current_context()["dag_run"]
        recheck = not (given or is_backfill)
        name = f"{run.dag_id} {run.run_id}"
        return steps.extract(source, name, period, only_its_bytes=is_backfill, recheck=recheck)

    def step(name: str, function: str, **options: Any) -> Any:
        @task(task_id=name, map_index_template=BY_SOURCE, **options)
        def run(check: Any) -> Any:
            from corehours.operations import steps

            label(check["source"])
            return getattr(steps, function)(check)

        return run

    @task_group
    def check(source: str) -> None:
        notifier = VerdictNotifier()
        pull = step("pull_gracc", "pull", max_active_tis_per_dag=PULLS_AT_ONCE)
        match, validate = step("match", "match"), step("validate", "validate")
        publish = step(
            "publish", "publish", on_success_callback=notifier, on_failure_callback=notifier
        )
        publish(validate(match(pull(extract(source)))))

    sources = list_sources()
    wait_for_gracc() >> sources
    check.expand(source=sources)
