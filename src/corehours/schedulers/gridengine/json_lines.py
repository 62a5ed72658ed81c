"""Open Cluster Scheduler's `accounting.jsonl` and `reporting.jsonl`."""

from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from corehours.core.tables import Floats
from corehours.schedulers.chunk import numbers


def read_records(lines: pa.Array) -> list[dict[str, Any]]:
    """A line that is not a whole record gives an empty one."""
    return [_flatten(line) for line in lines.to_pylist()]


def is_other_type(record: dict[str, Any]) -> bool:
    """Whether it is one of `reporting`'s records on hosts, queues or events, and no job's usage."""
    return record.get("type", "acct") != "acct" and "exit_status" not in record


class JsonFields:
    def __init__(self, records: list[dict[str, Any]]) -> None:
        self._records = records

    def text(self, name: str) -> pa.Array:
        values = [record.get(name) for record in self._records]
        return pa.array([None if value is None else str(value) for value in values], pa.string())

    def label(self, name: str) -> pa.Array:
        return self.text(name).dictionary_encode()

    def number(self, name: str) -> Floats:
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
