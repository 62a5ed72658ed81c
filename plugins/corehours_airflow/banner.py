"""The dashboard's banner. An exception here would blank the whole UI, so none gets out."""

import logging
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

from airflow import settings

from corehours_airflow import links

_LONGEST_LINE = 400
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
            logging.getLogger(__name__).exception("corehours could not make its banner")


def _banners() -> list[Any]:
    """One at most, with a line for each kind of trouble."""
    from airflow.api_fastapi.common.types import UIAlert

    from corehours.api import monitoring
    from corehours_airflow import runs

    overview = links.framed(links.page())
    try:
        settings = monitoring.load_settings()
        found = monitoring.alerts(settings)
        others = runs.unrecorded_trouble(settings, found)
    except Exception:
        found, others = [], ["the lake or the config cannot be read."]
    lines = []
    for alert, more in monitoring.worst_of_each_kind(found):
        link = links.framed(links.page(alert.source, alert.day)) if alert.day else overview
        lines.append(f"{_as_markdown(alert.text)} {_as_markdown(more)} [Details]({link})")
    lines += [f"{_as_markdown(text)} [Details]({overview})" for text in others]
    if not lines:
        return []
    text = lines[0] if len(lines) == 1 else "\n" + "".join(f"\n- {line}" for line in lines)
    is_red = bool(others) or found[0].kind in ("drift", "failing")
    return [UIAlert(text=f"**Core hours:** {text}", category="error" if is_red else "warning")]


def _as_markdown(text: str) -> str:
    line = textwrap.shorten(text, _LONGEST_LINE, placeholder="…")
    return re.sub(r"[\\`*_\[\]<>~|&]", r"\\\g<0>", line)


def install() -> None:
    """Adds the banner to Airflow's setting, and to the copy that its UI may have made already."""
    if not isinstance(settings.DASHBOARD_UIALERTS, _LiveAlerts):
        settings.DASHBOARD_UIALERTS = _LiveAlerts(settings.DASHBOARD_UIALERTS)
    if module := sys.modules.get(_UI_CONFIG):
        vars(module)["DASHBOARD_UIALERTS"] = settings.DASHBOARD_UIALERTS
