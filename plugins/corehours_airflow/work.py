"""What each task does. It is imported only when one runs, since the library is slow to load."""

from collections.abc import Callable
from datetime import date

from airflow.sdk.exceptions import AirflowSkipException

from corehours.config import Settings
from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.core.periods import Period
from corehours.ingestion import run as ingestion
from corehours.ingestion.report import IngestResult
from corehours.lake.layout import Lake
from corehours.operations import health, steps
from corehours.operations.alerts import by_size, summary, told_in_full
from corehours.operations.steps import Check
from corehours_airflow.asking import asked
from corehours_airflow.step import Step

_DAYS_TOLD = 7


def ingest(step: Step) -> int:
    """Returns how many jobs were new."""
    with step.noting_failure("ingest", []):
        result = _land(step, step.source, None)
        if result.errors:
            raise result.errors[0]
    step.tell(new_jobs=result.new_jobs)
    return result.new_jobs


def _land(step: Step, source: str, period: Period | None) -> IngestResult:
    result = ingestion.ingest(step.settings, (), source, period)
    for warning in result.with_rejects_as_warnings().warnings:
        step.log.warning("%s", warning)
    step.log.info(f"{source}: {result.new_jobs:,} new jobs, {result.rejects:,} rejects.")
    return result


def extract(step: Step) -> Check:
    run = step.context["dag_run"]
    wanted = asked(run)
    check = steps.begin(step.source, f"{run.dag_id} {run.run_id}", wanted.period)
    step.day = wanted.period.last
    with step.noting_failure("check", wanted.period.days):
        return steps.extract(
            step.settings,
            check,
            lambda source, period: _land(step, source, period),
            only_its_bytes=wanted.is_a_week,
            recheck=wanted.rechecks,
        )


def _carry_on(step: Step, next_step: Callable[[Settings, Check], Check]) -> Check:
    step.day = date.fromisoformat(step.given["asked"][-1])
    with step.noting_failure("check", steps.days_of(step.given)):
        return next_step(step.settings, step.given)


def pull_gracc(step: Step) -> Check:
    return _carry_on(step, steps.pull)


def match(step: Step) -> Check:
    return _carry_on(step, steps.match)


def validate(step: Step) -> Check:
    return _carry_on(step, steps.validate)


def publish(step: Step) -> str:
    """Publishes first and fails last: on the run's own open days, and on others that changed."""
    period = Period(*map(periods.parse_day, step.given["asked"]))
    step.day = period.last
    with step.noting_failure("check", steps.days_of(step.given)):
        published = steps.publish(step.settings, step.given)
        published.raise_if_short()
    step.tell(days={str(verdict.day): verdict.status for verdict in published.verdicts})
    known = health.of_source(step.settings, Lake(step.settings.lake), step.source)
    watched = [verdict for verdict in published.verdicts if verdict.day >= known.first_day]
    for verdict in published.verdicts:
        step.log.info("%s", summary(verdict))
    news = published.changed.union(period.days)
    if failing := by_size(each for each in watched if each.is_open and each.day in news):
        step.day = failing[0].day
        # The worst comes last, where the log opens.
        told = [told_in_full(v) for v in reversed(failing[:_DAYS_TOLD])]
        raise CorehoursError("\n".join(told))
    if not any(verdict.day in period.days for verdict in watched):
        reason = f"The history of {step.source} does not cover {period}, so that is not checked."
        step.log.warning("%s", reason)
        raise AirflowSkipException(reason)
    return f"{step.source}, {period}: nothing open"
