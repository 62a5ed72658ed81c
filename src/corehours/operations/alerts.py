"""What needs an admin's attention. Reads only small JSON files, since a web page calls it."""

import math
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from corehours import periods
from corehours.config import Settings
from corehours.lake import verdict_store
from corehours.lake.coverage_store import read_coverage
from corehours.lake.layout import Lake
from corehours.lake.sources import read_state
from corehours.periods import DAY, DAY_MS
from corehours.verdicts import Verdict


@dataclass(frozen=True)
class Alert:
    source: str
    kind: Literal["drift", "incomplete", "stale"]
    text: str
    day: date | None = None


def known_sources(settings: Settings, lake: Lake) -> list[str]:
    """Those in the lake, and those that are configured but have landed nothing yet."""
    return sorted({*lake.source_names(), *settings.sources})


def first_whole_day(lake: Lake, source: str) -> date:
    """The first that can raise an alert. A retired source has none."""
    state = read_state(lake, source)
    if state.is_retired:
        return date.max
    # Working out an older lake's coverage would take too long for a page.
    start = read_coverage(lake, source).start if lake.is_current else min(state.times, default=None)
    return date.max if start is None else periods.EPOCH + math.ceil(start / DAY_MS) * DAY


def may_alert(verdict: Verdict, first_day: date) -> bool:
    """Whether its day was over, and not before the first that the history covers in full."""
    return first_day <= verdict.day < verdict.checked_at.date() and not verdict.is_trial


def alerting_verdicts(lake: Lake, source: str) -> list[Verdict]:
    began = first_whole_day(lake, source)
    verdicts = verdict_store.read_verdicts(lake, source, since=began)
    return [verdict for verdict in verdicts if may_alert(verdict, began)]


def summary(verdict: Verdict) -> str:
    where = f"{verdict.source}, {verdict.day}"
    if verdict.status == "ok":
        return f"{where}: agrees with GRACC."
    if verdict.status == "incomplete":
        reasons = [c.message for c in verdict.failed_checks if c.suite == "completeness"]
        return f"{where}: could not be checked in full. {reasons[0]}"
    cause = f", mostly {verdict.leading_cause}" if verdict.leading_cause else ""
    return (
        f"{where}: drift of {verdict.unexplained_core_hours:,.2f} core-hours "
        f"({verdict.unexplained_percent:.2f}%){cause}."
    )


def alerts(settings: Settings) -> list[Alert]:
    """At most one of each kind for a source; it names the latest day."""
    lake, found = Lake(settings.lake), []
    for source in known_sources(settings, lake):
        open_days = [verdict for verdict in alerting_verdicts(lake, source) if verdict.is_open]
        for kind in ("drift", "incomplete"):
            if days := [verdict for verdict in open_days if verdict.status == kind]:
                earlier = len(days) - 1
                more = f" So too on {earlier} earlier day{'s' * (earlier > 1)}." if earlier else ""
                found.append(Alert(source, kind, summary(days[-1]) + more, days[-1].day))
        if source in settings.sources and (stale := _staleness(settings, lake, source)):
            found.append(
                Alert(source, "stale", f"{source}: {stale} Check its ingest and its path.")
            )
    return found


def _staleness(settings: Settings, lake: Lake, source: str) -> str | None:
    state, limit = read_state(lake, source), settings.alerts.stale_after_hours
    if not limit or state.is_retired:
        return None
    if not state.times:
        return "no history has been read yet."
    newest = periods.from_ms(state.times[-1])
    is_stale = periods.now() - newest > timedelta(hours=limit)
    return f"no record since {newest:%Y-%m-%d %H:%M} UTC." if is_stale else None
