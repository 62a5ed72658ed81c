"""A day's jobs and documents, and what the patterns share in weighing and wording them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corehours.core import periods
from corehours.core.verdicts import resend_command
from corehours.reconciliation.workspace import Workspace

FEWEST_JOBS = 3
"""Fewer jobs than this make no pattern."""
LEAST_SHARE = 0.8
"""The share of a cause's jobs that a pattern has to cover."""


@dataclass
class Evidence:
    work: Workspace
    day: date
    rows: pa.Table

    @property
    def resend(self) -> str:
        return resend_command(self.day, self.day)

    @property
    def probes(self) -> list[str]:
        return self.work.probes.get(self.day, [])

    def of(self, cause: str) -> pa.Table:
        return self.rows.filter(pc.equal(self.rows["cause"], cause))


def clock(milliseconds: float) -> str:
    return f"{periods.from_ms(milliseconds):%H:%M}"


def share(some: int, of: int, noun: str) -> str:
    return f"All {of:,} {noun}" if some == of > 1 else f"{some:,} of the {of:,} {noun}"


def commonest(values: pa.ChunkedArray) -> tuple[Any, int]:
    """A value that most rows have, and how many do; 0 if there is none."""
    [(value, count)] = Counter(values.to_pylist()).most_common(1) or [(None, 0)]
    return value, count if count >= max(FEWEST_JOBS, LEAST_SHARE * len(values)) else 0


def listed(values: Iterable[str | None]) -> str:
    names = sorted(map(str, set(values)))
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(names[:5]) + more
