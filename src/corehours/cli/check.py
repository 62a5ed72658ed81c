"""`check`."""

from typing import TYPE_CHECKING

import click

import corehours
from corehours.cli.options import Shared, gracc_option, quiet_option, shared_options
from corehours.cli.reconcile import emit_verdicts
from corehours.cli.terminal import Terminal, say
from corehours.core.verdicts import EXIT_STATUS
from corehours.render.text import printable

if TYPE_CHECKING:
    from corehours.api.verdict_tables import Checked


@click.command()
@gracc_option
@quiet_option
@shared_options
def check(shared: Shared, gracc: str | None, quiet: bool) -> int:
    """Ingest, then check every day that needs it. For cron or a timer.

    Takes each finished day that is unchecked, open or recent, up to 120 days back. Exits with 0 if
    no day is open, 1 on drift, and 2 if a day could not be checked in full.
    """
    terminal = Terminal(quiet=quiet)
    result = corehours.check(
        source=shared.source,
        gracc=gracc,
        remember=True,
        **shared.site,
        raise_errors=False,
        listener=terminal,
    )
    only_news = quiet and not result.is_trial
    if only_news:
        _show_news(shared, result)
    else:
        _show_all(shared, result)
    if result.failure:
        raise result.failure
    if only_news:
        terminal.problems(result.new_warnings, result.new_errors)
    else:
        terminal.problems(result.warnings, result.errors)
    return EXIT_STATUS[result.status]


def _show_all(shared: Shared, result: Checked) -> None:
    from corehours.render import check as rendering

    if shared.format != "table":
        emit_verdicts(shared, result.days)
        return
    for line in (*rendering.tallies(result.rows), *rendering.open_days(result.open_days)):
        click.echo(line)
    if len(result.open_days) > rendering.MOST_OPEN_DAYS:
        say("`corehours status` lists the rest.")
    for line in rendering.other_alerts(result):
        click.echo(line)
    if result.status == "ok":
        click.echo("No day is open.")


def _show_news(shared: Shared, result: Checked) -> None:
    from corehours.render import check as rendering

    is_table = shared.format == "table"
    for sentence in (sentence for news in result.news for sentence in news.sentences):
        click.echo(printable(sentence), err=not is_table)
    verdicts = rendering.changed_verdicts(result.news)
    if is_table:
        for verdict in verdicts:
            click.echo(rendering.on_one_line(verdict))
    elif verdicts:
        emit_verdicts(shared, verdicts)
