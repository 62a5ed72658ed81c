"""What `reconcile` and `check` return. Importing this loads the heavy libraries."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from corehours.api.table import Row, Table
from corehours.core.verdicts import Verdict
from corehours.operations.announcements import News
from corehours.operations.check import CheckResult
from corehours.reconciliation.run import Reconciliation

COLUMNS = (
    "source day status local_jobs gracc_jobs local_core_hours gracc_core_hours unexplained_core_hours "
    "unexplained_percent leading_cause accepted caveat"
).split()


def rows_of(verdicts: Iterable[Verdict], usual_graccs: Collection[str]) -> list[Row]:
    """A row of `COLUMNS` for each verdict."""
    return [
        {
            "source": verdict.source,
            "day": verdict.day,
            "status": verdict.status,
            "local_jobs": verdict.local.jobs,
            "gracc_jobs": verdict.gracc.jobs,
            "local_core_hours": verdict.local.core_hours,
            "gracc_core_hours": verdict.gracc.core_hours,
            "unexplained_core_hours": verdict.unexplained_core_hours,
            "unexplained_percent": verdict.unexplained_percent,
            "leading_cause": verdict.leading_cause,
            "accepted": bool(verdict.accepted),
            "caveat": verdict.caveat(usual_graccs),
        }
        for verdict in verdicts
    ]


@dataclass(repr=False, kw_only=True)
class Reconciled(Table, Reconciliation):
    """A row for each source and day. `days` has the whole verdicts, and `findings` the jobs."""


@dataclass(repr=False, kw_only=True)
class Checked(Table, CheckResult):
    """A row for each day that was checked. `open_days` and `alerts` say what needs attention."""

    news: list[News] = field(default_factory=list)
    """With `remember`: the verdicts and alerts that have changed since the last such check."""
    new_warnings: list[str] = field(default_factory=list)
    """With `remember`: the warnings that it did not have, and the sources that have gone stale."""
    new_errors: list[Exception] = field(default_factory=list)
    """With `remember`: the errors that are not among the alerts."""
