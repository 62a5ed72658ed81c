"""An expectation's result as a verdict shows it and the lake keeps it."""

import math
import zlib
from string import Formatter
from typing import Any

from corehours.core.verdicts import FailedCheck, Outcome
from corehours.reconciliation.suites import Check, Result

_VALUES_SHOWN = 10
# `lake forget` could not find a person's arguments inside a message.
_NEVER_SHOWN = {"arguments"}


def failure(check: Check, result: Result) -> FailedCheck:
    """A failed check, with the suite's message or a default one, and the ids of a few jobs."""
    observed = None if _NEVER_SHOWN.intersection(check.columns) else result.observed
    is_of_jobs = bool(result.unexpected) and check.table != "days"
    if check.message:
        value = result.unexpected if is_of_jobs else observed
        message = _Message().format(check.message, **check.parameters | {"value": value})
    elif is_of_jobs:
        message = (
            f"{check.suite}: {result.expected} That fails for {result.unexpected:,} of the day's "
            f"{result.rows:,} {check.table}."
        )
    else:
        found = "" if observed is None else f" Found: {_shown(observed)}."
        message = f"{check.suite}: {result.expected}{found}"
    if result.job_ids:
        more = result.unexpected - len(result.job_ids)
        ids = ", ".join(result.job_ids) + (f" and {more:,} more" if more else "")
        message += f" See job{'s' * (result.unexpected > 1)} {ids}."
    return FailedCheck(
        check.suite,
        check.measure,
        message,
        check.counts_as,
        check.is_built_in,
        result.unexpected * is_of_jobs,
        [*result.job_ids],
        _identity(check, None if is_of_jobs else result.observed),
    )


def _identity(check: Check, observed: object) -> str:
    return f"{zlib.crc32(repr((check.as_written, _shown(observed))).encode()):08x}"


def not_run(check: Check, result: Result) -> FailedCheck:
    """For a check on findings where only totals were compared. If it could decide, the day is in doubt."""
    return FailedCheck(
        check.suite,
        check.measure,
        f"{check.suite}: {result.expected} That was not tested, as totals give no findings. Check "
        'the day job by job, or put "by_totals": "skip" in the suite\'s `meta`.',
        "warning" if check.counts_as == "warning" else "incomplete",
        check.is_built_in,
        identity=_identity(check, "not run"),
    )


def outcome(check: Check, result: Result) -> Outcome:
    """The part of a result that is stored for Data Docs."""
    is_number = isinstance(result.observed, int | float) and math.isfinite(result.observed)
    is_of_jobs = check.table != "days"
    return Outcome(
        suite=check.suite,
        note=result.expected,
        column=", ".join(check.columns),
        success=result.success,
        observed=float(result.observed) if is_number else None,
        rows=result.rows * is_of_jobs,
        unexpected=result.unexpected * is_of_jobs,
        job_ids=[*result.job_ids],
    )


class _Message(Formatter):
    """A format that does not fit the value, as when a mean has none, must not hide the failure."""

    def format_field(self, value: Any, format_spec: str) -> str:
        try:
            return format(value, format_spec) if format_spec else _shown(value)
        except TypeError, ValueError:
            return _shown(value)


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name} {_shown(each)}" for name, each in value.items())
    if isinstance(value, list):
        more = ", ..." * (len(value) > _VALUES_SHOWN)
        return ", ".join(map(_shown, value[:_VALUES_SHOWN])) + more or "none"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:,g}"
    return "no value" if value is None else str(value)
