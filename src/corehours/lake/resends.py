"""Which jobs `resend` has written, and when."""

from collections.abc import Mapping
from datetime import date, datetime

from corehours.lake import events
from corehours.lake.events import Event
from corehours.lake.layout import Lake
from corehours.lake.places import Place


def read(lake: Lake, source: str, day: date) -> dict[str, tuple[datetime, str]]:
    """For each `gracc_id` of a day, when `resend` last wrote the job, and the name of that file."""
    stored = lake.read_json(lake.file(Place("resent", source, day))).get("jobs", {})
    return {job: (datetime.fromisoformat(at), name) for job, (at, name) in stored.items()}


def add(
    lake: Lake, source: str, day: date, names: Mapping[str, str], at: datetime, folder: str
) -> None:
    """Records that `resend` wrote a day's jobs to `folder`. `names` has each `gracc_id`'s file."""
    with lake.changing_day(source, day) as draft:
        jobs = read(lake, source, day) | {job: (at, name) for job, name in names.items()}
        lake.write_day(draft, Place("resent", source, day), {"jobs": jobs})
        event = Event(at, events.current_user(), "resent", jobs=len(names), note=folder)
        events.add(lake, draft, source, day, event)
