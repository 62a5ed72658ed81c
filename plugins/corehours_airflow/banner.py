"""The dashboard's banners. An exception here would blank the whole UI, so none gets out."""

import logging
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from airflow import settings

from corehours_airflow import links

_UI_CONFIG = "airflow.api_fastapi.core_api.routes.ui.config"


class _LiveAlerts(list[Any]):
    """Airflow goes through this list anew on each request."""

    def __init__(self, others: Iterable[Any]) -> None:
        self._others = others

    def __iter__(self) -> Iterator[Any]:
        yield from self._others
        try:
            yield from _banners()
        except Exception:
            logging.getLogger(__name__).exception("corehours could not make its banners")


def _banners() -> list[Any]:
    from airflow.api_fastapi.common.types import UIAlert

    from corehours.lake import site
    from corehours.lake.layout import NoLakeError
    from corehours.operations.alerts import alerts

    try:
        found = alerts(site.load())
    except NoLakeError:
        return []
    except Exception:
        text = (
            f"**Core hours:** the lake or the config cannot be read. [Details]({links.calendar()})"
        )
        return [UIAlert(text=text, category="warning")]
    return [
        UIAlert(
            text=f"**Core hours:** {_as_markdown(alert.text)} "
            f"[Details]({links.day(alert.source, alert.day) if alert.day else links.calendar()})",
            category="error" if alert.kind == "drift" else "warning",
        )
        for alert in found
    ]


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>]", r"\\\g<0>", text)


def install() -> None:
    """The UI's module copies the setting when it is imported, before or after the plugin."""
    if not isinstance(settings.DASHBOARD_UIALERTS, _LiveAlerts):
        settings.DASHBOARD_UIALERTS = _LiveAlerts(settings.DASHBOARD_UIALERTS)
    if module := sys.modules.get(_UI_CONFIG):
        vars(module)["DASHBOARD_UIALERTS"] = settings.DASHBOARD_UIALERTS
