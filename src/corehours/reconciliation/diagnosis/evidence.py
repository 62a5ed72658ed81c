"""A day's jobs and documents, and what the patterns share in weighing and wording them."""

from collections import Counter
from collections.abc import Collection, Iterable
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
    """One day's rows of day_evidence.sql, which every pattern is given."""

    work: Workspace
    day: date
    rows: pa.Table
    causes: Collection[str]
    """All of the day's, with those that only totals show."""

    @property
    def resend(self) -> str:
        """The command that writes this day's missing jobs and ticket file."""
        return resend_command(self.day, self.day)

    @property
    def probes(self) -> list[str]:
        """The probes that count on this day."""
        return self.work.probes.get(self.day, [])

    def of(self, cause: str) -> pa.Table:
        """The rows with that cause."""
        return self.rows.filter(pc.equal(self.rows["cause"], cause))


def clock(milliseconds: float) -> str:
    """The time of day in UTC, like 03:07."""
    return f"{periods.from_ms(milliseconds):%H:%M}"


def share(some: int, of: int, noun: str) -> str:
    """Words like "All 52 missing jobs", or "40 of the 52 missing jobs"."""
    return f"All {of:,} {noun}" if some == of > 1 else f"{some:,} of the {of:,} {noun}"


def commonest(values: pa.ChunkedArray) -> tuple[Any, int]:
    """A value that most rows have, and how many do; 0 if there is none."""
    [(value, count)] = Counter(values.to_pylist()).most_common(1) or [(None, 0)]
    return value, count if count >= max(FEWEST_JOBS, LEAST_SHARE * len(values)) else 0


def listed(values: Iterable[str | None]) -> str:
    """The first five distinct names, and how many more there are."""
    names = sorted(map(str, set(values)))
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(names[:5]) + more
