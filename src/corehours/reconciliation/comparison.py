"""One source and period against GRACC, in four steps: pull, match, validate, publish."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from corehours.core import periods, tables, verdicts
from corehours.core.errors import CorehoursError
from corehours.core.verdicts import Verdict
from corehours.gracc.documents import Gracc, Search
from corehours.lake import acceptance, failure_store, verdict_store
from corehours.lake.coverage_store import read_schedds
from corehours.lake.writing import writing_to
from corehours.reconciliation import loading, matching, measures, unpaired, validation
from corehours.reconciliation.diagnosis import diagnose, diagnose_totals, renamed_probes
from corehours.reconciliation.pulling import Pull
from corehours.reconciliation.pulling_nearby import pull_nearby
from corehours.reconciliation.workspace import Plan, Workspace
from corehours.schedulers.registry import ENTRYPOINT, is_entrypoint_probe

DAYS_AT_ONCE = 62
"""A longer period is checked in parts, which saves memory and changes no verdict."""


class Comparison(Workspace):
    """The steps may run in different processes, one after another, on the same database file."""

    def given_probes(self, typed: Sequence[str] = ()) -> Sequence[str]:
        """The probes of --probe, or else the config's for the source or for its entrypoint."""
        return typed or self.source.probes or self.settings.source(self.source.via).probes

    def pull(
        self, gracc: Gracc, location: str, probes: Sequence[str] = (), *, totals: bool = False
    ) -> None:
        """Loads the source's side, and fetches GRACC's. `totals` asks for sums, not documents."""
        given = self.given_probes(probes)
        is_hosted_pool = self._is_hosted_pool(gracc, given)
        lacks_entrypoint = is_hosted_pool or self._is_behind_unread_entrypoint(given)
        if lacks_entrypoint and not given:
            raise CorehoursError(
                f"Source {self.source.via!r}, the entrypoint of {self.source.name!r}, has no history. "
                f'Give it a `path`; or `probes = ["{ENTRYPOINT.entrypoint_probe}HOST"]`, to do without.'
            )
        plan = Plan(
            "totals" if totals or is_hosted_pool else "jobs", lacks_entrypoint, is_hosted_pool
        )
        schedds = loading.load(self, plan)
        loading.refuse_doubtful_users(self)
        pull = Pull(self, gracc, location, given, schedds, remembers=self.lake.is_writable)
        if plan.compares == "totals":
            pull.totals()
        elif plan.pairs_by_times:
            pull_nearby(self, pull)
        else:
            pull.documents()

    def look_up(
        self, gracc: Gracc, location: str, job_ids: Sequence[str], *, with_undated: bool
    ) -> None:
        """The pull for a question about single jobs. It does not doubt `users`, and stores nothing."""
        given = self.given_probes()
        lacks_entrypoint = self._is_behind_unread_entrypoint(given)
        can_pair = given and not with_undated
        plan = Plan("nothing" if lacks_entrypoint and not can_pair else "jobs", lacks_entrypoint)
        schedds = loading.load(self, plan, with_undated=with_undated)
        pull = Pull(self, gracc, location, given, schedds, remembers=False)
        if plan.pairs_by_times:
            pull_nearby(self, pull)
        elif lacks_entrypoint:
            pull.probes_only()
        else:
            pull.documents(job_ids, with_undated=with_undated)

    def is_behind_entrypoint(self, typed: Sequence[str] = ()) -> bool:
        """Whether the source is a cluster that an entrypoint reports, by `via` or by its probes."""
        probes = self.given_probes(typed)
        has_their_probes = bool(probes) and all(map(is_entrypoint_probe, probes))
        return bool(self.source.via) or (self.is_cluster and has_their_probes)

    def _is_behind_unread_entrypoint(self, probes: Sequence[str]) -> bool:
        is_behind_one = self.is_cluster and self.is_behind_entrypoint(probes)
        return is_behind_one and not self.has_entrypoint_history

    def _is_hosted_pool(self, gracc: Gracc, probes: Sequence[str]) -> bool:
        """Whether an entrypoint's probe reported jobs in the history's last month, but none by its ids."""
        schedds = sorted(read_schedds(self.lake, self.source.name))
        is_at_another_host = all(
            is_entrypoint_probe(probe) and probe.partition(":")[2] not in schedds
            for probe in probes
        )
        if not (probes and schedds and self.state.times and is_at_another_host):
            return False
        newest = self.state.times[-1]
        theirs = Search(probes, ended=(newest - 30 * periods.DAY_MS, newest + 1))
        own = replace(theirs, origins=list(map(self.state.scheduler.ids.origin, schedds)))
        return not gracc.credited(own).num_rows and bool(gracc.credited(theirs).num_rows)

    def match(self, now: datetime) -> None:
        """Makes the books. A job that left the queue shortly before `now` may still arrive."""
        matching.match(self, now)

    def quarantined_ids(self) -> set[str]:
        """After a match of jobs: the missing ones that are in GRACC's quarantine index."""
        if self.plan.compares != "jobs":
            return set()
        found = self.database.sql("SELECT gracc_id FROM books WHERE quarantine_reason IS NOT NULL")
        return {gracc_id for [gracc_id] in found.fetchall()}

    def differing_days(self) -> set[date]:
        """After a pull of totals: the period's days that have to be checked job by job."""
        with self.lake.reading():
            start, stop = self.row("expected_ends")
            days = self.column("differing_days", start_ms=start, stop_ms=stop)
        return set(days).intersection(self.period.days)

    def validate(self, location: str, now: datetime, typed: Sequence[str] = ()) -> list[Verdict]:
        """A verdict for each day that is neither damaged nor pruned. `typed` are from --probe."""
        checks, plan = self.settings.checks, self.plan
        by_totals, is_hosted = plan.compares == "totals", plan.is_hosted_pool
        tolerance = checks.totals_tolerance_percent if is_hosted else checks.tolerance_percent
        damaged, since = dict(self.damage), self.kept_since
        days = [d for d in measures.day_books(self, now) if d.day >= since and d.day not in damaged]
        if not days:
            return []
        if plan.pairs_by_times:
            unpaired.add_to(self, days)
        were_typed = bool(typed) and set(typed) != set(self.given_probes())
        notes = (diagnose_totals if by_totals else diagnose)(self, days)
        is_trial = verdict_store.is_trial(self.settings, self.source.name, location)
        results = validation.validate(self, days, None if by_totals else self._findings, tolerance)
        made = [
            Verdict(
                source=self.source.name,
                day=books.day,
                status=result.status,
                local=books.local,
                gracc=books.gracc,
                unexplained_core_hours=books.unexplained_core_hours,
                unexplained_percent=books.unexplained_percent,
                causes=books.causes,
                failed_checks=result.failed,
                probes=self.probes.get(books.day, []),
                checked_against=location,
                checked_at=now,
                is_trial=is_trial or (were_typed and bool(self.given_probes())),
                probes_were_typed=were_typed,
                rejected_records=int(books.measures["rejected_records"]),
                summary_core_hours=books.summary_core_hours,
                uncovered_seconds=books.measures["gap_seconds"] + books.measures["outside_seconds"],
                compared="totals" if by_totals or "unpaired" in books.causes else "jobs",
                unpaired_percent=books.unpaired_percent,
                diagnosis=notes.get(books.day, []),
                validation=result.outcomes,
            )
            for books, result in zip(days, results, strict=True)
        ]
        renamed = {} if by_totals else renamed_probes(self)
        for verdict in made:
            if sentences := renamed.get(verdict.day):
                # A new name explains no drift, so it must not stand in for the next step.
                lacks_a_step = verdict.status == "drift" and not verdict.diagnosis
                after = [verdict.next_step] if lacks_a_step else verdict.diagnosis
                verdict.diagnosis = [*sentences, *after]
        return made

    @cached_property
    def _findings(self) -> pa.Table:
        drift = verdicts.causes_that_count_as("drift")
        return self.table("findings", drift=drift).cast(tables.FINDINGS)

    def publish(self, days: Sequence[Verdict]) -> tuple[pa.Table, set[str]]:
        """Stores the verdicts with their findings. Returns those, and why any verdict was not stored."""
        findings = tables.FINDINGS.empty_table()
        if self.plan.compares == "jobs":
            found = self._findings
            findings = tables.select(
                found,
                tables.mask(pc.is_in(found["day"], pa.array([d.day for d in days], pa.date32()))),
            )
        by_day = tables.split(findings, findings["day"].cast(pa.int32()).to_numpy())
        begun = [
            (day, by_day.get((day.day - periods.EPOCH).days, findings[:0]))
            for day in days
            if day.day <= day.checked_at.date()
        ]
        if not self.lake.is_writable:
            for day, own in begun:
                day.accepted = acceptance.sign_off_in_force(self.lake, day, own)
            return findings, set()
        with writing_to(self.settings.lake):
            not_stored = verdict_store.store(self.lake, begun, self.settings.configured_gracc)
            if not (not_stored or any(day.is_trial for day in days)):
                checked = set(self.period.days) - dict(self.damage).keys()
                elsewhere = {day.checked_against for day in days} - self.settings.usual_graccs
                failure_store.clear(self.lake, self.source.name, "check", checked, *elsewhere)
        return findings, not_stored
