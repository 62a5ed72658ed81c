"""Sends changed verdicts through Airflow's own e-mail and HTTP connections."""

import json
from collections.abc import Sequence
from functools import partial
from html import escape
from typing import TYPE_CHECKING

from airflow.sdk import BaseNotifier, Context

from corehours_airflow import links

if TYPE_CHECKING:
    from corehours.config import Alerts
    from corehours.verdicts import Verdict


class VerdictNotifier(BaseNotifier):
    """It has no templated field, so no job's text is ever rendered as a template."""

    def notify(self, context: Context) -> None:
        from corehours.lake import site
        from corehours.lake.layout import Lake
        from corehours.operations.announcements import announce

        settings = site.load()
        lake, wanted = Lake(settings.lake), settings.alerts
        for channel, is_on, send in (
            ("email", wanted.email, _email),
            ("webhook", wanted.webhook_connection, _webhook),
        ):
            if not is_on:
                continue
            for source in settings.sources:
                try:
                    announce(lake, source, channel, partial(send, wanted))
                except Exception:
                    self.log.exception("Could not send by %s; the next run tries again", channel)


def _lines(news: Sequence[Verdict]) -> list[tuple[str, str | None]]:
    """Each day's sentences, and its page."""
    from corehours.operations.alerts import summary

    return [
        (" ".join([summary(v), *v.notes]), links.from_outside(links.day(v.source, v.day)))
        for v in news
    ]


def _email(settings: Alerts, news: Sequence[Verdict]) -> None:
    from airflow.providers.smtp.hooks.smtp import SmtpHook

    from corehours.verdicts import worst

    status = worst(verdict.status for verdict in news if verdict.is_open)
    days = news[0].day if len(news) == 1 else f"{len(news)} days"
    body = "".join(
        f"<p>{escape(text)}" + (f' <a href="{escape(url)}">Details</a>' if url else "") + "</p>"
        for text, url in _lines(news)
    )
    with SmtpHook(settings.email_connection) as hook:
        subject = f"[corehours] {news[0].source}, {days}: {'cleared' if status == 'ok' else status}"
        hook.send_email_smtp(to=list(settings.email), subject=subject, html_content=body)


def _webhook(settings: Alerts, news: Sequence[Verdict]) -> None:
    from airflow.providers.http.hooks.http import HttpHook

    from corehours.render.formats import to_json

    # Slack and Mattermost show `text`, and take <...> in it for a link or a mention.
    text = "\n".join(
        f"{escape(line, quote=False)} {url or ''}".strip() for line, url in _lines(news)
    )
    HttpHook("POST", settings.webhook_connection).run(
        json=json.loads(to_json({"text": text, "verdicts": news})),
        extra_options={"timeout": 30},
    )
