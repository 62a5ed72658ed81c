"""Who may see the pages, and who may act from them. Airflow leaves a plugin's routes open."""

import hmac

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep
from airflow.configuration import conf
from fastapi import HTTPException

from corehours_airflow.runs import DAILY


def require_reader(user: GetUserDep) -> None:
    """Refuses a user who may not read the daily DAG."""
    if not get_auth_manager().is_authorized_dag(method="GET", details=DagDetails(DAILY), user=user):
        raise HTTPException(403, f"This page needs the right to read {DAILY}.")


def may_act(user: BaseUser) -> bool:
    """Whether a user may edit the daily DAG and start its runs."""
    is_authorized, daily = get_auth_manager().is_authorized_dag, DagDetails(DAILY)
    return is_authorized(method="PUT", details=daily, user=user) and is_authorized(
        method="POST", access_entity=DagAccessEntity.RUN, details=daily, user=user
    )


def require_editor(user: GetUserDep) -> None:
    """Refuses a user who may not recheck or accept a day."""
    if not may_act(user):
        raise HTTPException(403, f"This needs the right to edit {DAILY} and to start its runs.")


def form_token(user: BaseUser) -> str:
    """A user's token for forms. Another site can make their browser post, but cannot read this."""
    key = conf.get_mandatory_value("api", "secret_key")
    return hmac.new(key.encode(), f"corehours form {user.get_id()}".encode(), "sha256").hexdigest()


def require_own_form(user: BaseUser, token: str) -> None:
    """Refuses a form that lacks this user's token."""
    if not hmac.compare_digest(token.encode(), form_token(user).encode()):
        raise HTTPException(403, "That form is not from this page. Open the day again, and retry.")
