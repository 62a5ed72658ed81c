"""Open Cluster Scheduler's `accounting.jsonl`."""

from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from corehours.readers.chunk import numbers
from corehours.tables import Floats


class JsonFields:
    def __init__(self, lines: pa.Array) -> None:
        records = [_flatten(line) for line in lines.to_pylist()]
        self.unreadable = np.array([not record for record in records], bool)
        self._records = records

    def text(self, name: str) -> pa.Array:
        values = [record.get(name) for record in self._records]
        return pa.array([None if value is None else str(value) for value in values], pa.string())

    def label(self, name: str) -> pa.Array:
        return self.text(name).dictionary_encode()

    def number(self, name: str) -> Floats:
        try:
            return np.fromiter((record[name] for record in self._records), float)
        except (KeyError, TypeError, ValueError):
            return numbers(self.text(name))


def _flatten(line: str) -> dict[str, Any]:
    """One record with its usage groups (`rusage`, `eusage`, a site's own) beside the rest."""
    try:
        record: dict[str, Any] = orjson.loads(line)
        usage: dict[str, Any] = {}
        for group in record.pop("usage", {}).values():
            usage.update(group)
    except (ValueError, TypeError, AttributeError):
        return {}
    return usage | record
