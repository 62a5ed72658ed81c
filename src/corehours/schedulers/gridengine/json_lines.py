"""Open Cluster Scheduler's `accounting.jsonl` and `reporting.jsonl`."""

from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from corehours.core.tables import Floats
from corehours.schedulers.chunk import numbers


def read_records(lines: pa.Array) -> list[dict[str, Any]]:
    """Each line as a flat dictionary, which is empty if the line is not a whole record."""
    return [_flatten(line) for line in lines.to_pylist()]


def is_other_type(record: dict[str, Any]) -> bool:
    """Whether a record of `reporting` is about a host, a queue or an event, and not a job's usage."""
    return record.get("type", "acct") != "acct" and "exit_status" not in record


class JsonFields:
    """The fields of JSON records, by name."""

    def __init__(self, records: list[dict[str, Any]]) -> None:
        self._records = records

    def text(self, name: str) -> pa.Array:
        """A field as text; null where the record lacks it."""
        values = [record.get(name) for record in self._records]
        return pa.array([None if value is None else str(value) for value in values], pa.string())

    def label(self, name: str) -> pa.Array:
        """A field as dictionary-encoded text."""
        return self.text(name).dictionary_encode()

    def number(self, name: str) -> Floats:
        """A field as numbers; NaN where it is absent or no number."""
        try:
            return np.fromiter((record[name] for record in self._records), float)
        except KeyError, TypeError, ValueError:
            return numbers(self.text(name))


def _flatten(line: str) -> dict[str, Any]:
    """One record with its usage groups (`rusage`, `eusage`, a site's own) beside the rest."""
    try:
        record: dict[str, Any] = orjson.loads(line)
        if is_other_type(record):
            return record
        usage: dict[str, Any] = {}
        for group in record.pop("usage", {}).values():
            usage.update(group)
    except ValueError, TypeError, AttributeError:
        return {}
    return usage | record
