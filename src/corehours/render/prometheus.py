"""Drift and staleness in the text format of node_exporter's textfile collector."""

from collections.abc import Callable, Sequence

from corehours import periods
from corehours.status import SourceStatus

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
        lambda s: (
            periods.Period(s.verdicts[-1].day, s.verdicts[-1].day).start.timestamp()
            if s.verdicts
            else 0
        ),
    ),
    "history_gaps": (
        "Stretches of history that were lost, and are not accepted.",
        lambda s: sum(not gap.accepted for gap in s.gaps),
    ),
    "damaged_files": ("Files of the lake that are missing or damaged.", lambda s: len(s.damage)),
    "rejected_records": ("Records that could not be read.", lambda s: s.rejects),
    "unread_bytes": ("History that an ingest would read now.", lambda s: s.unread_bytes),
}


def render(statuses: Sequence[SourceStatus]) -> str:
    lines = []
    for name, (meaning, measure) in _GAUGES.items():
        lines += [f"# HELP corehours_{name} {meaning}", f"# TYPE corehours_{name} gauge"]
        values = (
            (status.source, measure(status))
            for status in statuses
            if not status.retired or name == "damaged_files"
        )
        lines += [f'corehours_{name}{{source="{s}"}} {v}' for s, v in values if v is not None]
    return "\n".join(lines) + "\n"
