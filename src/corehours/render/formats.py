"""Rows as a table, as CSV or as JSON."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Literal, TextIO

import orjson

from corehours.render import text

Format = Literal["table", "csv", "json"]
Row = Mapping[str, Any]

FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"
"""A spreadsheet would run text that starts so; an apostrophe before it keeps it text."""


def write(out: TextIO, style: Format, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Writes rows in a format. JSON has each row's every key; the others have `columns` only."""
    if style == "json":
        separator = "["
        for row in rows:
            out.write(f"{separator}\n{to_json(row)}")
            separator = ","
        out.write("[]\n" if separator == "[" else "\n]\n")
    elif style == "csv":
        writer = csv.writer(out, lineterminator="\r\n")
        writer.writerow(map(_csv_cell, columns))
        writer.writerows([_csv_cell(row.get(column)) for column in columns] for row in rows)
    else:
        print(text.table(columns, [[row.get(c) for c in columns] for row in rows]), file=out)


def to_json(value: object) -> str:
    """A value as JSON on one line. A duration becomes seconds, and an unknown type text."""
    options = orjson.OPT_UTC_Z | orjson.OPT_NON_STR_KEYS
    try:
        return orjson.dumps(value, _plain, options).decode()
    except orjson.JSONEncodeError:  # DuckDB's integers go to 128 bits.
        import json

        return json.dumps(value, default=_plain)


def flattened(row: Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A row's names and values, with each key of a nested object as a column of its own."""
    for key, value in row.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}_")
        else:
            yield f"{prefix}{key}", value


def _plain(value: object) -> object:
    if isinstance(value, timedelta):
        return value.total_seconds()
    return float(value) if isinstance(value, Decimal) else str(value)


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        return re.sub(FORMULA_START, r"'\1", value)
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    return to_json(value) if isinstance(value, list | dict) else value
