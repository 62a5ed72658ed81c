"""`check`."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

import click

from corehours.cli.ingesting import ingest_first, only_unsaid, report_problems
from corehours.cli.options import Shared, gracc_option, quiet_option, say, shared_options
from corehours.cli.reconcile import emit_verdicts
from corehours.config import Settings
from corehours.lake.writing import writing_to
from corehours.render.text import count, printable, wrapped

if TYPE_CHECKING:
    from corehours.operations.announcements import News
    from corehours.operations.check import Checked

_TOLD_IN_FULL = 10


@click.command()
@gracc_option
@quiet_option
@shared_options
def check(shared: Shared, gracc: str | None, quiet: bool) -> int:
    """Ingest, then check every day that needs it. For cron or a timer.

    Takes each finished day that is unchecked, open or recent, up to 120 days back. Exits with 0 if
    no day is open, 1 on drift, and 2 if a day could not be checked in full.
    """
    from corehours.core.verdicts import EXIT_STATUS
    from corehours.operations import check as checking

    settings = shared.settings
    result = checking.check(settings, shared.source, gracc, partial(ingest_first, tells=not quiet))
    warnings = [*result.warnings, *_unheard_channels(settings)]
    warnings += [
        f"The history of {name} covers no whole day yet, so nothing of it is checked."
        for name in result.without_a_whole_day
    ]
    errors = list({str(error): error for error in result.errors.values()}.values())
    if result.is_trial:  # It leaves nothing to tell a change by.
        _show_all(shared, result)
        report_problems(warnings, errors)
    else:
        _show(shared, result, warnings, errors, quiet=quiet)
    return EXIT_STATUS[result.status]


def _show(
    shared: Shared,
    result: Checked,
    warnings: list[str],
    errors: Sequence[Exception],
    *,
    quiet: bool,
) -> None:
    """Whatever it shows is no news to the next check."""
    from corehours.operations.announcements import announce

    news: list[News] = []
    stale = [alert.text for alert in result.alerts if alert.kind == "stale"]
    unsaid = only_unsaid(shared.settings, f"check {shared.source}", [*warnings, *stale])
    try:
        with writing_to(shared.settings.lake):
            announce(shared.settings, "terminal", news.append, result.errors, shared.source)
    finally:
        _show_news(shared, news) if quiet else _show_all(shared, result)
    if quiet:
        # An error that is in the lake has been told as an alert.
        noted = {alert.failure.reason for alert in result.alerts if alert.failure}
        warnings, errors = unsaid, [error for error in errors if str(error) not in noted]
    report_problems(warnings, errors)


def _unheard_channels(settings: Settings) -> list[str]:
    if not (settings.alerts.email or settings.alerts.webhook_connection):
        return []
    return [
        "`email` and `webhook_connection` in [alerts] have no effect here: only Airflow sends "
        "those. With --quiet, what this prints is the alert; give cron a MAILTO."
    ]


def _show_all(shared: Shared, result: Checked) -> None:
    from corehours.operations.alerts import told_in_full

    if shared.format != "table":
        emit_verdicts(shared, result.days)
        return
    for source, days in groupby(result.days, lambda verdict: verdict.source):
        tally = Counter(
            " ".join(
                filter(
                    None,
                    [
                        "accepted" if v.accepted else v.status,
                        v.caveat(shared.settings.usual_graccs),
                    ],
                )
            )
            for v in days
        )
        found = ", ".join(f"{how_many} {status}" for status, how_many in tally.most_common())
        click.echo(f"{source}: checked {count(tally.total(), 'day')}: {found}.")
    if result.open_days:
        click.echo(f"\n{count(len(result.open_days), 'open day')}, the worst first:")
    for verdict in result.open_days[:_TOLD_IN_FULL]:
        click.echo(wrapped(told_in_full(verdict), "- "))
    if len(result.open_days) > _TOLD_IN_FULL:
        say("`corehours status` lists the rest.")
    reasons = set(map(str, result.errors.values()))
    for alert in result.alerts:
        is_told = alert.kind in ("drift", "incomplete") or (
            alert.failure and alert.failure.reason in reasons
        )
        if not is_told:
            click.echo(wrapped(alert.text))
    if result.status == "ok":
        click.echo("No day is open.")


def _show_news(shared: Shared, news: Sequence[News]) -> None:
    from corehours.operations.alerts import by_size, told_in_full

    is_table = shared.format == "table"
    for sentence in (sentence for each in news for sentence in each.sentences):
        click.echo(printable(sentence), err=not is_table)
    verdicts = by_size(verdict for each in news for verdict in each.verdicts)
    if is_table:
        for verdict in verdicts:
            click.echo(printable(told_in_full(verdict)))
    elif verdicts:
        emit_verdicts(shared, verdicts)
