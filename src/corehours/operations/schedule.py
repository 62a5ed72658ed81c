"""Which sources and days a check is about. The commands and the DAGs choose by these same rules."""

from datetime import date

from corehours.config import Settings
from corehours.core import periods
from corehours.core.errors import CorehoursError, unknown_name
from corehours.core.periods import DAY, Period
from corehours.lake.layout import Lake, NoLakeError
from corehours.lake.site import is_retired
from corehours.lake.sources import SourceState, read_state
from corehours.operations import health

_ALL_RETIRED = "Every source is retired. To check one all the same, name it as the source."


def sources_to_read(settings: Settings) -> list[str]:
    """The configured sources that are in use and have history to read.

    Having none is an error: a run with nothing to do would look like one that found nothing wrong.
    """
    readable = [name for name, source in settings.sources.items() if source.is_readable]
    if not readable:
        where = settings.file or "a config; `corehours init` writes one"
        raise CorehoursError(
            f"No sources are configured. Add a [sources.NAME] with a path to {where}."
        )
    if names := [name for name in readable if not is_retired(settings, name)]:
        return names
    raise CorehoursError("Every source is retired. Configure another, or stop the schedule.")


def chosen_sources(settings: Settings, source: str | None) -> list[str]:
    """That source, or all that can be checked: those in the lake, and those that are to be read."""
    # An entrypoint that is listed only for its probe's name has no history to check.
    states = {name: SourceState() for name, each in settings.sources.items() if each.is_readable}
    try:
        lake = Lake(settings.lake)
        states |= {name: read_state(lake, name) for name in lake.source_names()}
    except NoLakeError:
        if not states:
            raise
    if source and source not in states:
        raise unknown_name("source", source, states)
    if not states:
        raise CorehoursError(f"The lake at {settings.lake} is empty. Give a PATH to ingest.")
    names = sorted(name for name, state in states.items() if not state.is_retired)
    if not (names or source):
        raise CorehoursError(_ALL_RETIRED)
    checkable = [name for name in names if health.can_be_reconciled(states[name])]
    return [source] if source else checkable or names


def sources_to_check(settings: Settings, source: str | None) -> list[str]:
    """As `chosen_sources`, for a scheduled check: it is an error if no history is configured."""
    if not source:
        sources_to_read(settings)
    return chosen_sources(settings, source)


def checkable_part(settings: Settings, source: str, period: Period) -> list[Period]:
    """The period, as a list; cut short or left out where a source that is no longer read has ended."""
    last = min(period.last, health.of_source(settings, Lake(settings.lake), source).last_day)
    return [Period(period.first, last)] if period.first <= last else []


def owed_days(settings: Settings, source: str, day: date, location: str) -> list[Period]:
    """The days that a daily check takes: `day`, the few before it, and earlier ones that need it.

    An earlier day needs it if it is unchecked or open, has new records, or was checked against
    another GRACC or with --probe. Adjacent days are joined into periods.
    """
    known = health.of_source(settings, Lake(settings.lake), source)
    failed = {each for failure in known.failures for each in failure.days}
    recent = day - settings.checks.recheck_days * DAY

    def is_owed(earlier: date) -> bool:
        if not known.is_checked(earlier) or earlier >= recent:
            return True
        verdict = known.verdicts[earlier]
        is_from_elsewhere = verdict.checked_against != location == settings.configured_gracc
        is_provisional = is_from_elsewhere or verdict.probes_were_typed
        return verdict.is_open or is_provisional or earlier in known.outdated

    mendable = Period(day - periods.PROBE_LIMIT, day).days
    days = {each for each in mendable if each >= known.first_day and is_owed(each)}
    days = {each for each in (day, *days) if each <= known.last_day}
    return periods.runs_of(days | failed.intersection(mendable))
