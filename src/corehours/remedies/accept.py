"""Signs off what is known of a period: its open verdicts, and its gaps."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from corehours import periods
from corehours.config import Settings
from corehours.lake import acceptance, events, survey, verdict_store
from corehours.lake.coverage_store import read_coverage
from corehours.lake.layout import Lake
from corehours.lake.writing import writing
from corehours.periods import Period
from corehours.verdicts import Acceptance


class Accepted(NamedTuple):
    source: str
    day: date
    status: str
    unexplained_core_hours: float | None


def accept(
    settings: Settings, sources: Sequence[str], period: Period, reason: str
) -> list[Accepted]:
    sign_off = Acceptance(reason, events.current_user(), periods.now())
    accepted: list[Accepted] = []
    with writing(settings) as lake:
        for source in sources:
            accepted += _accept(lake, source, period, sign_off)
            survey.commit(lake, source)
    return accepted


def _accept(lake: Lake, source: str, period: Period, sign_off: Acceptance) -> Iterator[Accepted]:
    coverage, checked = read_coverage(lake, source), set(lake.days("verdicts", source))
    for day in period.days:
        verdict = verdict_store.accept(lake, source, day, sign_off) if day in checked else None
        if verdict:
            yield Accepted(source, day, verdict.status, verdict.unexplained_core_hours)
        gap = coverage.gap_seconds(day) * coverage.has_gap(day)
        if gap > acceptance.accepted_gap_seconds(lake, source, day):
            verdict_store.accept_gap(
                lake, source, day, sign_off, gap + coverage.outside_seconds(day)
            )
            if not verdict:
                yield Accepted(source, day, "incomplete", None)
