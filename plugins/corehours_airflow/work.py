"""What each task does. It is imported only when one runs, since the library is slow to load."""

from collections.abc import Callable

from airflow.sdk.exceptions import AirflowSkipException

import corehours
from corehours.api import check_steps as steps
from corehours.api.check_steps import Check
from corehours.api.ingesting import Ingested
from corehours.api.monitoring import summary, told_in_full
from corehours.config import Settings
from corehours.core.errors import CorehoursError
from corehours.core.periods import Period
from corehours_airflow.asking import asked
from corehours_airflow.step import Step

_DAYS_TOLD = 7


def ingest(step: Step) -> int:
    """Lands a source's new history, and returns how many jobs were new."""
    with step.noting_failure("ingest", []):
        result = _land(step, step.source, None)
        if result.errors:
            raise result.errors[0]
    step.tell(new_jobs=result.new_jobs)
    return result.new_jobs


def _land(step: Step, source: str, period: Period | None) -> Ingested:
    first, last = (period.first, period.last) if period else (None, None)
    result = corehours.ingest(source=source, first=first, last=last, raise_errors=False)
    for warning in result.with_rejects_as_warnings().warnings:
        step.log.warning("%s", warning)
    step.log.info(f"{source}: {result.new_jobs:,} new jobs, {result.rejects:,} rejects.")
    return result


def extract(step: Step) -> Check:
    """Begins a source's check: reads its new history, and settles which days to check."""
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
    step.day = steps.asked_period(step.given).last
    with step.noting_failure("check", steps.days_of(step.given)):
        return next_step(step.settings, step.given)


def pull_gracc(step: Step) -> Check:
    """Fetches GRACC's documents for those days."""
    return _carry_on(step, steps.pull)


def match(step: Step) -> Check:
    """Pairs the local jobs with GRACC's documents."""
    return _carry_on(step, steps.match)


def validate(step: Step) -> Check:
    """Runs the suites that decide each day's verdict."""
    return _carry_on(step, steps.validate)


def publish(step: Step) -> str:
    """Stores the verdicts, then fails if the run's own day is open, or another day newly is."""
    period = steps.asked_period(step.given)
    step.day = period.last
    with step.noting_failure("check", steps.days_of(step.given)):
        outcome = steps.publish(step.settings, step.given)
    step.tell(days={str(verdict.day): verdict.status for verdict in outcome.verdicts})
    for verdict in outcome.verdicts:
        step.log.info("%s", summary(verdict))
    if outcome.failing:
        step.day = outcome.failing[0].day
        # The worst comes last, where the log opens.
        told = [told_in_full(v) for v in reversed(outcome.failing[:_DAYS_TOLD])]
        raise CorehoursError("\n".join(told))
    if not outcome.is_covered:
        reason = f"The history of {step.source} does not cover {period}, so that is not checked."
        step.log.warning("%s", reason)
        raise AirflowSkipException(reason)
    return f"{step.source}, {period}: nothing open"
