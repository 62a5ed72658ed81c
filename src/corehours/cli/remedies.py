"""`explain`, `resend` and `accept`."""

import io
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from corehours.cli.ingesting import ingest_first, report_problems
from corehours.cli.options import (
    Shared,
    gracc_option,
    period_options,
    probe_option,
    say,
    shared_options,
    warn,
)
from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.core.periods import Period
from corehours.lake.damage import DamageError
from corehours.render import formats
from corehours.render.text import count

if TYPE_CHECKING:
    from corehours.reconciliation.remedies.resend import Outcome

period_argument = click.argument("named", required=False, metavar="[DAY|WEEK]")


def _one_period(named: str | None, period: Period | None) -> Period:
    if period and not named:
        return period
    if period or not named:
        raise CorehoursError("Give one period: a day, an ISO week, or --from and --to.")
    if "w" in named.lower():
        return Period.week(named)
    day = periods.parse_day(named)
    return Period(day, day)


@click.command()
@click.argument("job")
@gracc_option
@period_options()
@shared_options
def explain(shared: Shared, job: str, period: Period | None, gracc: str | None) -> None:
    """Show one job beside GRACC's documents for it.

    JOB is its number (34.0) or its GlobalJobId.
    """
    from corehours.reconciliation.remedies import explain as explaining
    from corehours.render import explanation

    location = shared.settings.gracc_to_use(gracc)
    jobs, total = explaining.explain(shared.settings, job, shared.source, period, location)
    if shared.format == "table":
        click.echo("\n\n\n".join(map(explanation.render, jobs)))
    else:
        shared.emit(list(asdict(jobs[0])), map(asdict, jobs))
    if total > len(jobs):
        say(f"These are the latest {len(jobs)} of {total:,}. Give the whole number, or --day.")


@click.command()
@period_argument
@click.option(
    "--out",
    "folder",
    required=True,
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="Where to write.",
)
@click.option("--again", is_flag=True, help="Also the jobs that were written in the last 3 days.")
@probe_option
@gracc_option
@period_options(until_yesterday=True)
@shared_options
def resend(
    shared: Shared,
    named: str | None,
    period: Period | None,
    folder: Path,
    again: bool,
    probes: Sequence[str],
    gracc: str | None,
) -> int:
    """Write the missing jobs as files for the probe to send.

    Checks the period again first. Documents that are wrong or doubled go into ticket.csv, for OSG.
    Nothing is sent from here. Exits with 2 if a missing job could not be written.
    """
    from corehours.operations.workflow import ingest_and_reconcile
    from corehours.reconciliation.remedies import resend as resending

    period = _one_period(named, period)
    result = ingest_and_reconcile(
        shared.settings, [], shared.source, period, gracc=gracc, probes=probes, ingest=ingest_first
    )
    report_problems(result.warnings, result.errors)
    outcomes = list(resending.write_missing(shared.lake, result.findings, folder, again=again))
    _show_outcomes(shared, outcomes, folder)
    if ticket := resending.ticket_rows(result.findings):
        formats.write(text := io.StringIO(), "csv", resending.TICKET_COLUMNS, ticket)
        resending.write_private(folder / "ticket.csv", text.getvalue().encode())
        say(
            f"Wrote {count(len(ticket), 'document')} that only OSG can mend to {folder}/ticket.csv."
        )
    unsure = [
        v for v in result.days if v.is_open and (v.compared == "totals" or v.status == "incomplete")
    ]
    if unsure:
        warn(
            f"{count(len(unsure), 'day')} could not be checked job by job in full, from "
            f"{unsure[0].source}, {unsure[0].day}. `corehours reconcile` says why."
        )
    elif not (outcomes or ticket or result.errors):
        say(f"No job of {period} is missing or wrong, so there is nothing to send.")
    fresh = {each.file for each in outcomes} | ({"ticket.csv"} if ticket else set())
    _warn_of_stale_files(folder, fresh)
    is_short = any(each.outcome not in (resending.WRITTEN, resending.ALREADY) for each in outcomes)
    if is_short and (damage := resending.damaged_ads(shared.lake, result.findings)):
        raise DamageError.of(damage)
    return 2 if result.errors or is_short or (unsure and not outcomes) else 0


def _show_outcomes(shared: Shared, outcomes: Sequence[Outcome], folder: Path) -> None:
    from corehours.reconciliation.remedies.resend import ALREADY, WRITTEN, Outcome

    fresh = (each for each in outcomes if each.outcome != ALREADY)
    if shared.format != "table":
        shared.emit(Outcome._fields, (each._asdict() for each in outcomes))
    elif notable := [each._asdict() for each in fresh if each.outcome != WRITTEN or each.note]:
        shared.emit([name for name in Outcome._fields if name != "file"], notable)
    tally = Counter(each.outcome for each in outcomes)
    if written := tally.pop(WRITTEN, 0):
        say(
            f"Wrote {count(written, 'job')} to {folder}/. Give the files to the probe's user, and "
            "move them into its PER_JOB_HISTORY_DIR."
        )
    if waiting := tally.pop(ALREADY, 0):
        say(
            f"Left out {count(waiting, 'job')} already written in the last 3 days, since sending one "
            "twice can make a duplicate. If those files never reached the probe, add --again."
        )
    for reason, jobs in tally.items():
        say(f"Not written, {reason}: {count(jobs, 'job')}.")


def _warn_of_stale_files(folder: Path, fresh: Set[str | None]) -> None:
    present = (*folder.glob("history.*"), *folder.glob("ticket.csv"))
    if stale := [file.name for file in present if file.name not in fresh]:
        warn(
            f"{folder}/ also holds {count(len(stale), 'file')} from before, such as {stale[0]}. If "
            "an earlier resend wrote them, delete them: GRACC may have those jobs by now."
        )


@click.command()
@period_argument
@click.option("--reason", required=True, metavar="TEXT", help="Why, for whoever reads it later.")
@period_options(until_yesterday=True)
@shared_options
def accept(shared: Shared, named: str | None, period: Period | None, reason: str) -> None:
    """Sign off a known drift, an incomplete day or a gap.

    Its alert clears and its record stays. Any new difference on that day reopens it.
    """
    from corehours.operations.schedule import chosen_sources
    from corehours.reconciliation.remedies import accept as accepting

    period = _one_period(named, period)
    if not reason.strip():
        raise CorehoursError("--reason is empty. Say why, or name the ticket.")
    sources = chosen_sources(shared.settings, shared.source)
    accepted = accepting.accept(shared.settings, sources, period, reason.strip())
    if not accepted:
        raise CorehoursError(
            f"No drift, incomplete day or gap is on record for {period}. "
            "Run `corehours reconcile` on it first."
        )
    shared.emit(accepting.Accepted._fields, (each._asdict() for each in accepted))
    say(f"Accepted {count(len(accepted), 'day')}.")
