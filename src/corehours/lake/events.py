"""A day's story: the list of its changes of verdict, sign-offs and resends. It is only added to."""

import getpass
import os
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from typing import Literal

from corehours.core.verdicts import CAUSES, Acceptance, Verdict
from corehours.lake.layout import Lake
from corehours.lake.places import Place


@dataclass(frozen=True)
class Event:
    """One entry in a day's story, and one row of the `events` view."""

    at: datetime
    user: str | None
    """Who ran the command; None for a verdict of format 1."""
    event: Literal["verdict", "accepted", "resent"]
    status: str | None = None
    unexplained_core_hours: float | None = None
    jobs: int | None = None
    """How many jobs kept the day from being ok, or were written to be sent again."""
    note: str | None = None

    @classmethod
    def of_verdict(cls, verdict: Verdict, user: str | None) -> Event:
        """The event for a verdict. Its note names the causes, or else the checks that failed."""
        causes = {
            name: share.jobs
            for name, share in verdict.causes.items()
            if CAUSES[name].counts_as == verdict.status
        }
        notes = [*causes] or [c.measure for c in verdict.failed_checks if c.counts_as != "warning"]
        if verdict.compared == "totals":
            notes.append("by totals")
        if verdict.is_trial:
            notes.append("a trial")
        hours, jobs = round(verdict.unexplained_core_hours, 6), sum(causes.values())
        return cls(
            verdict.checked_at,
            user,
            "verdict",
            verdict.status,
            hours,
            jobs,
            ", ".join(notes) or None,
        )

    @classmethod
    def of_sign_off(cls, sign_off: Acceptance, verdict: Verdict | None) -> Event:
        """The event for a sign-off, with the status and drift of the day's verdict, if it has one."""
        status = verdict.status if verdict else None
        hours = verdict.unexplained_core_hours if verdict else None
        return cls(sign_off.at, sign_off.by, "accepted", status, hours, note=sign_off.reason)

    def says_the_same_as(self, other: Event) -> bool:
        """Whether two events differ only in their time and user."""
        return replace(self, at=other.at, user=other.user) == other


def current_user() -> str:
    """The name of the user who runs this process, or else the user's number."""
    try:
        return getpass.getuser()
    except KeyError, OSError:  # A container's user need not have a name.
        return str(os.geteuid())


def read(lake: Lake, source: str, day: date) -> list[Event]:
    """A day's events, in the order in which they were added."""
    stored = lake.read_json(lake.file(Place("events", source, day))).get("events", ())
    return [Event(**each | {"at": datetime.fromisoformat(each["at"])}) for each in stored]


def add(lake: Lake, draft: Path, source: str, day: date, *events: Event) -> None:
    """Appends events to a day's story. The caller holds the day's lock, which gave it `draft`."""
    story = [*read(lake, source, day), *events]
    lake.write_day(draft, Place("events", source, day), {"events": story})


def add_verdict(lake: Lake, draft: Path, verdict: Verdict) -> None:
    """Appends a verdict to its day's story, unless it repeats the last with no resend in between."""
    event = Event.of_verdict(verdict, current_user())
    earlier = [each for each in read(lake, verdict.source, verdict.day) if each.event != "accepted"]
    if not (earlier and earlier[-1].says_the_same_as(event)):
        add(lake, draft, verdict.source, verdict.day, event)
