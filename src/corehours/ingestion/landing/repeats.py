"""Keeps a job with a unique key to one row when its copies name different days.

A day's merge sees only that day's rows. A job cannot end before it is submitted, so only rows that
were submitted on an earlier day can have a copy there.
"""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from datetime import date
from functools import partial

import numpy as np
import pyarrow as pa

from corehours.core import periods, tables
from corehours.core.schema import RecordKey
from corehours.core.tables import Ints
from corehours.core.workers import ordered_map
from corehours.lake.commit import drop, rows_at
from corehours.lake.layout import Lake
from corehours.lake.merge import at_places, fingerprints, merge
from corehours.lake.places import Place
from corehours.lake.sources import read_state

_SUBMITTED = pa.schema([tables.JOBS.field("submit_time")])


@dataclass
class Arrivals:
    """The range of days of the jobs that one input gave in this run. Days are numbered from 1970."""

    earliest_day: float = np.inf
    """The first day on which one of the jobs was submitted, or ended."""
    latest_day: float = -np.inf
    partial_files: set[int] = field(default_factory=set)
    """The ids of the files that may have given partial ads."""

    def note(self, jobs: pa.Table) -> None:
        """Widens the range of days to take in these jobs."""
        ended, submitted = tables.record_times(jobs), tables.floats(jobs["submit_time"])
        earliest = np.fmin.reduce(np.fmin(ended, submitted), initial=np.inf)
        self.earliest_day = min(self.earliest_day, np.floor(earliest / periods.DAY_MS))
        latest = np.fmax.reduce(ended, initial=-np.inf)
        self.latest_day = max(self.latest_day, float(np.floor(latest / periods.DAY_MS)))


def drop_other_copies(lake: Lake, pool: Executor, source: str, read: Iterable[Arrivals]) -> int:
    """Keeps one row of each job that is on several days, and returns how many rows it removed."""
    earliest, latest = np.inf, -np.inf
    for arrivals in read:
        earliest, latest = min(earliest, arrivals.earliest_day), max(latest, arrivals.latest_day)
    days = [day for day in lake.days("jobs", source) if day and _number(day) >= earliest]
    if len(days) < 2:
        return 0
    key = read_state(lake, source).scheduler.key
    shared = _shared_keys(lake, pool, source, key, days, latest)
    return _keep_one_each(lake, source, key, shared) if shared else 0


def _number(day: date) -> int:
    return (day - periods.EPOCH).days


def _shared_keys(
    lake: Lake, pool: Executor, source: str, key: RecordKey, days: list[date], latest: float
) -> dict[date, Ints]:
    """For each day, the fingerprints of its keys that are on another day too."""
    columns = pa.schema(map(tables.JOBS.field, dict.fromkeys([*key.columns, "submit_time"])))

    def keys_of(day: date) -> tuple[Ints, Ints]:
        """Each row's fingerprint, and the day of its submission."""
        place, none = Place("jobs", source, day), np.zeros(0, np.int64)
        if _number(day) > latest:  # Nothing new here, so only a job that waited since then counts.
            submitted = (_submit_days(rows).min() for rows in rows_at(lake, place, _SUBMITTED))
            if min(submitted, default=np.inf) > latest:
                return none, none
        parts = [(fingerprints(r, key), _submit_days(r)) for r in rows_at(lake, place, columns)]
        keys, submit_days = map(np.concatenate, zip((none, none), *parts, strict=True))
        return keys, submit_days

    shared: dict[date, Ints] = {}
    waiting = np.zeros((3, 0), np.int64)  # Fingerprint, day of submission and day, of later rows.
    for day, (keys, submit_days) in zip(
        days[::-1], ordered_map(pool, keys_of, days[::-1]), strict=True
    ):
        waiting = waiting[:, waiting[1] <= _number(day)]
        if len(again := waiting[:, np.isin(waiting[0], keys)].T):
            for number in (_number(day), *np.unique(again[:, 2]).tolist()):
                on = periods.EPOCH + number * periods.DAY
                shared[on] = np.append(shared.get(on, again[:0, 0]), again[:, 0])
        rows = np.stack([keys, submit_days, np.full(len(keys), _number(day))])
        waiting = np.hstack([waiting, rows[:, submit_days < _number(day)]])
    return shared


def _submit_days(rows: pa.Table) -> Ints:
    """The day of each row's submission. A row without one is a partial ad, and gets a far-off day."""
    days = tables.day_numbers(tables.floats(rows["submit_time"]))
    return np.where(days == tables.UNDATED, np.iinfo(np.int32).max, days)


def _keep_one_each(lake: Lake, source: str, key: RecordKey, shared: dict[date, Ints]) -> int:
    copies = pa.concat_tables(
        rows.filter(np.isin(fingerprints(rows, key), keys))
        for day, keys in shared.items()
        for rows in rows_at(lake, Place("jobs", source, day))
    )
    kept, _ = merge(copies[:0], copies, key)
    copies_by_day, kept_by_day = (
        tables.split(rows, tables.day_numbers(tables.record_times(rows))) for rows in (copies, kept)
    )
    dropped = 0
    for number, rows in copies_by_day.items():
        beaten = rows.filter(~at_places(kept_by_day.get(number, kept[:0]), rows))
        if beaten.num_rows:
            place = Place("jobs", source, periods.EPOCH + number * periods.DAY)
            dropped += drop(lake, place, partial(at_places, beaten))
    return dropped
