"""What the API server knows of the DAGs' runs, and how it starts one."""

import secrets
from collections.abc import Mapping, Sequence

from airflow.api.common.trigger_dag import trigger_dag
from airflow.models import DagModel, DagRun
from airflow.utils.session import create_session
from airflow.utils.types import DagRunTriggeredByType
from sqlalchemy import select

from corehours.api.monitoring import Alert, sources_to_read
from corehours.config import Settings
from corehours.core import periods
from corehours.core.errors import CorehoursError

INGEST, DAILY, ACCEPT = "corehours_ingest", "corehours_daily", "corehours_accept"


def paused() -> list[str]:
    """The scheduled DAGs that are paused or not loaded."""
    found = {name: DagModel.get_dagmodel(name) for name in (INGEST, DAILY)}
    return [name for name, dag in found.items() if not dag or dag.is_paused]


def unrecorded_trouble(settings: Settings, alerts: Sequence[Alert]) -> list[str]:
    """Failures that can have left no trace in the lake."""
    try:
        sources_to_read(settings)
    except CorehoursError as error:
        return [str(error)]
    if any(alert.kind == "failing" for alert in alerts):
        return []
    ended = select(DagRun.state, DagRun.end_date).where(
        DagRun.dag_id == INGEST, DagRun.state.in_(["success", "failed"])
    )
    with create_session() as session:
        last = session.execute(ended.order_by(DagRun.run_after.desc()).limit(1)).first()
    if last and last.state == "failed":
        return [f"{INGEST} failed at {last.end_date:%Y-%m-%d %H:%M} UTC. Its log has the cause."]
    return []


def start(dag_id: str, user: str, conf: Mapping[str, str]) -> str:
    """Triggers a DAG in a user's name, and returns the new run's id."""
    dag = DagModel.get_dagmodel(dag_id)
    if not dag or dag.is_paused:
        raise CorehoursError(
            f"{dag_id} is {'paused' if dag else 'not loaded'}. Switch it on, under Dags."
        )
    run_id = f"page__{periods.now():%Y-%m-%dT%H:%M:%S}_{secrets.token_hex(3)}"
    trigger_dag(
        dag_id,
        triggered_by=DagRunTriggeredByType.UI,
        triggering_user_name=user,
        run_id=run_id,
        conf=dict(conf),
    )
    return run_id


def state_of(dag_id: str, run_id: str) -> str | None:
    """A run's state, such as "running". None if there is no such run."""
    query = select(DagRun.state).where(DagRun.dag_id == dag_id, DagRun.run_id == run_id)
    with create_session() as session:
        state: str | None = session.scalar(query)
    return state
