"""Each source's health: what is covered, what is unread, and the recent verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from corehours.config import Settings
from corehours.core import periods
from corehours.core.errors import CorehoursError, unknown_name
from corehours.core.spans import Span
from corehours.core.verdicts import Status, Verdict
from corehours.coverage.known import Coverage
from corehours.ingestion.files.backlog import unread_bytes
from corehours.ingestion.files.content import READ_ERRORS
from corehours.ingestion.files.listing import can_be_reread
from corehours.lake import acceptance, query, survey, verdict_store, views
from corehours.lake.coverage_store import read_coverage
from corehours.lake.damage import DamageError
from corehours.lake.events import Event
from corehours.lake.failure_store import Failure
from corehours.lake.layout import Lake
from corehours.lake.places import CHECKS, RECORDS
from corehours.lake.sources import chosen_names, read_state
from corehours.operations import alerts, health
from corehours.operations.health import Health

RECENT_DAYS = 7


@dataclass
class DayStatus:
    """A day's verdict in brief."""

    day: date
    status: Status
    unexplained_core_hours: float
    unexplained_percent: float
    leading_cause: str | None
    accepted: bool
    alerts: bool
    """Whether it is open, and not a day that the history cannot cover in full."""
    has_newer_records: bool
    """Whether its records have changed since it was checked."""
    caveat: str | None
    """What makes it less than a job-by-job check against the site's own GRACC."""


@dataclass
class Interval:
    """A stretch of time."""

    start: datetime
    end: datetime


@dataclass
class Gap(Interval):
    """A stretch whose history was lost, and whether that has been signed off."""

    accepted: bool


@dataclass
class SourceStatus:
    """All that `status` shows of one source."""

    source: str
    scheduler: str | None
    jobs: int
    first_record: datetime | None
    newest_record: datetime | None
    covered_until: datetime | None
    """The newest record; or earlier, if the input has only some of the jobs that ended after this."""
    gaps: list[Gap]
    not_ingested: list[Interval]
    """Time that a file holds, of which only some weeks were ingested."""
    unread_bytes: int | None
    """None if one of its paths cannot be looked at from here."""
    rejects: int
    verdicts: list[DayStatus]
    """The last few, and every earlier one that is not ok."""
    last_checked_day: date | None
    """The latest day with a verdict that counts, which that of a trial does not."""
    unchecked_days: list[date]
    """The covered days of the last 120 whose check is overdue."""
    failures: list[Failure]
    alerts: list[str]
    """The failing steps and the unchecked days, each with its reason and since when."""
    retired: bool
    damage: list[str]
    """The files that are missing or damaged. The figures above leave them out."""

    def open_days(self, status: Status) -> list[DayStatus]:
        """The days of that status that raise an alert."""
        return [day for day in self.verdicts if day.alerts and day.status == status]


@dataclass
class DamagedSource:
    """A source of which nothing can be said until the lake is repaired."""

    source: str
    error: str


def source_statuses(
    settings: Settings, only: str | None = None
) -> list[SourceStatus | DamagedSource]:
    """The status of every source, or of `only` that one."""
    lake = Lake(settings.lake)
    names = health.known_sources(settings, lake)
    if only and only not in names:
        raise unknown_name("source", only, names)
    statuses: list[SourceStatus | DamagedSource] = []
    with query.scratch_database() as database:
        for name in [only] if only else names:
            try:
                statuses.append(_status(database, lake, settings, name))
            except DamageError as error:
                statuses.append(DamagedSource(name, str(error)))
    return statuses


def _status(database: query.Connection, lake: Lake, settings: Settings, name: str) -> SourceStatus:
    state, coverage = read_state(lake, name), read_coverage(lake, name)
    with lake.reading():
        damage = [each for table in CHECKS for each in survey.survey(lake, table, [name]).damage]
        for table in RECORDS:
            damage += views.define_undamaged(database, lake, table, [name])
        [totals] = query.rows(query.run(database, "lake/source_totals", now=periods.now()))
    known = health.of_source(settings, lake, name)
    # An empty day from before the history is only a mistyped period.
    verdicts = [
        verdict
        for verdict in known.verdicts.values()
        if known.is_watched(verdict.day) or verdict.local.jobs or verdict.gracc.jobs
    ]
    unchecked = [alerts.describe_unchecked(known)] if known.unchecked else []
    recent = {verdict.day for verdict in verdicts[-RECENT_DAYS:]}
    return SourceStatus(
        source=name,
        scheduler=state.scheduler.column_value or None,
        covered_until=_covered_until(coverage, totals["newest_record"]),
        gaps=[_gap(lake, name, coverage, span) for span in coverage.gaps],
        not_ingested=list(map(_interval, coverage.unread)),
        unread_bytes=_unread_bytes(lake, settings.source(name).path or state.roots),
        verdicts=[
            _day_status(settings, known, verdict)
            for verdict in verdicts
            if verdict.day in recent or verdict.status != "ok"
        ],
        last_checked_day=max((v.day for v in verdicts if known.is_checked(v.day)), default=None),
        unchecked_days=known.unchecked,
        failures=known.failures,
        alerts=[*map(alerts.describe, known.failures), *unchecked],
        retired=state.is_retired,
        damage=list(map(str, damage)),
        **totals,
    )


def _covered_until(coverage: Coverage, newest: datetime | None) -> datetime | None:
    if not newest or coverage.start is None:
        return newest
    return min(newest, periods.from_ms(coverage.outside[-1][0]))


def _gap(lake: Lake, source: str, coverage: Coverage, span: Span) -> Gap:
    start, end = map(periods.from_ms, span)
    days = periods.Period(start.date(), periods.from_ms(span[1] - 1).date()).days
    signed = (
        acceptance.accepted_gap_seconds(lake, source, d) >= coverage.gap_seconds(d) for d in days
    )
    return Gap(start, end, all(signed))


def stories(settings: Settings, only: str | None, day: date) -> dict[str, list[Event]]:
    """A day's events, by source. A source without any is left out."""
    lake = Lake(settings.lake)
    told = {name: verdict_store.story(lake, name, day) for name in chosen_names(lake, only)}
    return {name: story for name, story in told.items() if story}


def _day_status(settings: Settings, known: Health, verdict: Verdict) -> DayStatus:
    return DayStatus(
        verdict.day,
        verdict.status,
        verdict.unexplained_core_hours,
        verdict.unexplained_percent,
        verdict.leading_cause,
        accepted=bool(verdict.accepted),
        alerts=verdict.is_open and known.is_watched(verdict.day) and known.is_checked(verdict.day),
        has_newer_records=verdict.day in known.outdated,
        caveat=verdict.caveat(settings.usual_graccs),
    )


def _interval(span: Span) -> Interval:
    return Interval(*map(periods.from_ms, span))


def _unread_bytes(lake: Lake, roots: Sequence[str]) -> int | None:
    try:
        return sum(unread_bytes(lake, root) for root in roots if can_be_reread(root))
    except (CorehoursError, *READ_ERRORS):
        return None
