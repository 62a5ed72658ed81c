"""`explain` and `accept`."""

from dataclasses import asdict

from corehours.api.call import Call, Day
from corehours.api.files import explaining_file_errors
from corehours.api.table import Table, TableAsText
from corehours.config import StrPath
from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.render.text import count


def required_period(day: Day, week: str | None, first: Day, last: Day) -> periods.Period:
    """The period of a function that has no default one. Without `last` it runs to yesterday."""
    if period := periods.parse_period(day, week, first, last, open_end=periods.yesterday()):
        return period
    raise CorehoursError("Give one period: a day, an ISO week, or --from and --to.")


@explaining_file_errors()
def explain(
    job: str | int,
    *,
    source: str | None = None,
    day: Day = None,
    week: str | None = None,
    first: Day = None,
    last: Day = None,
    gracc: StrPath | None = None,
    lake: StrPath | None = None,
    config: StrPath | None = None,
) -> TableAsText:
    """Shows one job beside GRACC's documents for it, and names the cause of any difference.

    `job` is its number ("34.0") or its GlobalJobId. There is a row for each job of that number, up
    to the latest ten.
    """
    from corehours.reconciliation.remedies import explain as explaining
    from corehours.render import explanation

    period = periods.parse_period(day, week, first, last)
    settings = Call(lake, config).settings
    jobs, total = explaining.explain(
        settings, str(job), source, period, settings.gracc_to_use(gracc)
    )
    rows = [asdict(each) for each in jobs]
    text = "\n\n\n".join(map(explanation.render, jobs))
    result = TableAsText(columns=list(rows[0]), rows=rows, text=text)
    if total > len(jobs):
        result.notes.append(
            f"These are the latest {len(jobs)} of {total:,}. Give the whole number, or --day."
        )
    return result


@explaining_file_errors()
def accept(
    *,
    reason: str,
    source: str | None = None,
    day: Day = None,
    week: str | None = None,
    first: Day = None,
    last: Day = None,
    lake: StrPath | None = None,
    config: StrPath | None = None,
) -> Table:
    """Signs off a period's known drifts, incomplete days and gaps, and lists those days.

    Their alerts clear and their records stay. Any new difference on a day reopens it.
    """
    from corehours.operations.schedule import chosen_sources
    from corehours.reconciliation.remedies import accept as accepting

    period = required_period(day, week, first, last)
    if not reason.strip():
        raise CorehoursError("--reason is empty. Say why, or name the ticket.")
    settings = Call(lake, config).settings
    accepted = accepting.accept(settings, chosen_sources(settings, source), period, reason.strip())
    if not accepted:
        raise CorehoursError(
            f"No drift, incomplete day or gap is on record for {period}. "
            "Run `corehours reconcile` on it first."
        )
    return Table(
        columns=accepting.Accepted._fields,
        rows=[each._asdict() for each in accepted],
        notes=[f"Accepted {count(len(accepted), 'day')}."],
    )
