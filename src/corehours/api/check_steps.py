"""For a workflow manager: `check` in steps that can be retried, and run on different machines.

The order is `begin`, `extract`, `pull`, `match`, `validate`, `publish`. Importing this loads the
heavy libraries, so a task should do it only when it runs.
"""

from typing import NamedTuple

from corehours.config import Settings
from corehours.core.verdicts import Verdict
from corehours.lake.layout import Lake
from corehours.operations import health, steps
from corehours.operations.alerts import by_size
from corehours.operations.steps import (
    Check,
    asked_period,
    begin,
    days_of,
    extract,
    match,
    pull,
    validate,
)
from corehours.reconciliation.remedies.accept import accept_as_seen

__all__ = [
    "Check",
    "Outcome",
    "accept_as_seen",
    "asked_period",
    "begin",
    "days_of",
    "extract",
    "match",
    "publish",
    "pull",
    "validate",
]


class Outcome(NamedTuple):
    """What a check found."""

    verdicts: list[Verdict]
    failing: list[Verdict]
    """The open days that the run was about, and others that have changed; the worst first."""
    is_covered: bool
    """Whether the history covers a day that the run was about."""


def publish(settings: Settings, check: Check) -> Outcome:
    """Stores the verdicts. It is an error if one could not be stored, or if the lake is damaged."""
    published = steps.publish(settings, check)
    published.raise_if_short()
    first_day = health.of_source(settings, Lake(settings.lake), check["source"]).first_day
    covered = [verdict for verdict in published.verdicts if verdict.day >= first_day]
    asked = set(asked_period(check).days)
    return Outcome(
        published.verdicts,
        failing=by_size(v for v in covered if v.is_open and v.day in asked | published.changed),
        is_covered=any(verdict.day in asked for verdict in covered),
    )
