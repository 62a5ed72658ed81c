"""The addresses of the plugin's pages."""

from datetime import date
from urllib.parse import urlsplit

from airflow.configuration import conf

PREFIX = "/corehours"


def _base() -> str:
    return (conf.get("api", "base_url", fallback=None) or "").rstrip("/")


def calendar() -> str:
    return f"{urlsplit(_base()).path}{PREFIX}/"


def day(source: str, when: date) -> str:
    return f"{calendar()}{source}/{when}"


def from_outside(path: str) -> str | None:
    """The whole address, if Airflow knows its own."""
    return urlsplit(_base())._replace(path=path).geturl() if "://" in _base() else None
