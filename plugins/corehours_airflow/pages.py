"""The "Core hours" pages. Airflow leaves a plugin's routes open, so all of these are guarded."""

import logging
from collections.abc import Callable
from datetime import date

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.resource_details import DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep
from fastapi import Depends, FastAPI, HTTPException
from fastapi.responses import HTMLResponse

from corehours import config, periods
from corehours.errors import CorehoursError
from corehours.lake import site, verdict_store
from corehours.lake.layout import Lake
from corehours.operations.alerts import alerts, known_sources
from corehours.periods import DAY, Period
from corehours.render import html
from corehours_airflow import links

_WEEKS = 8


def _may_read_the_daily_dag(user: GetUserDep) -> None:
    daily = DagDetails(id="corehours_daily")
    if not get_auth_manager().is_authorized_dag(method="GET", details=daily, user=user):
        raise HTTPException(403, "This page needs the right to read corehours_daily.")


app = FastAPI(openapi_url=None, dependencies=[Depends(_may_read_the_daily_dag)])


def _respond(render: Callable[[], str]) -> HTMLResponse:
    try:
        text = render()
    except CorehoursError as error:
        text = html.page("message", title="Core hours", message=str(error), back=links.calendar())
    except Exception:
        logging.getLogger(__name__).exception("corehours could not make a page")
        message = "The lake cannot be read. The API server's log has the cause."
        text = html.page("message", title="Core hours", message=message)
    return HTMLResponse(text, headers={"Cache-Control": "no-store"})


@app.get("/")
def calendar(until: date | None = None) -> HTMLResponse:
    def render() -> str:
        settings = site.load()
        lake = Lake(settings.lake)
        names = known_sources(settings, lake)
        verdicts = {name: verdict_store.read_verdicts(lake, name) for name in names}
        latest = max(
            (days[-1].day for days in verdicts.values() if days), default=periods.yesterday()
        )
        sunday = Period.week(periods.week_name(until or latest)).last
        shown = Period(sunday - (7 * _WEEKS - 1) * DAY, sunday)
        return html.calendar(verdicts, alerts(settings), shown, links.day)

    return _respond(render)


@app.get("/{source}/{day}")
def one_day(source: str, day: date) -> HTMLResponse:
    def render() -> str:
        lake = Lake(site.load().lake)
        if not (verdict := verdict_store.read_verdict(lake, config.check_source_name(source), day)):
            raise CorehoursError(
                f"{source} has not been checked for {day}. Trigger corehours_daily with that day."
            )
        findings = verdict_store.read_findings(lake, source, day)
        return html.reconciliation([verdict], findings, back=links.calendar())

    return _respond(render)
