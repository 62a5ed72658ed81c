"""The steps that fail for a source, so that silence is never taken for health."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from corehours import periods
from corehours.lake.layout import Lake

_LAPSES_AFTER = timedelta(days=7)
"""No scheduled check goes back to days that are too old to mend, so their failure cannot wait for one."""


@dataclass(frozen=True)
class Failure:
    step: str
    """`ingest`, `check`, or a way of sending messages."""
    reason: str
    since: datetime
    days: tuple[date, ...] = ()
    """Those that a failed check was for, and that have not been checked since."""


def read(lake: Lake, source: str) -> list[Failure]:
    failures = []
    for step, stored in lake.read_json(lake.state_file("failures", source)).items():
        days = tuple(map(date.fromisoformat, stored["days"]))
        is_too_old = bool(days) and days[-1] < periods.yesterday() - periods.PROBE_LIMIT
        has_lapsed = periods.now() - datetime.fromisoformat(stored["last"]) > _LAPSES_AFTER
        if not (is_too_old and has_lapsed):
            since = datetime.fromisoformat(stored["since"])
            failures.append(Failure(step, stored["reason"], since, days))
    return failures


def note(lake: Lake, source: str, step: str, reason: str, days: Iterable[date] = ()) -> None:
    """A step that was failing already keeps the time of its first failure."""
    with lake.editing(lake.state_file("failures", source)) as stored:
        first = Failure(step, reason, periods.now())
        earlier = next((each for each in read(lake, source) if each.step == step), first)
        stored[step] = {
            "reason": reason,
            "since": earlier.since,
            "last": periods.now(),
            "days": sorted({*earlier.days, *days}),
        }


def clear(lake: Lake, source: str, step: str, days: Iterable[date] = ()) -> None:
    """A failed check stands until each of its days has been checked."""
    file = lake.state_file("failures", source)
    if step not in lake.read_json(file):
        return
    with lake.editing(file) as stored:
        failure = stored.pop(step, {"days": ()})
        if left := sorted(set(failure["days"]) - set(map(str, days))):
            stored[step] = failure | {"days": left}
