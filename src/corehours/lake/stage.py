"""Holds a run's rows until their day is complete, so that each day's file is written once."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from corehours import periods, schema, tables
from corehours.lake.commit import land
from corehours.lake.layout import Lake
from corehours.lake.spill import Spill
from corehours.tables import Ints, split
from corehours.workers import WORKERS

BYTES_IN_MEMORY = 160 * 2**20
_QUIET_SHARE = 0.3
"""A day lands once this much of the memory has been filled with other days' rows."""
_FEW_DAYS = 64


class Stage:
    """History is nearly in order, so most days land as the run moves on; the rest wait on disk."""

    def __init__(
        self,
        lake: Lake,
        pool: Executor,
        layout: pa.Schema,
        key: schema.RecordKey,
        file_of: Callable[[int], Path],
    ) -> None:
        self._lake, self._pool, self._layout = lake, pool, layout
        self._key, self._file_of = key, file_of
        self._held: dict[int, list[pa.Table]] = {}
        self._scattered: list[tuple[pa.Table, Ints]] = []
        self._bytes_added = self._rows_added = self._rows_held = 0
        self._last_seen: dict[int, int] = {}
        """For each day that may land early, how many bytes had been added with its latest row."""
        self._spill = Spill(lake.root / "staging")
        self._landed: set[int] = set()
        """Further rows of these days wait for the end of the run, so that none lands a third time."""
        self._landing: deque[Future[int]] = deque()
        self._added = 0

    @classmethod
    def for_jobs(cls, lake: Lake, pool: Executor, source: str, kind: str) -> "Stage":
        def file_of(day: int) -> Path:
            dated = None if day == tables.UNDATED else periods.EPOCH + day * periods.DAY
            return lake.day_file("jobs", source, dated)

        return cls(lake, pool, tables.JOBS, schema.KEYS[kind], file_of)

    @classmethod
    def for_rejects(cls, lake: Lake, pool: Executor, source: str) -> "Stage":
        return cls(
            lake, pool, tables.REJECTS, schema.REJECT_KEY, lambda _: lake.rejects_file(source)
        )

    def add(self, rows: pa.Table) -> None:
        if not rows.num_rows:
            return
        days = np.zeros(rows.num_rows, int)
        if self._layout is tables.JOBS:
            days = tables.day_numbers(tables.record_times(rows))
        self._bytes_added += rows.get_total_buffer_size()
        self._rows_added += rows.num_rows
        self._rows_held += rows.num_rows
        distinct = np.flatnonzero(np.bincount(days - tables.UNDATED)) + tables.UNDATED
        self._last_seen |= dict.fromkeys({*distinct.tolist()} - self._landed, self._bytes_added)
        self._scattered.append((rows, days))
        if len(distinct) <= _FEW_DAYS or self._quiet_days():
            self._sort_scattered()
        for day in self._quiet_days():
            self._land(day)
        if self._rows_held * self._bytes_added / self._rows_added > BYTES_IN_MEMORY:
            self._spill_all()

    def finish(self) -> int:
        """Lands everything, and returns how many records were new."""
        self._sort_scattered()
        for day in sorted(self._held.keys() | self._spill.rows.keys()):
            self._land(day)
        while self._landing:
            self._added += self._landing.popleft().result()
        return self._added

    def _quiet_days(self) -> list[int]:
        since = self._bytes_added - BYTES_IN_MEMORY * _QUIET_SHARE
        return sorted(day for day, seen in self._last_seen.items() if seen < since)

    def _sort_scattered(self) -> None:
        if not self._scattered:
            return
        rows, days = zip(*self._scattered, strict=True)
        self._scattered = []
        for day, piece in split(pa.concat_tables(rows), np.concatenate(days)).items():
            # A few late rows would keep in memory the whole table that they are a slice of.
            own = piece.take(np.arange(piece.num_rows)) if day in self._landed else piece
            self._held.setdefault(day, []).append(own)

    def _spill_all(self) -> None:
        self._sort_scattered()
        self._spill.add({day: pa.concat_tables(pieces) for day, pieces in self._held.items()})
        self._held, self._rows_held = {}, 0

    def _land(self, day: int) -> None:
        while len(self._landing) > WORKERS:
            self._added += self._landing.popleft().result()
        held = self._held.pop(day, [])
        count = sum(rows.num_rows for rows in held)
        self._rows_held -= count
        count += self._spill.rows.get(day, 0)
        rows = chain(self._spill.take(day), held)
        arguments = (self._lake, self._file_of(day), self._layout, self._key, rows, count)
        self._landing.append(self._pool.submit(land, *arguments))
        self._landed.add(day)
        self._last_seen.pop(day, None)
