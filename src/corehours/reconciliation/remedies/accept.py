"""Signs off what is known of a period: its open verdicts, and its gaps."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from corehours.config import Settings
from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.core.periods import Period
from corehours.core.verdicts import Acceptance
from corehours.lake import acceptance, events, survey, verdict_store
from corehours.lake.coverage_store import read_coverage
from corehours.lake.layout import Lake
from corehours.lake.sources import chosen_names
from corehours.lake.writing import writing


class Accepted(NamedTuple):
    """A day that was signed off. A gap with no verdict has no core-hours."""

    source: str
    day: date
    status: str
    unexplained_core_hours: float | None


def accept(
    settings: Settings, sources: Sequence[str], period: Period, reason: str, by: str | None = None
) -> list[Accepted]:
    """Signs off the period's open days and gaps, in the name of `by` or else of the current user."""
    sign_off = Acceptance(reason, by or events.current_user(), periods.now())
    accepted: list[Accepted] = []
    with writing(settings) as lake:
        for source in sources:
            accepted += _accept(lake, source, period, sign_off)
            survey.commit(lake, source)
    return accepted


def accept_as_seen(
    settings: Settings, source: str, day: date, reason: str, by: str | None, seen: str | None
) -> None:
    """Signs off a day, unless its verdict has changed since its fingerprint was `seen` on a page."""
    chosen_names(lake := Lake(settings.lake), source)
    verdict = verdict_store.read_verdict(lake, source, day)
    if seen and not (verdict and verdict.fingerprint == seen):
        raise CorehoursError(f"{source}, {day} has changed since you saw it. Look at it again.")
    if not reason.strip():
        raise CorehoursError("The reason is empty. Say why, or name the ticket.")
    if not accept(settings, [source], Period(day, day), reason.strip(), by):
        raise CorehoursError(f"{source} has no drift, incomplete day or gap on {day}.")


def _accept(lake: Lake, source: str, period: Period, sign_off: Acceptance) -> Iterator[Accepted]:
    coverage, checked = read_coverage(lake, source), set(lake.days("verdicts", source))
    for day in period.days:
        verdict = verdict_store.accept(lake, source, day, sign_off) if day in checked else None
        if verdict:
            yield Accepted(source, day, verdict.status, verdict.unexplained_core_hours)
        gap = coverage.gap_seconds(day) if coverage.has_gap(day) else 0
        if gap > acceptance.accepted_gap_seconds(lake, source, day):
            verdict_store.accept_gap(
                lake, source, day, sign_off, gap + coverage.outside_seconds(day)
            )
            if not verdict:
                yield Accepted(source, day, "incomplete", None)
