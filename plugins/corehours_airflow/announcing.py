"""The end of a run: note the failures that left no trace, send the news, and emit the Asset."""

from collections.abc import Sequence
from typing import Any

from airflow.sdk import Variable
from airflow.sdk.exceptions import AirflowSkipException

from corehours.api import monitoring
from corehours.config import Settings
from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours_airflow import notifier
from corehours_airflow.asking import asked
from corehours_airflow.step import OUTCOME
from corehours_airflow.tasks import VERDICTS

_LAST_TOLD = "corehours_told_of_unwritable_lake"


def finish(context: Any, step: str, tasks: Sequence[str]) -> None:
    """Ends a run. `step` is ingest, check or accept; `tasks` are those that report on each source."""
    settings, pull, run = monitoring.load_settings(), context["ti"].xcom_pull, context["dag_run"]
    sources = (pull("list_sources") or []) if tasks else []
    told = {
        outcome["source"]: outcome
        for task in (tasks if sources else ())
        for outcome in pull(task, key=OUTCOME, map_indexes=range(len(sources)))
        if outcome
    }
    killed = {"reason": f"A task of {run.dag_id} was killed. See its run {run.run_id}."}
    outcomes = [told.get(source, killed | {"source": source}) for source in sources]
    given_up = {each["source"]: each["reason"] for each in outcomes if "reason" in each}
    try:
        for source, reason in given_up.items():
            days = asked(run).period.days if step == "check" else []
            monitoring.note_unrecorded_failure(settings, source, step, reason, days)
    except CorehoursError as error:
        _tell_once_a_day(settings, str(error))
        raise
    notifier.send_news(settings, given_up)
    if step == "check":
        published = {each["source"]: each["days"] for each in outcomes if each.get("days")}
        if not published:
            raise AirflowSkipException("No verdict was published, so there is no Asset event.")
        context["outlet_events"][VERDICTS].extra = published


def _tell_once_a_day(settings: Settings, trouble: str) -> None:
    """The lake cannot remember what was sent."""
    today = str(periods.now().date())
    if Variable.get(_LAST_TOLD, None) != today:
        notifier.send_trouble(settings, trouble)
        Variable.set(_LAST_TOLD, today)
