"""What a channel has yet to hear of: one message for each change, not for each recheck."""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from corehours.config import Settings
from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.core.verdicts import CAUSES, Verdict
from corehours.lake.layout import Lake
from corehours.operations import health
from corehours.operations.alerts import Alert, alerts, by_size
from corehours.operations.health import Health

_RETRIES_LAST = timedelta(hours=1)
"""A failure that a retry may yet mend is no news until its run gives up, or for this long."""
_TROUBLES = "troubles"
_OVER = {"unchecked": "no day is overdue any more", "lake": "the lake is whole again"}


@dataclass
class News:
    """What has changed since a channel was last told: the content of one message."""

    verdicts: list[Verdict] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    """Steps that have begun to fail, and days that have been left unchecked."""
    cleared: list[tuple[str, str]] = field(default_factory=list)
    """The alerts that have ended: the source, and what to say of it."""

    @property
    def sentences(self) -> list[str]:
        """A sentence for each new alert, and for each that has cleared."""
        cleared = (f"{source}: {text}." for source, text in self.cleared)
        return [*(alert.text for alert in self.alerts), *cleared]


def why_open(verdict: Verdict | None) -> str:
    """A day's status and the causes behind it, or "" if it is not open. A change in this is news."""
    if not verdict or not verdict.is_open:
        return ""
    causes = [name for name in verdict.causes if CAUSES[name].counts_as == verdict.status]
    return " ".join([verdict.status, *causes])


def announce(
    settings: Settings,
    channel: str,
    send: Callable[[News], object],
    given_up: Collection[str],
    only: str | None = None,
) -> None:
    """Calls `send` with what the channel has not been told yet, and records that it now has.

    One call is for failing steps and unchecked days, and one more for each source's verdicts.
    `given_up` are the sources that will not be retried. If `send` fails, the rest is sent next time.
    """
    lake = Lake(settings.lake)
    with lake.lock(f"announce-{channel}"):
        sources = health.of_site(settings, only)
        current, news = alerts(settings, sources), News()
        troubles: dict[str, dict[str, str]] = {}
        files = {s.source: lake.state_file(f"announced-{channel}", s.source) for s in sources}
        heard = {source: lake.read_json(file) for source, file in files.items()}

        def remember(source: str, told: Mapping[str, object]) -> None:
            with lake.editing(files[source]) as stored:
                stored.update(told)

        for each in sources:
            own = [alert for alert in current if alert.source == each.source]
            known, has_given_up = heard[each.source].get(_TROUBLES, {}), each.source in given_up
            now = _troubles(news, channel, each, own, known, has_given_up=has_given_up)
            if now != known:
                troubles[each.source] = now
        if news.sentences:
            news.alerts.sort(key=current.index)
            send(news)
        for source, now in troubles.items():
            remember(source, {_TROUBLES: now})
        for each in sources:
            before = heard[each.source]
            if changed := [v for v in each.alerting if why_open(v) != before.get(str(v.day), "")]:
                send(News(by_size(changed)))
                remember(each.source, {str(verdict.day): why_open(verdict) for verdict in changed})


def _troubles(
    news: News,
    channel: str,
    source: Health,
    current: Sequence[Alert],
    heard: dict[str, str],
    *,
    has_given_up: bool,
) -> dict[str, str]:
    """Adds a source's failing steps and unchecked days to the news.

    Returns what the channel knows of them once the news is sent, to compare with next time.
    """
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
    if source.is_damaged:  # The rest may be unknown, so nothing is over.
        return heard | troubles
    for step in heard.keys() - troubles.keys():
        if step in failing:
            troubles[step] = heard[step]
        elif not source.state.is_retired:
            news.cleared.append((source.source, _OVER.get(step, f"{step} works again")))
    return troubles


def unsaid(settings: Settings, occasion: str, messages: Sequence[str]) -> list[str]:
    """The messages that the last call for this `occasion` did not have; all, if the lake cannot tell.

    `occasion` names a command and its arguments. Only the messages' digests are stored.
    """
    digests = {
        hashlib.sha256(each.encode(errors="replace")).hexdigest()[:16]: each for each in messages
    }
    try:
        lake = Lake(settings.lake)
        with lake.editing(lake.root / "state" / "said.json") as stored:
            said = stored.pop(occasion, [])
            if digests:
                stored[occasion] = sorted(digests)
    except CorehoursError, OSError:
        return list(messages)
    return [message for digest, message in digests.items() if digest not in said]
