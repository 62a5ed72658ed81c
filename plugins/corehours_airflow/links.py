"""The addresses of the plugin's pages."""

from datetime import date
from urllib.parse import urlencode, urlsplit

from airflow.configuration import conf

PREFIX = "/corehours"
VIEW = "corehours"


def _base() -> str:
    return (conf.get("api", "base_url", fallback=None) or "").rstrip("/")


def in_airflow(path: str) -> str:
    """A path with the prefix under which Airflow is served."""
    return urlsplit(_base()).path + path


def page(source: str | None = None, when: date | str | None = None) -> str:
    """The path of the page of all sources; or of one source's month, like 2026-03, or its day."""
    return in_airflow(f"{PREFIX}/{source}/{when}" if source else f"{PREFIX}/")


def framed(path: str) -> str:
    """That page inside Airflow's own, which asks for a login first."""
    return in_airflow(f"/plugin/{VIEW}{path}")


def login(then: str) -> str:
    """The path of Airflow's login, which goes on to `then`."""
    return in_airflow(f"/api/v2/auth/login?{urlencode({'next': then})}")


def from_outside(source: str | None = None, day: date | None = None) -> str | None:
    """The whole address of a page, if Airflow knows its own."""
    path = framed(page(source, day))
    return urlsplit(_base())._replace(path=path).geturl() if "://" in _base() else None
