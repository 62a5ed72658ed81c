"""Sends the news through Airflow's own e-mail and HTTP connections. No text is taken for a template."""

import json
import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from html import escape

from corehours.config import Alerts, Settings
from corehours.lake import failure_store
from corehours.lake.layout import Lake, NoLakeError
from corehours.operations import schedule
from corehours.operations.alerts import Alert, summary
from corehours.operations.announcements import News, news_for
from corehours.render.formats import to_json
from corehours.verdicts import Verdict, worst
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
        return [
            *self.lines[:_MOST_LINES],
            *[(f"And {more} more.", links.from_outside())] * (more > 0),
        ]


def send_news(settings: Settings, given_up: Collection[str]) -> None:
    """A channel that fails is an alert itself, and is offered the same news after the next run."""
    for channel, send in _channels(settings.alerts).items():
        try:
            with news_for(settings, channel, given_up) as news:
                for message in _messages(news):
                    send(settings.alerts, message)
        except NoLakeError:
            return
        except Exception as error:
            _log.exception("Could not send by %s", channel)
            # The error's own text could hold a webhook's secret address.
            reason = f"Nothing could be sent ({type(error).__name__}). See the log of `announce`."
            failure_store.note(
                Lake(settings.lake), schedule.sources_to_read(settings)[0], channel, reason
            )
        else:
            for source in settings.sources:
                failure_store.clear(Lake(settings.lake), source, channel)


def send_trouble(settings: Settings, text: str) -> None:
    for send in _channels(settings.alerts).values():
        send(settings.alerts, _Message("failing", [(text, links.from_outside())]))


def _channels(wanted: Alerts) -> dict[str, Callable[[Alerts, _Message], None]]:
    channels = {"email": _email} if wanted.email else {}
    return channels | ({"webhook": _webhook} if wanted.webhook_connection else {})


def _messages(news: News) -> Iterator[_Message]:
    """One for each source's verdicts, and one for all that keeps days from being checked."""
    for source in dict.fromkeys(verdict.source for verdict in news.verdicts):
        own = [verdict for verdict in news.verdicts if verdict.source == source]
        status = worst(verdict.status for verdict in own if verdict.is_open)
        days = own[0].day if len(own) == 1 else f"{len(own)} days"
        lines = [(" ".join([summary(v), *v.notes]), links.from_outside(source, v.day)) for v in own]
        yield _Message(f"{source}, {days}: {'cleared' if status == 'ok' else status}", lines, own)
    if sentences := news.sentences:
        names = sorted(
            {*(alert.source for alert in news.alerts), *(name for name, _ in news.cleared)}
        )
        about = ", ".join(names) if len(names) <= 3 else f"{len(names)} sources"
        kinds = " and ".join(dict.fromkeys(alert.kind for alert in news.alerts)) or "working again"
        lines = [(sentence, links.from_outside()) for sentence in sentences]
        yield _Message(f"{about}: {kinds}", lines, alerts=news.alerts)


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
