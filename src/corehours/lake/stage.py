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

BYTES_IN_MEMORY = 128 * 2**20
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
        self._arrivals: list[tuple[int, Ints]] = []
        """The size and the days of each table added since memory was last freed."""
        self._spill = Spill(lake.root / "staging")
        self._landed: set[int] = set()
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
        distinct = np.flatnonzero(np.bincount(days - tables.UNDATED)) + tables.UNDATED
        if len(distinct) > _FEW_DAYS:
            self._scattered.append((rows, days))
        else:
            self._hold(rows, days)
        self._arrivals.append((rows.get_total_buffer_size(), distinct))
        if sum(size for size, _ in self._arrivals) > BYTES_IN_MEMORY:
            self._free_memory()

    def finish(self) -> int:
        """Lands everything, and returns how many records were new."""
        self._sort_scattered()
        for day in sorted(self._held.keys() | self._spill.rows.keys()):
            self._land(day)
        while self._landing:
            self._added += self._landing.popleft().result()
        return self._added

    def _hold(self, rows: pa.Table, days: Ints) -> None:
        for day, piece in split(rows, days).items():
            self._held.setdefault(day, []).append(piece)

    def _sort_scattered(self) -> None:
        if self._scattered:
            rows, days = zip(*self._scattered, strict=True)
            self._scattered = []
            self._hold(pa.concat_tables(rows), np.concatenate(days))

    def _free_memory(self) -> None:
        self._sort_scattered()
        recent = self._arrivals[-max(1, len(self._arrivals) // 3) :]
        active = set(np.concatenate([days for _, days in recent]).tolist())
        for day in sorted(self._held.keys() - active - self._landed - self._spill.rows.keys()):
            self._land(day)
        rest = {day: pa.concat_tables(pieces) for day, pieces in self._held.items()}
        if sum(rows.nbytes for rows in rest.values()) > BYTES_IN_MEMORY * 0.7:
            self._spill.add(rest)
            rest = {}
        # A few late rows would keep in memory the whole table that they are a slice of.
        self._held = {
            day: [rows if day in active else rows.take(np.arange(rows.num_rows))]
            for day, rows in rest.items()
        }
        self._arrivals = [(sum(rows.nbytes for rows in rest.values()), np.zeros(0, int))]

    def _land(self, day: int) -> None:
        while len(self._landing) > WORKERS:
            self._added += self._landing.popleft().result()
        held = self._held.pop(day, [])
        count = sum(rows.num_rows for rows in held) + self._spill.rows.get(day, 0)
        rows = chain(self._spill.fetch(day), held)
        arguments = (self._lake, self._file_of(day), self._layout, self._key, rows, count)
        self._landing.append(self._pool.submit(land, *arguments))
        self._landed.add(day)
