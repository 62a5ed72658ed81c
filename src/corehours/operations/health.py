"""What is known of a source's days, and what is not. It reads only small files, since pages call it."""

import math
from dataclasses import dataclass, field
from datetime import date, timedelta

from corehours.config import Settings
from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.core.periods import DAY, DAY_MS
from corehours.core.verdicts import Verdict
from corehours.coverage.known import Coverage
from corehours.lake import failure_store, survey, verdict_store
from corehours.lake.coverage_store import read_coverage
from corehours.lake.damage import DamageError
from corehours.lake.failure_store import Failure
from corehours.lake.layout import Lake, NoLakeError
from corehours.lake.places import RECORDS
from corehours.lake.sources import SourceState, read_state

OVERDUE_AFTER = timedelta(hours=24)
"""Beyond GRACC's lag. By then any daily schedule has had its turn."""


@dataclass
class Health:
    """A source's verdicts, unchecked days and failing steps."""

    source: str
    state: SourceState = field(default_factory=SourceState)
    first_day: date = date.max
    """The first day that the history covers in full, and so the first that can raise an alert."""
    last_day: date = date.max
    """Of a source that is not read any more, the last that its history covers in full."""
    verdicts: dict[date, Verdict] = field(default_factory=dict)
    outdated: set[date] = field(default_factory=set)
    """The days whose records have changed since their verdict."""
    unchecked: list[date] = field(default_factory=list)
    """The covered days of the last 120 whose check is overdue."""
    failures: list[Failure] = field(default_factory=list)

    def is_watched(self, day: date) -> bool:
        """Whether a day can raise an alert: it is not before the history, and the source is in use."""
        return day >= self.first_day and not self.state.is_retired

    def is_checked(self, day: date) -> bool:
        """Whether a day has a verdict that counts: no trial's, and made after the day ended."""
        verdict = self.verdicts.get(day)
        return bool(verdict and not verdict.is_trial and day < verdict.checked_at.date())

    @property
    def is_damaged(self) -> bool:
        """Whether a file of the source in the lake is missing or damaged."""
        return any(failure.step == "lake" for failure in self.failures)

    @property
    def alerting(self) -> list[Verdict]:
        """The verdicts that raise an alert while they are open."""
        return [v for d, v in self.verdicts.items() if self.is_watched(d) and self.is_checked(d)]

    @property
    def checked_days(self) -> list[date]:
        """The days that can raise an alert and have a verdict that counts."""
        return [verdict.day for verdict in self.alerting]

    @property
    def open_days(self) -> list[Verdict]:
        """The verdicts that raise an alert now: drift or incomplete, and not accepted."""
        return [verdict for verdict in self.alerting if verdict.is_open]


def known_sources(settings: Settings, lake: Lake) -> list[str]:
    """The sources in the lake, and those that are configured but have landed nothing yet."""
    return sorted({*lake.source_names(), *settings.sources})


def can_be_reconciled(state: SourceState) -> bool:
    """Whether its records can be matched with GRACC's. If not, it is checked only by name."""
    return not state.scheduler.why_unmatchable


def last_settled_day(settings: Settings, margin: timedelta = timedelta()) -> date:
    """The latest day whose records have all had time to reach GRACC, `margin` ago."""
    return (periods.now() - timedelta(hours=settings.gracc.lag_hours) - margin).date() - DAY


def of_site(settings: Settings, only: str | None = None) -> list[Health]:
    """The health of each source that has history or should have. Damage to one hides no other."""
    readable = {name for name, source in settings.sources.items() if source.is_readable}
    try:
        lake = Lake(settings.lake)
    except NoLakeError:
        return [Health(name) for name in sorted(readable) if only in (None, name)]
    found = []
    names = sorted({*lake.source_names(), *readable})
    for name in (name for name in names if only in (None, name)):
        try:
            health = of_source(settings, lake, name)
            with lake.reading():
                damage = [
                    each for table in RECORDS for each in survey.survey(lake, table, [name]).damage
                ]
            if damage:
                health.failures.append(Failure.of_damage(DamageError.of(damage)))
        except CorehoursError as error:
            health = Health(name, failures=[Failure.of_damage(error)])
        found.append(health)
    return found


def of_source(settings: Settings, lake: Lake, source: str) -> Health:
    """Reads one source's health from the lake, without looking for damaged files."""
    health = Health(source, read_state(lake, source))
    coverage = _coverage(lake, health)
    if coverage.start is not None:
        health.first_day = periods.EPOCH + math.ceil(coverage.start / DAY_MS) * DAY
        if health.state.is_retired or source not in settings.sources:
            health.last_day = periods.from_ms(coverage.outside[-1][0]).date() - DAY
    health.verdicts = {each.day: each for each in verdict_store.read_verdicts(lake, source)}
    health.outdated = verdict_store.days_with_newer_records(lake, source, health.verdicts.values())
    if not health.state.is_retired:
        is_read = source in settings.sources
        failures = failure_store.read(lake, source)
        health.failures = [each for each in failures if is_read or each.step != "ingest"]
    if can_be_reconciled(health.state):
        recent = periods.Period(
            periods.yesterday() - periods.PROBE_LIMIT + DAY, periods.yesterday()
        )
        overdue = last_settled_day(settings, OVERDUE_AFTER)
        health.unchecked = [
            day
            for day in recent.days
            if day <= overdue
            and health.is_watched(day)
            and not health.is_checked(day)
            and coverage.reaches(day)
        ]
    return health


def _coverage(lake: Lake, health: Health) -> Coverage:
    # Working out an older lake's coverage would take too long for a page.
    if lake.is_current:
        return read_coverage(lake, health.source)
    return Coverage.between(health.state.times)
