"""Stores which steps are failing for a source, so that silence is never taken for health."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from corehours.core import periods
from corehours.lake.layout import Lake

_LAPSES_AFTER = timedelta(days=7)
"""How long a failure is reported if nothing would clear it, as for days too old to be checked again."""


@dataclass(frozen=True)
class Failure:
    """A step that is failing for a source, why, and since when."""

    step: str
    """`ingest`, `check`, `lake`, or a way of sending messages."""
    reason: str
    since: datetime
    days: tuple[date, ...] = ()
    """The days that a failed check was for, and that have not been checked since."""

    @classmethod
    def of_damage(cls, error: Exception) -> Failure:
        """The failure for a damaged lake. Damage is found anew each time, so this is never stored."""
        return cls("lake", str(error), periods.now())


def read(lake: Lake, source: str) -> list[Failure]:
    """A source's current failures. One that nothing would clear lapses after a week."""
    failures = []
    for step, stored in lake.read_json(lake.state_file("failures", source)).items():
        days = tuple(map(date.fromisoformat, stored["days"]))
        is_too_old = bool(days) and days[-1] < periods.yesterday() - periods.PROBE_LIMIT
        is_message = step not in ("ingest", "check")  # Airflow sends those, and may be out of use.
        has_lapsed = periods.now() - datetime.fromisoformat(stored["last"]) > _LAPSES_AFTER
        if has_lapsed and (is_too_old or is_message):
            continue
        since = datetime.fromisoformat(stored["since"])
        failures.append(Failure(step, stored["reason"], since, days))
    return failures


def note(
    lake: Lake,
    source: str,
    step: str,
    reason: str,
    days: Iterable[date] = (),
    gracc: str | None = None,
) -> None:
    """Records that a step failed. One that was failing already keeps the time of its first failure."""
    with lake.editing(lake.state_file("failures", source)) as stored:
        first = Failure(step, reason, periods.now())
        earlier = next((each for each in read(lake, source) if each.step == step), first)
        stored[step] = {
            "reason": reason,
            "gracc": gracc,
            "since": earlier.since,
            "last": periods.now(),
            "days": sorted({*earlier.days, *days}),
        }


def clear(
    lake: Lake, source: str, step: str, days: Iterable[date] = (), gracc: str | None = None
) -> None:
    """Records that a step worked. A failed check remains until each of its days has been checked.

    `gracc` is a GRACC that was given in place of the usual one. Success with it clears only a
    failure with that same GRACC.
    """
    file = lake.state_file("failures", source)
    known = lake.read_json(file).get(step)
    if not known or gracc not in (None, known["gracc"]):
        return
    with lake.editing(file) as stored:
        failure = stored.pop(step, {"days": ()})
        if left := sorted(set(failure["days"]) - set(map(str, days))):
            stored[step] = failure | {"days": left}
