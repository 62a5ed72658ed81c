"""One reconciliation: pull, match, validate and publish, for each source."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from corehours import periods, verdicts
from corehours.config import Settings
from corehours.errors import CorehoursError
from corehours.gracc.documents import Gracc
from corehours.gracc.opening import open_gracc
from corehours.lake import query, verdict_store
from corehours.lake.layout import Lake, writing_to
from corehours.lake.sources import editing_state
from corehours.periods import Period
from corehours.reconciliation import judge
from corehours.reconciliation.matching import Matching
from corehours.reconciliation.measures import day_books
from corehours.verdicts import Status, Verdict


@dataclass
class Reconciliation:
    days: list[Verdict] = field(default_factory=list)
    """One verdict for each source and day."""
    warnings: list[str] = field(default_factory=list)
    errors: list[Exception] = field(default_factory=list)
    """What could not be read or checked. The other sources have their verdicts."""
    _findings: list[pa.Table] = field(default_factory=list, repr=False)

    @property
    def findings(self) -> pa.Table:
        """Every job that is not a plain match; `.to_pandas()` makes a data frame of it."""
        return pa.concat_tables(self._findings) if self._findings else pa.table({})

    @property
    def status(self) -> Status:
        """Days that were accepted do not count."""
        unfinished: list[Status] = ["incomplete"] if self.errors or not self.days else []
        return verdicts.worst([*(day.status for day in self.days if day.is_open), *unfinished])


def reconcile(
    settings: Settings,
    sources: Sequence[str],
    period: Period,
    location: str,
    probes: Sequence[str] = (),
    into: Reconciliation | None = None,
) -> Reconciliation:
    judge.start()
    lake, now, result = Lake(settings.lake), periods.now(), into or Reconciliation()
    with open_gracc(location, settings.gracc) as gracc:
        for name in sources:
            try:
                with query.scratch_database() as database:
                    matching = Matching(database, lake, settings, settings.source(name), period)
                    matching.load()
                    pull(matching, gracc, location, probes)
                    matching.match(now)
                    days = validate(matching, location, now)
                    result._findings.append(publish(matching, days, result.warnings))
                    result.days += days
            except CorehoursError as error:
                result.errors.append(error)
    return result


def pull(matching: Matching, gracc: Gracc, location: str, probes: Sequence[str] = ()) -> None:
    given, remembered = probes or matching.source.probes, matching.state.probes.get(location, [])
    matching.pull(gracc, given, remembered)
    if not given and set(matching.probes) != set(remembered):
        with (
            writing_to(matching.settings.lake),
            editing_state(matching.lake, matching.source.name) as state,
        ):
            state.probes[location] = list(
                dict.fromkeys(state.probes.get(location, []) + matching.probes)
            )


def validate(matching: Matching, location: str, now: datetime) -> list[Verdict]:
    days = day_books(matching, now)
    failed = judge.judge([day.measures for day in days], matching.settings.checks.tolerance_percent)
    probes = matching.probes
    return [
        Verdict(
            source=matching.source.name,
            day=books.day,
            status=judge.status_of(checks),
            local=books.local,
            gracc=books.gracc,
            unexplained_core_hours=books.unexplained_core_hours,
            unexplained_percent=books.measures["unexplained_percent"],
            causes=books.causes,
            failed_checks=checks,
            probes=probes,
            checked_against=location,
            checked_at=now,
        )
        for books, checks in zip(days, failed, strict=True)
    ]


def publish(matching: Matching, days: Sequence[Verdict], warnings: list[str]) -> pa.Table:
    """Stores the verdicts with their findings, and returns the findings."""
    name, configured = matching.source.name, matching.settings.configured_gracc
    drift = verdicts.causes_that_count_as("drift")
    findings = query.relation(
        matching.database, "reconcile/findings", source=name, drift=drift
    ).to_arrow_table()
    with writing_to(matching.settings.lake):
        kept = [
            verdict_store.store(
                matching.lake, day, findings.filter(pc.equal(findings["day"], day.day)), configured
            )
            for day in days
        ]
    if not all(kept) and days[0].checked_against != configured:
        warnings.append(
            f"The stored verdicts of {name} are from another GRACC, and stay as they are."
        )
    return findings
