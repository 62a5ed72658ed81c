"""Each source's health in the text format of node_exporter's textfile collector."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date

from corehours.core import periods
from corehours.operations.status import SourceStatus
from corehours.render.text import printable


def _start_of(day: date | None) -> float | None:
    return periods.Period(day, day).start.timestamp() if day else None


_GAUGES: dict[str, tuple[str, Callable[[SourceStatus], float | None]]] = {
    "open_drift_days": (
        "Whole, finished days that drifted and are not accepted.",
        lambda s: len(s.open_days("drift")),
    ),
    "open_incomplete_days": (
        "Such days that could not be checked in full.",
        lambda s: len(s.open_days("incomplete")),
    ),
    "open_unexplained_core_hours": (
        "Unexplained core-hours of the open drifting days.",
        lambda s: sum(day.unexplained_core_hours for day in s.open_days("drift")),
    ),
    "newest_record_timestamp_seconds": (
        "When the newest record left the queue.",
        lambda s: s.newest_record.timestamp() if s.newest_record else 0,
    ),
    "newest_record_age_seconds": (
        "Its age when this file was written.",
        lambda s: (periods.now() - s.newest_record).total_seconds() if s.newest_record else None,
    ),
    "last_checked_day_timestamp_seconds": (
        "The start of the latest day that has a verdict.",
        lambda s: _start_of(s.last_checked_day) or 0,
    ),
    "unchecked_days": (
        "Covered days of the last 120 whose check is overdue.",
        lambda s: len(s.unchecked_days),
    ),
    "first_unchecked_day_timestamp_seconds": (
        "The start of the earliest of those.",
        lambda s: _start_of(min(s.unchecked_days, default=None)),
    ),
    "failing_steps": ("Steps that failed when they last ran.", lambda s: len(s.failures)),
    "history_gaps": (
        "Stretches of history that were lost, and are not accepted.",
        lambda s: sum(not gap.accepted for gap in s.gaps),
    ),
    "damaged_files": ("Files of the lake that are missing or damaged.", lambda s: len(s.damage)),
    "rejected_records": ("Records that could not be read.", lambda s: s.rejects),
    "unread_bytes": ("History that an ingest would read now.", lambda s: s.unread_bytes),
}


def render(statuses: Sequence[SourceStatus], unreadable: Sequence[str] = ()) -> str:
    """Every gauge of every source. An `unreadable` source has only the gauge of damage."""
    lines = []
    for name, (meaning, measure) in _GAUGES.items():
        lines += [f"# HELP corehours_{name} {meaning}", f"# TYPE corehours_{name} gauge"]
        values = (
            (status.source, measure(status))
            for status in statuses
            if not status.retired or name == "damaged_files"
        )
        lines += [f'corehours_{name}{{source="{s}"}} {v}' for s, v in values if v is not None]
        if name == "damaged_files":
            lines += [f'corehours_{name}{{source="{source}"}} 1' for source in unreadable]
    return "\n".join([*lines, *_failures(statuses)]) + "\n"


def _failures(statuses: Sequence[SourceStatus]) -> Iterator[str]:
    name = "corehours_failing_since_timestamp_seconds"
    yield f"# HELP {name} When a step began to fail."
    yield f"# TYPE {name} gauge"
    for status in statuses:
        for failure in status.failures:
            reason = re.sub(r'["\\]', r"\\\g<0>", printable(failure.reason))
            labels = f'source="{status.source}",step="{failure.step}",reason="{reason}"'
            yield f"{name}{{{labels}}} {failure.since.timestamp()}"
