"""One source and period against GRACC, in four steps: pull, match, validate, publish."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from corehours.core import periods, spans, tables, verdicts
from corehours.core.errors import CorehoursError
from corehours.core.verdicts import Verdict
from corehours.gracc.documents import Gracc, Search
from corehours.lake import acceptance, failure_store, verdict_store
from corehours.lake.coverage_store import read_schedds
from corehours.lake.damage import DamageError
from corehours.lake.writing import writing_to
from corehours.reconciliation import judge, measures
from corehours.reconciliation.diagnosis import diagnose, diagnose_totals
from corehours.reconciliation.pulling import Pull
from corehours.reconciliation.workspace import Workspace

DAYS_AT_ONCE = 62
"""A longer period is checked in parts, which saves memory and changes no verdict."""


class Comparison(Workspace):
    def given_probes(self, probes: Sequence[str]) -> Sequence[str]:
        return probes or self.source.probes or self.settings.source(self.source.via).probes

    def lacks_entrypoint(self, probes: Sequence[str]) -> bool:
        """Whether GRACC knows the cluster's jobs only by ids that there is no history of."""
        if self.has_table("hosted_pool"):
            return True
        by_entrypoint = [probe.startswith("htcondor-ce:") for probe in self.given_probes(probes)]
        is_behind_one = bool(self.source.via) or (bool(by_entrypoint) and all(by_entrypoint))
        return self.state.kind == "gridengine" and is_behind_one and not self.has_entrypoint_history

    def pull(
        self, gracc: Gracc, location: str, probes: Sequence[str] = (), *, totals: bool = False
    ) -> None:
        given = self.given_probes(probes)
        if self._is_hosted_pool(gracc, given):
            self.run("hosted_pool")
        if self.lacks_entrypoint(probes):
            totals = True
            if not given:
                raise CorehoursError(
                    f"Source {self.source.via!r}, the entrypoint of {self.source.name!r}, has no "
                    'history. Give it a `path`; or `probes = ["htcondor-ce:HOST"]`, to compare totals.'
                )
        self.load(hold_jobs=not totals)
        self.refuse_unknown_users()
        self.refuse_doubt_of_the_forgotten()
        pull = Pull(self, gracc, location, given, remembers=self.lake.is_writable)
        if totals:
            pull.totals(own_ids=not self.lacks_entrypoint(probes))
        else:
            pull.documents()

    def _is_hosted_pool(self, gracc: Gracc, probes: Sequence[str]) -> bool:
        """Whether an entrypoint's probe reported jobs in the history's last month, but none by its ids."""
        schedds = sorted(read_schedds(self.lake, self.source.name))
        is_at_another_host = all(
            probe.startswith("htcondor-ce:") and probe.partition(":")[2] not in schedds
            for probe in probes
        )
        if not (probes and schedds and self.state.times and is_at_another_host):
            return False
        theirs = Search(
            probes, ended=(self.state.times[-1] - 30 * periods.DAY_MS, self.state.times[-1] + 1)
        )
        own = replace(theirs, origins=[f"condor.{schedd}#" for schedd in schedds])
        return not gracc.credited(own).num_rows and bool(gracc.credited(theirs).num_rows)

    def look_up(self, gracc: Gracc, location: str, job_ids: Sequence[str]) -> None:
        """The pull for a question about single jobs, which refuses nothing and stores nothing."""
        self.load()
        pull = Pull(self, gracc, location, self.given_probes(()), remembers=False)
        pull.probes_only() if self.lacks_entrypoint(()) else pull.documents(job_ids)

    def differing_days(self) -> set[date]:
        """After a pull of totals: the period's days that have to be checked job by job."""
        with self.lake.reading():
            [(start, stop)] = self.run("expected_hours").fetchall()
            days = self.column("differing_days", start_ms=start, stop_ms=stop)
        return set(days).intersection(self.period.days)

    @property
    def by_totals(self) -> bool:
        return self.has_table("gracc_hours")

    def match(self, now: datetime) -> None:
        """All or nothing, and only once, so that a scheduler may retry it."""
        if not self.has_table("documents") or self.has_table("books"):
            return
        self.database.begin()
        for own in (True, False):
            for likeness in ("all", "end", "start", "id"):
                if (own and likeness == "all") or own in self.column("open_documents"):
                    self.run("pair", own=own, likeness=likeness)
        pending_since = periods.to_ms(now - timedelta(hours=self.settings.gracc.lag_hours))
        with self.lake.reading():
            self.run("recent_records", pending_since=pending_since, now=periods.to_ms(now))
        self._mark_blind_spots()
        self.run(
            "causes",
            pending_since=pending_since,
            others_origins=self._others_origins(),
            may_have_local_users=self.may_have_local_users,
            line_ends_earlier_ms=1000 * self.source.clock_tolerance_seconds * bool(self.source.via),
        )
        self.run("entries")
        self.run("credit", summarised_until=periods.to_ms(now - measures.SUMMARY_CATCHES_UP))
        self.database.commit()

    def _others_origins(self) -> list[str]:
        """How the ids begin of the schedds that only other sources hold."""
        own, others = read_schedds(self.lake, self.reported_source), set[str]()
        for name in self.lake.source_names() if own else ():
            with suppress(DamageError):
                others.update(read_schedds(self.lake, name))
        return [f"condor.{schedd}#" for schedd in others - own]

    def _mark_blind_spots(self) -> None:
        known = self.coverage
        unreadable = self.database.sql("SELECT start_ms, stop_ms FROM unreadable").fetchall()
        start, end = self.period.milliseconds
        # A period's ingest lands all that GRACC dates in it, but not a job's other runs or its ad.
        skipped = known.unread if self.source.via else []
        doubtful = (*known.unknown, *known.completed_only)
        probes = (probe for of_a_day in self.probes.values() for probe in of_a_day)
        has_entrypoint = self.source.via or any(each.startswith("htcondor-ce:") for each in probes)
        self.run(
            "blind_spots",
            narrow=spans.within(known.unknown, (start - periods.DAY_MS, end + periods.DAY_MS)),
            wide=spans.union([*known.more_than_pauses, *unreadable, *skipped]),
            skipped=known.unread if has_entrypoint else [],
            long_pauses=[
                (s, e) for s, e in doubtful if e > start and e - s > 10 * periods.MINUTE_MS
            ],
            days_without_removed_jobs=[*filter(known.lacks_removed_jobs, self.period.days)],
        )

    def validate(self, location: str, now: datetime, typed: Sequence[str] = ()) -> list[Verdict]:
        """For each day but those that are damaged or pruned. `typed` are the probes of --probe."""
        checks, by_totals = self.settings.checks, self.by_totals
        is_hosted = by_totals and self.lacks_entrypoint(self.probes.get(self.period.first, ()))
        tolerance = checks.totals_tolerance_percent if is_hosted else checks.tolerance_percent
        damaged, since = dict(self.damage), self.kept_since
        days = [d for d in measures.day_books(self, now) if d.day >= since and d.day not in damaged]
        if not days:
            return []
        were_typed = bool(typed) and set(typed) != set(self.given_probes(()))
        notes = (diagnose_totals if by_totals else diagnose)(self, days)
        is_trial = verdict_store.is_trial(self.settings, self.source.name, location)
        failed = judge.judge([day.measures for day in days], tolerance)
        return [
            Verdict(
                source=self.source.name,
                day=books.day,
                status=judge.status_of(failures),
                local=books.local,
                gracc=books.gracc,
                unexplained_core_hours=books.unexplained_core_hours,
                unexplained_percent=books.measures["unexplained_percent"],
                causes=books.causes,
                failed_checks=failures,
                probes=self.probes.get(books.day, []),
                checked_against=location,
                checked_at=now,
                is_trial=is_trial or (were_typed and bool(self.given_probes(()))),
                probes_were_typed=were_typed,
                rejected_records=int(books.measures["rejected_records"]),
                summary_core_hours=books.summary_core_hours,
                uncovered_seconds=books.measures["gap_seconds"] + books.measures["outside_seconds"],
                compared="totals" if by_totals else "jobs",
                diagnosis=notes.get(books.day, []),
            )
            for books, failures in zip(days, failed, strict=True)
        ]

    def publish(self, days: Sequence[Verdict]) -> tuple[pa.Table, set[str]]:
        """Stores the verdicts with their findings. Returns those, and why any verdict was not stored."""
        findings = tables.FINDINGS.empty_table()
        if not self.by_totals:
            drift = verdicts.causes_that_count_as("drift")
            found = self.table("findings", source=self.source.name, drift=drift).cast(
                tables.FINDINGS
            )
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
                day.accepted = acceptance.still_standing(self.lake, day, own)
            return findings, set()
        with writing_to(self.settings.lake):
            not_stored = verdict_store.store(self.lake, begun, self.settings.configured_gracc)
            if not (not_stored or any(day.is_trial for day in days)):
                checked = set(self.period.days) - dict(self.damage).keys()
                elsewhere = {day.checked_against for day in days} - self.settings.usual_graccs
                failure_store.clear(self.lake, self.source.name, "check", checked, *elsewhere)
        return findings, not_stored
