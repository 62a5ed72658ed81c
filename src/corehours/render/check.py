"""`check`, for a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from corehours.core.verdicts import Verdict
from corehours.operations.alerts import by_size, told_in_full
from corehours.operations.announcements import News
from corehours.operations.check import CheckResult
from corehours.render.formats import Row
from corehours.render.text import count, printable, wrapped

MOST_OPEN_DAYS = 10


def tallies(days: Sequence[Row]) -> Iterator[str]:
    """A line for each source: how many of its days were checked, by status."""
    for source, own in groupby(days, lambda day: day["source"]):
        tally = Counter(map(_label, own))
        found = ", ".join(f"{how_many} {status}" for status, how_many in tally.most_common())
        yield f"{source}: checked {count(tally.total(), 'day')}: {found}."


def _label(day: Row) -> str:
    status = "accepted" if day["accepted"] else day["status"]
    return f"{status} {day['caveat']}" if day["caveat"] else str(status)


def open_days(days: Sequence[Verdict]) -> Iterator[str]:
    """A heading, then the first few open days with their diagnosis and next step."""
    if days:
        yield f"\n{count(len(days), 'open day')}, the worst first:"
    for verdict in days[:MOST_OPEN_DAYS]:
        yield wrapped(told_in_full(verdict), "- ")


def other_alerts(result: CheckResult) -> Iterator[str]:
    """The alerts that are neither about an open day nor shown as an error."""
    errors = set(map(str, result.failed.values()))
    for alert in result.alerts:
        is_an_error = alert.failure and alert.failure.reason in errors
        if alert.kind not in ("drift", "incomplete") and not is_an_error:
            yield wrapped(alert.text)


def changed_verdicts(news: Sequence[News]) -> list[Verdict]:
    """The verdicts among the news, the worst first."""
    return by_size(verdict for each in news for verdict in each.verdicts)


def on_one_line(verdict: Verdict) -> str:
    """A verdict with its diagnosis and next step, for a mail from cron."""
    return printable(told_in_full(verdict))
