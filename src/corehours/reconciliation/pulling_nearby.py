"""Stage 2 behind a hosted entrypoint, where no id joins a job to its document."""

import math
from collections.abc import Sequence

from corehours.core import periods, spans
from corehours.core.spans import Span
from corehours.reconciliation.pulling import FARTHEST_DAYS, Pull
from corehours.reconciliation.workspace import Workspace

_TOLERANCES_AWAY = 8
"""How far off a job or document can be and still have a say in whether two others pair."""


def pull_nearby(work: Workspace, pull: Pull) -> None:
    """Takes in enough around the period, on both sides, that no verdict depends on its limits."""
    pull.probes_only()
    reach = _TOLERANCES_AWAY * 1000 * math.ceil(work.source.clock_tolerance_seconds + 1)
    start, end = work.period.milliseconds
    wanted: list[Span] = [(start - reach, end + reach)]
    if later_ends := _add_runs(work, wanted):
        wanted = spans.union([*wanted, *((at - reach, at + reach) for at in later_ends)])
        _add_runs(work, wanted)
    pull.documents_within(wanted)


def _add_runs(work: Workspace, wanted: Sequence[Span]) -> list[int]:
    """Returns when the period's jobs ended that ran again after it."""
    since, until = (periods.from_ms(at).date() for at in (wanted[0][0], wanted[-1][1]))
    with work.lake.reading():
        return work.column(
            "nearby_runs", spans=wanted, since=since, until=until, farthest_days=FARTHEST_DAYS
        )
