"""ISO weeks, for backfills."""

from datetime import timedelta
from typing import Any

from airflow.timetables.base import DagRunInfo, DataInterval, TimeRestriction
from airflow.timetables.interval import CronDataIntervalTimetable


class WholeWeeks(CronDataIntervalTimetable):
    """Monday to Monday. A plain cron timetable skips the week in which a backfill's range starts."""

    def __init__(self, cron: str = "0 0 * * 1", timezone: Any = "UTC") -> None:
        super().__init__(cron, timezone)

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        """The next week to run, with the earliest allowed start moved back to its Monday."""
        if restriction.earliest:
            midnight = restriction.earliest.in_timezone("UTC").start_of("day")
            restriction = restriction._replace(earliest=midnight - timedelta(midnight.weekday()))
        return super().next_dagrun_info(
            last_automated_data_interval=last_automated_data_interval, restriction=restriction
        )
