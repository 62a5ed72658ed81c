"""The "Core hours" pages: all sources, then a month, a day and a job. They only read the lake."""

import re
from datetime import date
from typing import Annotated
from urllib.parse import urlencode, urlsplit

from airflow.api_fastapi.core_api.security import GetUserDep
from fastapi import Depends, FastAPI, Form, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse, Response, StreamingResponse
from starlette.exceptions import HTTPException as AnyHttpError

from corehours.api import monitoring
from corehours.api.monitoring import Health, alerts
from corehours.config import Settings
from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.render import dashboard, html
from corehours.render.dashboard import Actions
from corehours_airflow import access, links, runs

_HEADERS = {"Cache-Control": "no-store", "Content-Security-Policy": "frame-ancestors 'self'"}
_NO_SUCH_PAGE = "There is no such page."
_LONGEST_REASON = 1000

Field = Annotated[str, Form()]
app = FastAPI(openapi_url=None, dependencies=[Depends(access.require_reader)])
_for_editors = [Depends(access.require_editor)]


@app.get("/")
def all_sources(request: Request, until: str = "", days: str = "") -> Response:
    """The first page, with the months up to `until`. `days=all` lists every open day."""
    if asked := _page_in_airflows_address(request):
        return RedirectResponse(asked)
    settings = monitoring.load_settings()
    sources = monitoring.health_of_sources(settings)
    found = alerts(settings, sources)
    notices = runs.unrecorded_trouble(settings, found)
    notices += [f"{name} is not running. Switch it on, under Dags." for name in runs.paused()]
    last_month = _month(until) if until else periods.now().date()
    pages = dashboard.Pages(settings, links.page)
    return _page(pages.overview(sources, found, notices, last_month, lists_all=days == "all"))


def _page_in_airflows_address(request: Request) -> str | None:
    """Before 3.4, Airflow opens a plugin's first page whatever its own address goes on to say."""
    path = urlsplit(request.headers.get("referer", "")).path
    asked = path.removeprefix(links.framed(links.page()))
    return (
        links.page() + asked if asked != path and re.fullmatch(r"[\w.-]+/[\d-]+", asked) else None
    )


@app.get("/{source}/{when}")
def month_or_day(
    source: str, when: str, user: GetUserDep, run: str = "", dag: str = ""
) -> Response:
    """A source's month or day. `dag` and `run` name a run that a button has just started."""
    settings = monitoring.load_settings()
    known, pages = _source(settings, source), dashboard.Pages(settings, links.page)
    if len(when) <= len("2026-03"):
        return _page(pages.month(known, alerts(settings, [known]), _month(when)))
    state = runs.state_of(dag, run) if dag in (runs.DAILY, runs.ACCEPT) else None
    actions = Actions(
        token=access.form_token(user) if access.may_act(user) else None,
        run_state=state,
        run_accepts=dag == runs.ACCEPT,
        run_link=links.in_airflow(f"/dags/{dag}/runs/{run}") if state else None,
    )
    return _page(pages.day(known, _day(when), actions))


@app.get("/{source}/{when}/job")
def one_job(source: str, when: str, id: str) -> Response:
    """A job's findings on a day."""
    settings = monitoring.load_settings()
    text = dashboard.Pages(settings, links.page).job(_source(settings, source), _day(when), id)
    if not text:
        raise HTTPException(404, f"{source} has no finding on such a job on {when}.")
    return _page(text)


@app.get("/{source}/{when}/jobs.csv", dependencies=_for_editors)
def jobs_as_csv(source: str, when: str) -> Response:
    """A day's findings, as a download."""
    settings, day = monitoring.load_settings(), _day(when)
    if day not in _source(settings, source).verdicts:
        raise HTTPException(404, f"{source} has not been checked for {day}.")
    pieces = monitoring.findings_as_csv(settings, source, day)
    download = {"Content-Disposition": f'attachment; filename="{source}-{day}.csv"'}
    return StreamingResponse(pieces, media_type="text/csv", headers=_HEADERS | download)


@app.post("/{source}/{when}/recheck", dependencies=_for_editors)
def recheck(source: str, when: str, user: GetUserDep, token: Field = "") -> Response:
    """Starts the daily DAG for one source and day."""
    access.require_own_form(user, token)
    return _start(runs.DAILY, user.get_name(), source, _day(when))


@app.post("/{source}/{when}/accept", dependencies=_for_editors)
def accept(
    source: str,
    when: str,
    user: GetUserDep,
    token: Field = "",
    reason: Field = "",
    seen: Field = "",
) -> Response:
    """Starts the DAG that signs off a day. `seen` is the fingerprint of the verdict on the page."""
    access.require_own_form(user, token)
    if not 0 < len(reason.strip()) <= _LONGEST_REASON:
        raise HTTPException(
            400, f"Say why, or name the ticket, in up to {_LONGEST_REASON:,} characters."
        )
    return _start(runs.ACCEPT, user.get_name(), source, _day(when), reason=reason, seen=seen)


def _start(dag: str, user: str, source: str, day: date, **more: str) -> Response:
    _source(monitoring.load_settings(), source)
    try:
        run = runs.start(dag, user, {"source": source, "day": str(day), **more})
    except CorehoursError as error:
        raise HTTPException(409, str(error)) from None
    return RedirectResponse(f"{links.page(source, day)}?{urlencode({'dag': dag, 'run': run})}", 303)


def _source(settings: Settings, name: str) -> Health:
    for found in monitoring.health_of_sources(settings, name):
        return found
    raise HTTPException(404, "There is no source of that name.")


def _day(text: str) -> date:
    try:
        day = periods.parse_day(text)
        return periods.Period(day, day).first
    except CorehoursError:
        raise HTTPException(
            404, f"{_NO_SUCH_PAGE} A day is like 2026-03-12, a month like 2026-03."
        ) from None


def _month(text: str) -> date:
    return _day(f"{text[: len('2026-03')]}-01")


def _page(text: str, status: int = 200) -> HTMLResponse:
    return HTMLResponse(text, status, _HEADERS)


def _message(text: str, status: int) -> HTMLResponse:
    trail = [("All sources", links.page())]
    return _page(
        html.page_in_airflow("message", title="Core hours", message=text, trail=trail), status
    )


@app.exception_handler(AnyHttpError)
def _refused(request: Request, error: AnyHttpError) -> Response:
    is_signed_out = error.status_code == 401 or error.detail == "Invalid JWT token"
    if (
        is_signed_out
        and request.method == "GET"
        and "text/html" in request.headers.get("accept", "")
    ):
        path = links.page() + request.url.path.partition(f"{links.PREFIX}/")[2]
        is_framed = request.headers.get("sec-fetch-dest") == "iframe"
        return RedirectResponse(links.login(path if is_framed else links.framed(path)))
    if is_signed_out:
        return _message("Sign in to Airflow first.", 401)
    is_bare = error.detail in ("Not Found", "Method Not Allowed")
    return _message(_NO_SUCH_PAGE if is_bare else error.detail, error.status_code)


@app.exception_handler(RequestValidationError)
def _malformed(*_: object) -> Response:
    return _message(_NO_SUCH_PAGE, 404)


@app.exception_handler(CorehoursError)
def _unreadable(_: Request, error: CorehoursError) -> Response:
    return _message(str(error), 500)


@app.exception_handler(Exception)
def _broken(*_: object) -> Response:
    """The server logs the exception after this."""
    return _message("The lake cannot be read. The API server's log has the cause.", 500)
