"""Checks each source over a period."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import pyarrow as pa

from corehours.config import Settings
from corehours.core import periods, tables, verdicts
from corehours.core.errors import CorehoursError
from corehours.core.periods import Period
from corehours.core.verdicts import Status, Verdict
from corehours.gracc.documents import Gracc
from corehours.gracc.opening import open_gracc
from corehours.lake import query, verdict_store
from corehours.lake.damage import DamageError
from corehours.lake.layout import Lake
from corehours.lake.writing import open_for_writing
from corehours.reconciliation import judge
from corehours.reconciliation.comparison import DAYS_AT_ONCE, Comparison


@dataclass
class Reconciliation:
    """The verdicts and findings of a period."""

    days: list[Verdict] = field(default_factory=list)
    """One verdict for each source and day."""
    findings: pa.Table = field(default_factory=tables.FINDINGS.empty_table, repr=False)
    """Every job that is not a plain match; `.to_pandas()` makes a data frame of it."""
    quarantined: set[str] = field(default_factory=set, repr=False)
    """The `gracc_id` of each missing job that is in GRACC's quarantine index."""
    warnings: list[str] = field(default_factory=list)
    errors: list[Exception] = field(default_factory=list)
    """What could not be read or checked. The other sources have their verdicts."""

    @property
    def status(self) -> Status:
        """The worst of the days that have not been accepted; `incomplete` if a source failed."""
        unfinished: list[Status] = ["incomplete"] if self.errors or not self.days else []
        return verdicts.worst([*(day.status for day in self.days if day.is_open), *unfinished])


def reconcile(
    settings: Settings,
    sources: Sequence[str],
    period: Period,
    location: str,
    probes: Sequence[str],
    result: Reconciliation,
    *,
    totals_first: bool = False,
) -> None:
    """Checks each source, and adds what it finds to `result`. One that fails stops no other."""
    judge.start()
    if (lake := Lake(settings.lake)).is_writable:
        lake = open_for_writing(settings)
        result.warnings += lake.warnings
    else:
        result.warnings.append(
            "You may only read this lake, so it is checked as it was last ingested, and nothing is stored."
        )
    with lake.lock("upkeep", shared=True), open_gracc(location, settings.gracc) as gracc:
        for name in sources:
            checker = _Checker(settings, name, gracc, location, probes, result)
            try:
                if totals_first:
                    checker.survey(period)
                else:
                    checker.check(period)
            except CorehoursError as error:
                result.errors.append(error)
    result.days.sort(key=lambda verdict: (verdict.source, verdict.day))


@dataclass
class _Checker:
    settings: Settings
    source: str
    gracc: Gracc
    location: str
    probes: Sequence[str]
    result: Reconciliation

    def check(self, period: Period) -> None:
        for part in period.parts(DAYS_AT_ONCE):
            with self._comparison(part) as comparison:
                self._publish(comparison, self._verdicts(comparison, totals=False))

    def survey(self, period: Period) -> None:
        """Job by job only on the days whose totals are not exactly those expected."""
        with self._comparison(period) as comparison:
            has_two_clocks = comparison.is_behind_entrypoint(self.probes)
        if has_two_clocks:  # They never give the same total.
            self.check(period)
            return
        with self._comparison(period) as comparison:
            days = self._verdicts(comparison, totals=True)
            differing = set()
            if not comparison.plan.lacks_entrypoint:
                # Totals can neither open a day nor close one, since they never replace its verdict.
                stored = verdict_store.read_verdicts(comparison.lake, self.source, period.first)
                differing = {v.day for v in (*days, *stored) if v.status != "ok"} & {*period.days}
                differing |= comparison.differing_days()
            self._publish(comparison, [verdict for verdict in days if verdict.day not in differing])
        for run in periods.runs_of(differing):
            self.check(run)

    @contextmanager
    def _comparison(self, period: Period) -> Iterator[Comparison]:
        settings = self.settings
        with query.scratch_database() as database:
            yield Comparison(
                database, Lake(settings.lake), settings, settings.source(self.source), period
            )

    def _verdicts(self, comparison: Comparison, *, totals: bool) -> list[Verdict]:
        now = periods.now()
        comparison.pull(self.gracc, self.location, self.probes, totals=totals)
        comparison.match(now)
        return comparison.validate(self.location, now, self.probes)

    def _publish(self, comparison: Comparison, days: list[Verdict]) -> None:
        findings, not_stored = comparison.publish(days)
        self.result.days += days
        self.result.quarantined |= comparison.quarantined_ids()
        self.result.findings = pa.concat_tables([self.result.findings, findings])
        warnings = [
            f"The stored verdicts of {self.source} {reason}, and stay as they are."
            for reason in sorted(not_stored)
        ]
        if comparison.period.first < (since := comparison.kept_since):
            warnings.append(
                f"{self.source} was pruned before {since}, so those days are not checked."
            )
        self.result.warnings += [each for each in warnings if each not in self.result.warnings]
        if damage := [each for _, each in comparison.damage]:
            error = DamageError.of(damage)
            if str(error) not in map(str, self.result.errors):
                self.result.errors.append(error)
