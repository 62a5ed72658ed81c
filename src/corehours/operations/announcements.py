"""What a channel has yet to hear of: one message for each change, not for each recheck."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

from corehours import periods
from corehours.config import Settings
from corehours.lake.layout import Lake
from corehours.operations import health
from corehours.operations.alerts import Alert, alerts, by_size
from corehours.operations.health import Health
from corehours.verdicts import CAUSES, Verdict

_RETRIES_LAST = timedelta(hours=1)
"""A failure that a retry may yet mend is no news until its run gives up, or for this long."""
_TROUBLES = "troubles"


@dataclass
class News:
    verdicts: list[Verdict] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    """Steps that have begun to fail, and days that have been left unchecked."""
    cleared: list[tuple[str, str]] = field(default_factory=list)
    """Those that are over: the source, and what to say of it."""

    @property
    def sentences(self) -> list[str]:
        """Of all but the verdicts."""
        cleared = (f"{source}: {text}." for source, text in self.cleared)
        return [*(alert.text for alert in self.alerts), *cleared]


def standing(verdict: Verdict | None) -> str:
    """What has to change to be news. A day that is fine, or accepted, is like one never checked."""
    if not verdict or not verdict.is_open:
        return ""
    causes = [name for name in verdict.causes if CAUSES[name].counts_as == verdict.status]
    return " ".join([verdict.status, *causes])


@contextmanager
def news_for(
    settings: Settings, channel: str, given_up: Collection[str], only: str | None = None
) -> Iterator[News]:
    """`given_up` are the sources that will not be retried. If the block fails, the news keeps."""
    lake, news = Lake(settings.lake), News()
    with lake.lock(f"announce-{channel}"):
        sources = health.of_site(settings, only)
        current = alerts(settings, sources)
        heard = {
            each.source: lake.state_file(f"announced-{channel}", each.source) for each in sources
        }
        told = {}
        for each in sources:
            own = [alert for alert in current if alert.source == each.source]
            before = lake.read_json(heard[each.source])
            known = before.get(_TROUBLES, {})
            changed = [v for v in each.alerting if standing(v) != before.get(str(v.day), "")]
            news.verdicts += changed
            troubles = _troubles(
                news, channel, each, own, known, has_given_up=each.source in given_up
            )
            if changed or troubles != known:
                told[each.source] = {str(v.day): standing(v) for v in changed} | {
                    _TROUBLES: troubles
                }
        news.verdicts = by_size(news.verdicts)
        news.alerts.sort(key=current.index)
        yield news
        for source, changes in told.items():
            with lake.editing(heard[source]) as stored:
                stored.update(changes)


def _troubles(
    news: News,
    channel: str,
    source: Health,
    current: Sequence[Alert],
    heard: dict[str, str],
    *,
    has_given_up: bool,
) -> dict[str, str]:
    """Adds a source's failing steps and unchecked days to the news. Returns what will have been heard."""
    troubles = {}
    for alert in current:
        if alert.kind == "unchecked":
            # Each further day is news, and a backlog that shrinks is not.
            troubles["unchecked"] = max(str(alert.day), heard.get("unchecked", ""))
            if troubles["unchecked"] != heard.get("unchecked"):
                news.alerts.append(alert)
        elif (failure := alert.failure) and failure.step != channel:
            is_lasting = failure.step not in ("ingest", "check") or has_given_up
            if failure.step in heard:
                troubles[failure.step] = heard[failure.step]
            elif is_lasting or periods.now() - failure.since > _RETRIES_LAST:
                troubles[failure.step] = failure.since.isoformat()
                news.alerts.append(alert)
    failing = {failure.step for failure in source.failures}
    if "lake" in failing:  # Nothing is known of the rest, so nothing is over.
        return heard | troubles
    for step in heard.keys() - troubles.keys():
        if step in failing:
            troubles[step] = heard[step]
        elif not source.state.is_retired:
            over = "no day is overdue any more" if step == "unchecked" else f"{step} works again"
            news.cleared.append((source.source, over))
    return troubles


def unsaid(lake: Lake, occasion: str, messages: Sequence[str]) -> list[str]:
    """The messages that the last such occasion did not have. Only their digests are stored."""
    digests = {
        hashlib.sha256(each.encode(errors="replace")).hexdigest()[:16]: each for each in messages
    }
    with lake.editing(lake.root / "state" / "said.json") as stored:
        said = stored.pop(occasion, [])
        if digests:
            stored[occasion] = sorted(digests)
    return [message for digest, message in digests.items() if digest not in said]
