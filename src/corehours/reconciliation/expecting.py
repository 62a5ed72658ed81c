"""Runs expectations on a table, for each day by itself. Only the process of judge.py imports this."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from corehours.reconciliation import gx_calls
from corehours.reconciliation.suites import Check, Result

JOBS_NAMED = 5

# Each judges a row without looking at any other, so one pass can serve many days.
_ROW_BY_ROW = (
    *(
        f"expect_column_values_to_{name}"
        for name in "be_between be_in_set not_be_in_set be_null not_be_null match_ not_match_".split()
    ),
    "expect_column_value_lengths_",
    "expect_column_pair_values_",
    "expect_multicolumn_sum_to_equal",
)
# A mean of no rows has no value, whereas their count and their sum are 0.
_NEEDS_ROWS = tuple(
    f"expect_column_{name}"
    for name in (
        "max_ min_ mean_ median_ stdev_ quantile_ most_common_ proportion_ kl_ value_z_ "
        "values_to_not_be_outliers"
    ).split()
)
# Else one null on any day would turn a column of integers into floats on all.
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


def run(checks: Sequence[Check], table: pa.Table, days: Sequence[date]) -> list[list[Result]]:
    """For each check, its result on each day. `table` is in the order of its column `day`."""
    # Great Expectations cannot compare two columns if one has pandas' own null.
    with_floats = table.cast(
        pa.schema(f.with_type(pa.float64()) if f.type in _NULLABLE else f for f in table.schema),
        safe=False,
    )
    results: dict[int, list[Result]] = {}
    for has_several, rows in ((False, table), (True, with_floats)):
        own = {
            n: check for n, check in enumerate(checks) if (len(check.columns) > 1) == has_several
        }
        if own:
            results.update(zip(own, _run([*own.values()], rows, days), strict=True))
    return [results[number] for number in range(len(checks))]


def _run(checks: Sequence[Check], table: pa.Table, days: Sequence[date]) -> list[list[Result]]:
    frame = _plain(_frame(table))
    for check in checks:  # Great Expectations does not take pandas' own text type for `str`.
        for name in check.columns if "_type" in check.type else ():
            if pd.api.types.is_string_dtype(frame[name].dtype):
                frame[name] = frame[name].astype(object)
    numbers = table["day"].to_numpy()
    starts = np.searchsorted(numbers, np.array(days, "datetime64[D]")).tolist()
    spans = list(zip(starts, [*starts[1:], len(frame)], strict=True))
    results: list[list[Result | None]] = [[None] * len(days) for _ in checks]
    together = [number for number, check in enumerate(checks) if _is_row_by_row(check)]
    answers = gx_calls.validate([checks[number] for number in together], frame)
    for number, answer in zip(together, answers, strict=True):
        results[number] = list(_by_day(checks[number], answer, frame, spans))
    for day, (start, stop) in enumerate(spans):
        left = [number for number, own in enumerate(results) if own[day] is None]
        if left:
            rows = _plain(frame.iloc[start:stop])
            answers = gx_calls.validate([checks[number] for number in left], rows)
            for number, answer in zip(left, answers, strict=True):
                results[number][day] = _of_one_day(checks[number], answer, rows)
    return [[result for result in own if result] for own in results]


def _frame(table: pa.Table) -> pd.DataFrame:
    """The day is text, since a suite's JSON has no other way to name one."""
    plain = pa.schema(
        field.with_type(pa.string())
        if pa.types.is_dictionary(field.type) or field.name == "day"
        else field
        for field in table.schema
    )
    return table.cast(plain).to_pandas(types_mapper=_NULLABLE.get, maps_as_pydicts="lossy")


def _plain(rows: pd.DataFrame) -> pd.DataFrame:
    """With NumPy's integers where none is null, on which more of pandas works, and faster."""
    whole = [name for name in rows if rows[name].dtype == "Int64" and not rows[name].hasnans]
    return rows.astype(dict.fromkeys(whole, "int64")).reset_index(drop=True)


def _is_row_by_row(check: Check) -> bool:
    """A condition in pandas' own words can look at other rows, as `cores > cores.mean()` does."""
    condition = check.kwargs.get("row_condition")
    is_free_text = isinstance(condition, str) or "pass_through" in json.dumps(condition)
    return check.type.startswith(_ROW_BY_ROW) and not is_free_text


def _by_day(
    check: Check, answer: gx_calls.Answer, frame: pd.DataFrame, spans: Sequence[tuple[int, int]]
) -> Iterator[Result | None]:
    """None for a day that has to be tested alone, because `mostly` goes by its own share."""
    answer.raise_if_unable(check)
    broken = np.sort(np.array(answer.unexpected_rows, np.int64))
    is_all_accounted_for = answer.unexpected == len(broken) and (answer.success or len(broken))
    for start, stop in spans:
        own = broken[np.searchsorted(broken, start) : np.searchsorted(broken, stop)] - start
        if len(spans) == 1:
            yield _of_one_day(check, answer, frame)
        elif not is_all_accounted_for or (len(own) and check.kwargs.get("mostly", 1) != 1):
            yield None
        else:
            share = replace(answer, success=not len(own), unexpected=len(own), unexpected_rows=own)
            yield _of_one_day(check, share, frame, start, stop)


def _of_one_day(
    check: Check,
    answer: gx_calls.Answer,
    frame: pd.DataFrame,
    start: int = 0,
    stop: int | None = None,
) -> Result:
    expected = gx_calls.sentence(check)
    if not answer.success and check.type.startswith(_NEEDS_ROWS) and _selects_none(check, frame):
        return Result(expected, None)
    answer.raise_if_unable(check)
    observed: Any = answer.observed
    if check.table == "days":
        if observed is None and len(check.columns) == 1 and "_values_" in check.type:
            observed = frame[check.columns[0]].iat[start]
            observed = float(observed) if isinstance(observed, float) else str(observed)
        return Result(expected, answer.success, observed)
    first = [start + row for row in answer.unexpected_rows[:JOBS_NAMED]]
    ids = frame["job_id"].iloc[first].dropna().tolist() if first else []
    rows = (len(frame) if stop is None else stop) - start
    return Result(expected, answer.success, observed, rows, answer.unexpected, ids)


def _selects_none(check: Check, frame: pd.DataFrame) -> bool:
    condition = {
        k: v for k, v in check.kwargs.items() if k in ("row_condition", "condition_parser")
    }
    count = replace(check, type="expect_table_row_count_to_equal", kwargs=condition | {"value": 0})
    [answer] = gx_calls.validate([count], frame)
    answer.raise_if_unable(check)
    return answer.success
