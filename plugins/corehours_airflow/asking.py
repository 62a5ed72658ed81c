"""Which days a run is about: those of its interval, or those that its form names."""

from datetime import UTC, timedelta
from typing import Any, NamedTuple

from airflow.sdk import Param

from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.core.periods import Period

_OPTIONAL = ["null", "string"]


def day_param() -> Param:
    """The trigger form's optional day."""
    return Param(None, type=_OPTIONAL, format="date", description="One UTC day, like 2019-04-28")


def week_param() -> Param:
    """The trigger form's optional ISO week."""
    return Param(
        None,
        type=_OPTIONAL,
        pattern=r"^(19|20)\d\d-?[Ww](0?[1-9]|[1-4]\d|5[0-3])$",
        description="One ISO week, like 2021W07. Leave it empty for a backfill.",
    )


def source_param() -> Param:
    """The trigger form's optional source."""
    return Param(None, type=_OPTIONAL, description="One source; all, if left empty")


class Asked(NamedTuple):
    """What a run is to check."""

    period: Period
    source: str | None
    is_a_week: bool
    is_named: bool
    """Whether the form named it, so that it is checked at once."""
    rechecks: bool


def asked(run: Any) -> Asked:
    """Reads a DAG run's period and source from its form, or else from its interval."""
    conf, is_a_week = run.conf or {}, run.dag_id == "corehours_backfill"
    unit = "week" if is_a_week else "day"
    # A run that was triggered with no date has no interval.
    start = run.data_interval_start or run.run_after - timedelta(days=7 if is_a_week else 1)
    day = start.astimezone(UTC).date()
    own = Period.week(periods.week_name(day)) if is_a_week else Period(day, day)
    named = periods.parse_period(**{unit: conf.get(unit)})
    is_backfill = run.run_type == "backfill"
    if is_backfill and named not in (None, own):
        raise CorehoursError(
            f"This run of a backfill is for {own}, but its `{unit}` is {conf[unit]}, so nothing was "
            f"checked. Backfill again with `{unit}` empty; or, for that {unit}, trigger a single run."
        )
    if named and named.first > periods.now().date():
        raise CorehoursError(f"{named} is in the future. Trigger a run with an earlier `{unit}`.")
    rechecks = not (named or is_a_week or is_backfill)
    return Asked(named or own, conf.get("source"), is_a_week, bool(named), rechecks)
