"""The pages inside Airflow: all sources by month, a source's month, a day, and a job."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import batched
from typing import NamedTuple

from corehours.config import Settings
from corehours.core import periods
from corehours.core.periods import DAY, Period
from corehours.lake import verdict_store
from corehours.lake.layout import Lake
from corehours.operations import health
from corehours.operations.alerts import Alert, by_size, describe, worst_of_each_kind
from corehours.operations.health import Health
from corehours.render import html
from corehours.render.marks import LEGEND, Marker
from corehours.render.status import told_story

_MONTHS = 12
_LISTED_DAYS = 10


class Actions(NamedTuple):
    """What a day's page needs for its buttons, and to show the run that one of them started."""

    token: str | None
    """Goes into each form. None for a user who may not act."""
    run_state: str | None = None
    """That of the run that this user has just started."""
    run_link: str | None = None
    run_accepts: bool = False


@dataclass
class Pages:
    """Makes the HTML of each page."""

    settings: Settings
    link: Callable[..., str]
    """The address of all sources, given nothing; or of a source's month or day."""

    def overview(
        self,
        sources: Sequence[Health],
        alerts: Sequence[Alert],
        notices: Sequence[str],
        last_month: date,
        *,
        lists_all: bool,
    ) -> str:
        """The first page: the alerts, a year of months for each source, and the open days."""
        months = [Period.month(last_month)]
        while len(months) < _MONTHS and months[0].first > periods.EPOCH:
            months.insert(0, Period.month(months[0].first - DAY))
        begins = [day for each in sources for day in (each.first_day, *list(each.verdicts)[:1])]
        earliest = min(begins, default=date.max)
        troubled = [alert.source for alert in alerts]

        def rank(source: Health) -> int:
            return troubled.index(source.source) if source.source in troubled else len(troubled)

        worst_first = sorted(sources, key=rank)
        marker, open_days = Marker(self.settings), by_size(v for s in sources for v in s.open_days)
        checked = [each.checked_days for each in sources if self._is_live(each)]
        months = [each for each in months if each.last >= earliest] or months[-1:]
        later = Period.month(months[-1].last + (_MONTHS - 1) * 31 * DAY + DAY).first
        return self._page(
            "overview",
            "Core hours",
            headlines=list(worst_of_each_kind(alerts)),
            alerts=alerts,
            notices=notices,
            doubts=[text for each in sources if (text := self._doubt(marker, each))],
            checked_until=min((days[-1] for days in checked if days), default=None),
            rows=[
                (each, [(m.first, marker.month(each, m)) for m in months]) for each in worst_first
            ],
            open_days=open_days if lists_all else open_days[:_LISTED_DAYS],
            open_count=len(open_days),
            earlier=months[0].first - DAY if earliest < months[0].first else None,
            later=min(later, periods.now().date())
            if months[-1].last < periods.now().date()
            else None,
        )

    def _is_live(self, source: Health) -> bool:
        is_read = source.source in self.settings.sources and not source.state.is_retired
        return is_read and health.can_be_reconciled(source.state)

    def _doubt(self, marker: Marker, source: Health) -> str | None:
        """Why a source that raises no alert is still not known to be fine."""
        if not self._is_live(source):
            return None
        if not (checked := source.checked_days):
            return f"{source.source} has not been checked yet."
        if checked[-1] < health.last_settled_day(self.settings, health.OVERDUE_AFTER):
            return f"{source.source} has not been checked for any day after {checked[-1]}."
        mark = marker.day(source, checked[-1])
        return (
            f"{source.source}, {checked[-1]}: ok, but {mark.detail}."
            if mark.kind == "qualified"
            else None
        )

    def month(self, source: Health, alerts: Sequence[Alert], first: date) -> str:
        """A source's calendar for the month that starts on `first`, and its open days."""
        month, marker = Period.month(first), Marker(self.settings)
        days = [*[None] * first.weekday(), *((day, marker.day(source, day)) for day in month.days)]
        open_days = by_size(each for each in source.open_days if each.day in month.days)
        return self._page(
            "month",
            f"{source.source}, {first:%B %Y}",
            [("All sources", self.link())],
            source=source,
            alerts=[alert for alert in alerts if alert.kind not in ("drift", "incomplete")],
            weeks=list(batched(days, 7, strict=False)),
            open_days=open_days,
            earlier=first - DAY if first > min([source.first_day, *source.verdicts]) else None,
            later=month.last + DAY if month.last < periods.now().date() else None,
        )

    def day(self, source: Health, day: date, actions: Actions) -> str:
        """A source's day: its verdict, differing jobs and events, and the buttons."""
        verdict, checked, story = source.verdicts.get(day), None, []
        if verdict:
            lake = Lake(self.settings.lake)
            findings = verdict_store.read_findings(lake, source.source, day)
            checked = html.checked([verdict], findings, self.settings.usual_graccs)
            story = told_story(verdict_store.story(lake, source.source, day))
        failures = [each for each in source.failures if day in each.days or not each.days]
        return self._page(
            "day",
            f"{source.source}, {day}",
            self._trail(source, day),
            here=self.link(source.source, day),
            verdict=verdict,
            checked=checked,
            story=story,
            is_begun=day <= periods.now().date(),
            is_outdated=day in source.outdated,
            failures=[f"{source.source}: {describe(each)}" for each in failures],
            actions=actions,
            refreshes=actions.run_state in ("queued", "running"),
        )

    def job(self, source: Health, day: date, job_id: str) -> str | None:
        """A job's findings on a day. None if there is none."""
        import pyarrow.compute as pc

        if day not in source.verdicts:
            return None
        findings = verdict_store.read_findings(Lake(self.settings.lake), source.source, day)
        own = findings.filter(pc.coalesce(pc.field("job_id"), pc.field("gracc_id")) == job_id)
        if not own.num_rows:
            return None
        return self._page(
            "job",
            f"Job {job_id}",
            [*self._trail(source, day), (str(day), self.link(source.source, day))],
            findings=own.slice(0, 100).to_pylist(),
            command=shlex.join(["corehours", "explain", job_id, "--source", source.source]),
        )

    def _trail(self, source: Health, day: date) -> list[tuple[str, str]]:
        month = f"{source.source}, {day:%B %Y}", self.link(source.source, f"{day:%Y-%m}")
        return [("All sources", self.link()), month]

    def _page(
        self, template: str, title: str, trail: Sequence[tuple[str, str]] = (), **values: object
    ) -> str:
        return html.page_in_airflow(
            template, title=title, trail=trail, link=self.link, LEGEND=LEGEND, **values
        )
