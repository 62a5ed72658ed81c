"""How a day and a month are marked in the calendars."""

from collections import Counter
from datetime import date
from typing import NamedTuple

from corehours.config import Settings
from corehours.core import periods
from corehours.core.periods import Period
from corehours.operations import health
from corehours.operations.health import Health
from corehours.render.text import count

LEGEND = {
    "ok": "agrees with GRACC, job by job",
    "drift": "with what is unexplained",
    "incomplete": "could not be checked in full",
    "unchecked": "over, and has no verdict",
    "qualified": "by totals, against another GRACC, or with newer records",
    "accepted": "signed off, or raises no alert",
    "due": "not over, or its check is not yet overdue",
}


class Mark(NamedTuple):
    """How a cell of a calendar is coloured and labelled."""

    kind: str
    """A key of `LEGEND`, or empty where there is neither history nor verdict."""
    label: str = ""
    detail: str = ""


class Marker:
    """Chooses the marks of days and months, as of now."""

    def __init__(self, settings: Settings) -> None:
        self._today, self._graccs = periods.now().date(), settings.usual_graccs
        self._overdue = health.last_settled_day(settings, health.OVERDUE_AFTER)

    def day(self, source: Health, day: date) -> Mark:
        """A day's mark: its verdict, or why it has none."""
        verdict = source.verdicts.get(day)
        if day >= self._today:
            return Mark("due", "today") if day == self._today else Mark("")
        if not verdict or day >= verdict.checked_at.date():
            if not source.first_day <= day <= source.last_day:
                return Mark("")
            return Mark("unchecked", "unchecked") if day <= self._overdue else Mark("due", "due")
        caveat = verdict.caveat(self._graccs) or ""
        if verdict.is_trial:
            return Mark("qualified", "trial", f"{verdict.status} {caveat}")
        if verdict.accepted:
            return Mark("accepted", "accepted")
        if verdict.status == "ok":
            if not caveat and day in source.outdated:
                caveat = "with newer records"
            return Mark("qualified" if caveat else "ok", "ok?" if caveat else "ok", caveat)
        if not source.is_watched(day):
            return Mark("accepted", verdict.status, "raises no alert")
        label = f"{verdict.unexplained_percent:.1f}%" if verdict.status == "drift" else "incomplete"
        return Mark(verdict.status, label, caveat)

    def month(self, source: Health, month: Period) -> Mark:
        """A month's mark: that of its worst day, with a count of the days that are not ok."""
        marks = {day: self.day(source, day) for day in month.days}
        tally = Counter(mark.kind for mark in marks.values())
        kinds = ("drift", "unchecked", "incomplete", "qualified", "accepted")
        kind = next((each for each in (*kinds, "ok", "due") if tally[each]), "")
        if kind not in kinds:
            return Mark(kind, kind)
        others = (f"{tally[each]} {each}" for each in kinds if tally[each] and each != kind)
        detail = ", ".join([count(tally[kind], "day"), *others])
        if kind != "drift":
            return Mark(kind, kind, detail)
        days = (source.verdicts[day] for day, mark in marks.items() if mark.kind == "drift")
        hours = sum(verdict.unexplained_core_hours for verdict in days)
        return Mark(kind, f"{hours:,.0f} h" if hours >= 10 else f"{hours:.2f} h", detail)
