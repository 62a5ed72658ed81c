"""Tests each day against the suites, and words what failed. The suites alone decide its status."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa

from corehours.core import tables
from corehours.core.verdicts import FailedCheck, Outcome, Status, worst
from corehours.lake import scrubbing
from corehours.lake.description import read_description
from corehours.lake.forgotten import Forgotten
from corehours.reconciliation import comparands, judge, suite_tables, suites, wording
from corehours.reconciliation.measures import DayBooks
from corehours.reconciliation.suites import Check, Result
from corehours.reconciliation.workspace import Workspace

_MAY_NAME_PEOPLE = ("value_set", "regex", "regex_list", "row_condition")


@dataclass
class Validation:
    """What the suites made of one day."""

    failed: list[FailedCheck] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def status(self) -> Status:
        """The worst that any failed check counts as."""
        return worst(check.counts_as for check in self.failed if check.counts_as != "warning")


def validate(
    work: Workspace, days: Sequence[DayBooks], findings: pa.Table | None, tolerance_percent: float
) -> list[Validation]:
    """One result for each day. `findings` is None where only totals were compared.

    An expectation that cannot run raises CorehoursError, so that no day gets a verdict without it.
    """
    forgotten = Forgotten(read_description(work.lake).forgotten)
    configured = work.settings.checks
    tolerances = {
        "tolerance_percent": tolerance_percent,
        "totals_tolerance_percent": configured.totals_tolerance_percent,
    }
    checks = [
        _with_stand_ins(check, forgotten) for check in suites.load(configured.suites, tolerances)
    ]
    validations = []
    for batch in suite_tables.in_batches(days):
        results = dict(_results(work, checks, batch, findings))
        for number in range(len(batch)):
            validations.append(day := Validation())
            for place, check in enumerate(checks):
                result = results[place][number]
                if findings is None and check.table == "findings":
                    day.outcomes.append(wording.outcome(check, Result(result.expected, None)))
                    if check.by_totals != "skip":
                        day.failed.append(wording.not_run(check, result))
                else:
                    day.outcomes.append(wording.outcome(check, result))
                    if result.success is False:
                        day.failed.append(wording.failure(check, result))
    if forgotten.people:
        _take_out_names(validations, forgotten)
    return validations


def _results(
    work: Workspace, checks: Sequence[Check], days: Sequence[DayBooks], findings: pa.Table | None
) -> Iterator[tuple[int, list[Result]]]:
    """Each check's place in the list, with its result on each day."""
    for table in dict.fromkeys(check.table for check in checks):
        own = {place: check for place, check in enumerate(checks) if check.table == table}
        rows = _rows(work, table, [*own.values()], days, findings)
        for check in own.values():
            comparands.refuse_impossible(check, rows.schema)
        run = "corehours.reconciliation.expecting:run"
        results = judge.call(run, [*own.values()], rows, [books.day for books in days])
        yield from zip(own, results, strict=True)


def _rows(
    work: Workspace,
    table: str,
    checks: Sequence[Check],
    days: Sequence[DayBooks],
    findings: pa.Table | None,
) -> pa.Table:
    if table == "jobs":
        columns = suite_tables.needed(checks, suite_tables.JOB_COLUMNS)
        return suite_tables.jobs(work, days, {*columns, "job_id"})
    if table == "findings":
        # By totals they run on no rows, so that a mistake in the file is an error there too.
        rows = tables.FINDINGS.empty_table() if findings is None else findings
        columns = suite_tables.needed(checks, rows.column_names)
        kept = [name for name in rows.column_names if name in (*columns, "job_id")]
        return suite_tables.of_days(rows.select(kept), days)
    rows = suite_tables.days(work.source.name, days)
    # Great Expectations takes NaN for a missing value, and lets those pass.
    for check in checks:
        for name in check.columns:
            if any(math.isnan(books.measures.get(name, 0)) for books in days):
                raise check.error(
                    f"The figure {name} is not a number, which is a bug in corehours."
                )
    return rows.select(suite_tables.needed(checks, rows.column_names))


def _with_stand_ins(check: Check, forgotten: Forgotten) -> Check:
    """A check that names someone goes on picking their jobs after `lake forget`, as `users` does."""
    if not forgotten.people:
        return check
    keys = [key for key in _MAY_NAME_PEOPLE if key in check.kwargs]
    texts = [json.dumps(check.kwargs[key], ensure_ascii=False) for key in keys]
    renamed = map(json.loads, scrubbing.sentences(forgotten, texts))
    return replace(check, kwargs=check.kwargs | dict(zip(keys, renamed, strict=True)))


def _take_out_names(days: Sequence[Validation], forgotten: Forgotten) -> None:
    """A suite's file may still name someone whom the lake has forgotten."""
    failed = [check for day in days for check in day.failed]
    outcomes = [outcome for day in days for outcome in day.outcomes]
    texts = [*{*(check.message for check in failed), *(outcome.note for outcome in outcomes)}]
    clean = dict(zip(texts, scrubbing.sentences(forgotten, texts), strict=True))
    for check in failed:
        check.message = clean[check.message]
    for outcome in outcomes:
        outcome.note = clean[outcome.note]
