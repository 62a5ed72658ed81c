"""What needs an admin's attention, worst first."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal, get_args

from corehours.config import Settings
from corehours.core import periods
from corehours.core.periods import Period
from corehours.core.verdicts import Verdict
from corehours.lake.failure_store import Failure
from corehours.operations import health
from corehours.operations.health import Health

Kind = Literal["drift", "failing", "unchecked", "incomplete", "stale"]
"""From the worst down."""

_NAMED_SOURCES = 3


@dataclass(frozen=True)
class Alert:
    """One kind of trouble at one source."""

    source: str
    kind: Kind
    text: str
    day: date | None = None
    """The day to look at first."""
    weight: float = 0
    """Orders the alerts of one kind: core-hours, days, or seconds."""
    since: datetime | None = None
    failure: Failure | None = None


def summary(verdict: Verdict) -> str:
    """A verdict in one sentence."""
    where = f"{verdict.source}, {verdict.day}"
    how = f" ({caveat})" if (caveat := verdict.caveat()) else ""
    if verdict.status == "ok":
        return f"{where}: agrees with GRACC{how}."
    if verdict.status == "incomplete":
        reasons = [c.message for c in verdict.failed_checks if c.counts_as == "incomplete"]
        return f"{where}: could not be checked in full{how}. {reasons[0]}"
    if not verdict.drifts_from_gracc:
        reasons = [c.message for c in verdict.failed_checks if c.counts_as == "drift"]
        return f"{where}: drift{how}. {reasons[0]}"
    cause = f", mostly {verdict.leading_cause}" if verdict.leading_cause else ""
    return (
        f"{where}: drift of {verdict.unexplained_core_hours:,.2f} core-hours "
        f"({verdict.unexplained_percent:.2f}%){cause}{how}."
    )


def told_in_full(verdict: Verdict) -> str:
    """A verdict with its diagnosis and next step; or, if it was accepted, by whom and why."""
    if sign_off := verdict.accepted:
        return f"{verdict.source}, {verdict.day}: accepted by {sign_off.by}: {sign_off.reason}"
    return " ".join([summary(verdict), *verdict.notes])


def by_size(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """Sorts verdicts: drift first, then by unexplained core-hours, then the latest first."""
    return sorted(
        verdicts, key=lambda v: (v.status == "drift", v.unexplained_core_hours, v.day), reverse=True
    )


def alerts(settings: Settings, sources: Sequence[Health] | None = None) -> list[Alert]:
    """The alerts of `sources`, or of the whole site, the worst first."""
    found = [
        alert
        for each in (health.of_site(settings) if sources is None else sources)
        for find in (_open_days, _failing, _unchecked, _stale)
        for alert in find(settings, each)
    ]
    return sorted(found, key=lambda alert: (get_args(Kind).index(alert.kind), -alert.weight))


def _open_days(_: Settings, source: Health) -> Iterator[Alert]:
    for kind in ("drift", "incomplete"):
        if days := by_size(each for each in source.open_days if each.status == kind):
            hours, others = sum(day.unexplained_core_hours for day in days), len(days) - 1
            in_all = f": {hours:,.2f} core-hours in all" if kind == "drift" else ""
            more = f" So too on {_days(others, 'other ')}{in_all}." if others else ""
            weight = hours if kind == "drift" else len(days)
            yield Alert(source.source, kind, summary(days[0]) + more, days[0].day, weight)


def _days(how_many: int, which: str = "") -> str:
    return f"{how_many:,} {which}day{'' if how_many == 1 else 's'}"


def _failing(_: Settings, source: Health) -> Iterator[Alert]:
    unread = {each.reason for each in source.failures if each.step == "ingest"}
    for failure in source.failures:
        if failure.step == "ingest" or failure.reason not in unread:  # Else it is the same fault.
            text = f"{source.source}: {describe(failure)}"
            weight = -failure.since.timestamp()
            yield Alert(source.source, "failing", text, None, weight, failure.since, failure)


def describe(failure: Failure) -> str:
    """A sentence on a failing step: since when, and why."""
    if failure.step == "lake":
        return f"the lake is damaged. {failure.reason}"
    since = f"{failure.since:%Y-%m-%d %H:%M} UTC"
    return f"{failure.step} has been failing since {since}. {failure.reason}"


def _unchecked(settings: Settings, source: Health) -> Iterator[Alert]:
    if days := source.unchecked:
        first = Period(days[0], days[0])
        due = first.end + timedelta(hours=settings.gracc.lag_hours)
        text = f"{source.source}: {describe_unchecked(source)}"
        yield Alert(source.source, "unchecked", text, days[-1], len(days), due)


def describe_unchecked(source: Health) -> str:
    """A sentence on a source's unchecked days: how many, since when, and the likely reason."""
    days, failing = source.unchecked, [each.step for each in source.failures]
    if step := next((step for step in ("ingest", "check") if step in failing), None):
        reason = f"Its {step} is failing."
    elif any(day in source.verdicts and source.verdicts[day].is_trial for day in days):
        reason = "A trial does not count: run `corehours check` against the config's GRACC."
    else:
        reason = "No check has run: see that corehours_daily, or `corehours check`, is scheduled."
    return f"{_days(len(days))} unchecked, since {days[0]}. {reason}"


def _stale(settings: Settings, source: Health) -> Iterator[Alert]:
    limit, times = settings.alerts.stale_after_hours, source.state.times
    is_read = source.source in settings.sources and not source.state.is_retired
    if not (limit and is_read) or source.is_damaged:
        return
    advice = "Check its ingest and its path."
    if not times:
        yield Alert(
            source.source, "stale", f"{source.source}: no history has been read yet. {advice}"
        )
    elif (age := periods.now() - (newest := periods.from_ms(times[-1]))) > timedelta(hours=limit):
        text = f"{source.source}: no record since {newest:%Y-%m-%d %H:%M} UTC. {advice}"
        yield Alert(source.source, "stale", text, None, age.total_seconds(), newest)


def worst_of_each_kind(found: Sequence[Alert]) -> Iterator[tuple[Alert, str]]:
    """The worst alert of each kind, with a sentence that names the other sources that have one."""
    for kind in get_args(Kind):
        if same := [alert for alert in found if alert.kind == kind]:
            others = [*dict.fromkeys(a.source for a in same if a.source != same[0].source)]
            unnamed = len(others) - _NAMED_SOURCES
            more = f" and {unnamed} more" if unnamed > 0 else ""
            yield same[0], f"Also {', '.join(others[:_NAMED_SOURCES])}{more}." if others else ""
