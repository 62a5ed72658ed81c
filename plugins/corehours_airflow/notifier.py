"""Sends the news through Airflow's own e-mail and HTTP connections. No text is taken for a template."""

import json
import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from html import escape

from corehours.api import monitoring
from corehours.api.monitoring import Alert, News, announce, told_in_full
from corehours.config import Alerts, Settings
from corehours.core.verdicts import Verdict, worst
from corehours.render.formats import to_json
from corehours_airflow import links

_MOST_LINES = 30
_log = logging.getLogger("airflow.task")


@dataclass
class _Message:
    subject: str
    lines: Sequence[tuple[str, str | None]]
    """Sentences, each with its page."""
    verdicts: Sequence[Verdict] = ()
    alerts: Sequence[Alert] = ()

    @property
    def shortened(self) -> list[tuple[str, str | None]]:
        more = len(self.lines) - _MOST_LINES
        if more <= 0:
            return list(self.lines)
        return [*self.lines[:_MOST_LINES], (f"And {more} more.", links.from_outside())]


def send_news(settings: Settings, given_up: Collection[str]) -> None:
    """Sends what has changed by each channel. One that fails raises an alert, and is tried next run."""
    if not monitoring.has_lake(settings):
        return
    wanted = _channels(settings.alerts)
    for channel in ("email", "webhook"):
        try:
            if channel in wanted:
                _announce(settings, channel, given_up)
        except Exception as error:
            _log.exception("Could not send by %s", channel)
            # The error's own text could hold a webhook's secret address.
            reason = f"Nothing could be sent ({type(error).__name__}). See the log of `announce`."
            monitoring.note_channel_failure(settings, channel, reason)
        else:
            monitoring.clear_channel_failure(settings, channel)


def _announce(settings: Settings, channel: str, given_up: Collection[str]) -> None:
    send = _channels(settings.alerts)[channel]
    announce(settings, channel, lambda news: send(settings.alerts, _message(news)), given_up)


def send_trouble(settings: Settings, text: str) -> None:
    """Sends a text by each channel, without the lake, which may be what is failing."""
    for send in _channels(settings.alerts).values():
        send(settings.alerts, _Message("failing", [(text, links.from_outside())]))


def _channels(wanted: Alerts) -> dict[str, Callable[[Alerts, _Message], None]]:
    channels = {"email": _email} if wanted.email else {}
    return channels | ({"webhook": _webhook} if wanted.webhook_connection else {})


def _message(news: News) -> _Message:
    if verdicts := news.verdicts:
        status = worst(verdict.status for verdict in verdicts if verdict.is_open)
        days = verdicts[0].day if len(verdicts) == 1 else f"{len(verdicts)} days"
        subject = f"{verdicts[0].source}, {days}: {'cleared' if status == 'ok' else status}"
        lines = [(told_in_full(v), links.from_outside(v.source, v.day)) for v in verdicts]
        return _Message(subject, lines, verdicts)
    names = sorted({*(alert.source for alert in news.alerts), *(name for name, _ in news.cleared)})
    about = ", ".join(names) if len(names) <= 3 else f"{len(names)} sources"
    kinds = " and ".join(dict.fromkeys(alert.kind for alert in news.alerts)) or "working again"
    lines = [(sentence, links.from_outside()) for sentence in news.sentences]
    return _Message(f"{about}: {kinds}", lines, alerts=news.alerts)


def _email(settings: Alerts, message: _Message) -> None:
    from airflow.providers.smtp.hooks.smtp import SmtpHook

    body = "".join(
        f"<p>{escape(text)}" + (f' <a href="{escape(url)}">Details</a>' if url else "") + "</p>"
        for text, url in message.shortened
    )
    with SmtpHook(settings.email_connection) as hook:
        subject = f"[corehours] {message.subject}"
        hook.send_email_smtp(to=list(settings.email), subject=subject, html_content=body)


def _webhook(settings: Alerts, message: _Message) -> None:
    from airflow.providers.http.hooks.http import HttpHook

    # Slack and Mattermost show `text`, and take <...> in it for a link or a mention.
    text = "\n".join(
        f"{escape(line, quote=False)} {url or ''}".strip() for line, url in message.shortened
    )
    alerts = [
        {"source": each.source, "kind": each.kind, "text": each.text, "since": each.since}
        for each in message.alerts
    ]
    HttpHook("POST", settings.webhook_connection).run(
        json=json.loads(to_json({"text": text, "verdicts": message.verdicts, "alerts": alerts})),
        extra_options={"timeout": 30},
    )
