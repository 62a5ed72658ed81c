"""Refuses an expectation that compares a column with a value that it can never have.

pandas finds no row for such a condition, and Great Expectations then lets the check pass.
"""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa

from corehours.reconciliation.suites import Check

_ONE_CLAUSE = re.compile(
    r"""\s*col\("(\w+)"\)\s*(?:\.notnull\(\)|[<>=!]=?\s*(?:date\()?("[^"]*"|'[^']*'|[-+.\deE]+)\)?)\s*""",
    re.IGNORECASE,
)

Comparison = tuple[str, Any]
"""A column, and a value or a list of values."""


def refuse_impossible(check: Check, columns: pa.Schema) -> None:
    """Raises CorehoursError for a value of another type than its column's."""
    found = [*_in_condition(check, check.kwargs.get("row_condition"))]
    if len(check.columns) == 1 and isinstance(check.kwargs.get("value_set"), list):
        listed = [value for value in check.kwargs["value_set"] if value is not None]
        found.append((check.columns[0], listed))
    for name, given in found:
        is_list = isinstance(given, list | tuple)
        for value in given if is_list else [given]:
            if name in columns.names and (
                fault := _fault(columns.field(name).type, value, is_list)
            ):
                raise check.error(
                    f"It compares `{name}` with {value!r}, which never matches. {fault}"
                )


def _fault(kind: pa.DataType, value: object, is_in_a_list: bool) -> str | None:
    if value is None:
        return "Ask for nulls with a condition of the type `nullity`, or with `.isnull()`."
    if pa.types.is_date(kind):
        is_a_day = isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value)
        return None if is_a_day else 'Write a day like "2026-03-02".'
    if pa.types.is_timestamp(kind):
        return "Compare times with < and >, not with a list." if is_in_a_list else None
    holds_text = pa.types.is_string(kind) or pa.types.is_dictionary(kind)
    if holds_text == isinstance(value, str):
        return None
    return "Put the value in quotes." if holds_text else "Write the value without quotes."


def _in_condition(check: Check, condition: object) -> Iterator[Comparison]:
    match condition:
        case str() if str(check.kwargs.get("condition_parser")).startswith("great_expectations"):
            # That parser reads one clause, and ignores whatever follows.
            if not (clause := _ONE_CLAUSE.fullmatch(condition)):
                raise check.error(
                    "The parser `great_expectations` reads only one comparison. For several, use "
                    "a condition of the type `and` or `or`."
                )
            yield from _in_pandas_text(f"{clause[1]} == {clause[2]}") if clause[2] else ()
        case str(text) | {"pass_through_filter": str(text)}:
            yield from _in_pandas_text(text)
        case {"conditions": list(parts)}:
            for part in parts:
                yield from _in_condition(check, part)
        case {"column": {"name": str(name)}, "parameter": value} if not isinstance(value, dict):
            yield name, value


def _in_pandas_text(text: str) -> Iterator[Comparison]:
    with suppress(SyntaxError, ValueError):  # pandas says what is wrong with it.
        # In a query, & and | bind as loosely as `and` and `or`.
        tree = ast.parse(text.replace("`", "").replace("&", " and ").replace("|", " or ").strip())
        for node in ast.walk(tree):
            match node:
                case (
                    ast.Compare(left=ast.Name(name), comparators=[other])
                    | ast.Compare(left=other, comparators=[ast.Name(name)])
                ):
                    with suppress(ValueError):
                        yield name, ast.literal_eval(other)
