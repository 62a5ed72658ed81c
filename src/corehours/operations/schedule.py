"""Which sources and days a scheduled run is about."""

from datetime import UTC, date, datetime, timedelta

from corehours import periods
from corehours.config import Settings
from corehours.errors import CorehoursError
from corehours.lake import verdict_store
from corehours.lake.layout import Lake
from corehours.lake.site import is_retired
from corehours.operations.alerts import alerting_verdicts, first_whole_day
from corehours.periods import DAY, Period


def source_names(settings: Settings) -> list[str]:
    """Never none: a run with nothing to do would look like a run that found nothing wrong."""
    readable = (name for name, source in settings.sources.items() if source.is_readable)
    if names := [name for name in readable if not is_retired(settings, name)]:
        return names
    where = settings.file or "the file that COREHOURS_CONFIG names"
    raise CorehoursError(f"No sources are configured. Add a [sources.NAME] with a path to {where}.")


def daily_period(day: str | None, otherwise: datetime) -> Period:
    chosen = periods.parse_day(day or otherwise.astimezone(UTC))
    return Period(chosen, chosen)


def weekly_period(week: str | None, otherwise: datetime) -> Period:
    return Period.week(week or periods.week_name(otherwise.astimezone(UTC)))


def is_settled(settings: Settings, period: Period) -> bool:
    """Whether the period's last records have had time to reach GRACC."""
    return periods.now() >= period.end + timedelta(hours=settings.gracc.lag_hours)


def with_rechecks(settings: Settings, source: str, day: date) -> list[Period]:
    """The day, the few before it, and every earlier one that is open or has gained records, in runs."""
    lake = Lake(settings.lake)
    recent = (day - back * DAY for back in range(1, settings.checks.recheck_days + 1))
    earliest, oldest_mendable = first_whole_day(lake, source), day - periods.PROBE_LIMIT
    days = {day, *(each for each in recent if each >= earliest)}
    alerting = alerting_verdicts(lake, source)
    unsettled = (v for v in alerting if v.is_open or verdict_store.has_newer_records(lake, v))
    days |= {verdict.day for verdict in unsettled if oldest_mendable <= verdict.day < day}
    # A day whose run failed has no verdict to show that it is open.
    with lake.editing(lake.state_file("due", source)) as due:
        stored = verdict_store.read_verdicts(lake, source, oldest_mendable)
        checked = {v.day for v in stored if not (v.is_trial or v.probes_were_typed)}
        owed = {day, *map(date.fromisoformat, due.get("days", ()))} - checked
        due["days"] = sorted(str(each) for each in owed if each >= oldest_mendable)
    days |= {each for each in owed if oldest_mendable <= each < day}
    return periods.runs_of(days)
