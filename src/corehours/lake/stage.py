"""Holds new rows until their day is complete, so that an ingest writes each day's file once."""

from collections import deque
from concurrent.futures import Executor, Future
from itertools import chain

import numpy as np
import pyarrow as pa

from corehours.core import periods, tables
from corehours.core.tables import Ints, split
from corehours.core.workers import WORKERS
from corehours.lake.commit import land
from corehours.lake.layout import Lake
from corehours.lake.places import Place
from corehours.lake.spill import Spill
from corehours.schedulers import registry

BYTES_IN_MEMORY = 160 * 2**20
_QUIET_SHARE = 0.3
"""A day lands once this much of the memory has been filled with other days' rows."""
_FEW_DAYS = 64


class Stage:
    """Rows on their way to one source's table.

    History is nearly in order, so most days land as reading moves on; the rest wait on disk.
    """

    def __init__(self, lake: Lake, pool: Executor, table: str, source: str, kind: str) -> None:
        self._lake, self._pool = lake, pool
        self._table, self._source, self._key = table, source, registry.key_of(table, kind)
        self._held: dict[int, list[pa.Table]] = {}
        self._scattered: list[tuple[pa.Table, Ints]] = []
        self._bytes_added = self._rows_added = self._rows_held = 0
        self._last_seen: dict[int, int] = {}
        """For each day that may land early, how many bytes had been added with its latest row."""
        self._spill = Spill(lake.root / "staging")
        self._landed: set[int] = set()
        """Days that have landed. Their further rows wait for `finish`, so none lands a third time."""
        self._landing: deque[Future[int]] = deque()
        self._added = 0

    def add(self, rows: pa.Table) -> None:
        """Takes more rows, lands the days that reading has passed, and spills if memory is full."""
        if not rows.num_rows:
            return
        are_jobs = self._table == "jobs"
        times = tables.record_times(rows) if are_jobs else tables.floats(rows["near_time"])
        days = tables.day_numbers(times)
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
        """Lands all the rest, and returns how many records were new. Call `survey.commit` next."""
        self._sort_scattered()
        for day in sorted(self._held.keys() | self._spill.rows.keys()):
            self._land(day)
        while self._landing:
            self._added += self._landing.popleft().result()
        return self._added

    def _quiet_days(self) -> list[int]:
        """The days that have had no new row for long enough to be taken for complete."""
        since = self._bytes_added - BYTES_IN_MEMORY * _QUIET_SHARE
        return sorted(day for day, seen in self._last_seen.items() if seen < since)

    def _sort_scattered(self) -> None:
        """Divides by day the tables that have been added since the last call."""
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
        dated = None if day == tables.UNDATED else periods.EPOCH + day * periods.DAY
        place = Place(self._table, self._source, dated)
        self._landing.append(self._pool.submit(land, self._lake, place, self._key, rows, count))
        self._landed.add(day)
        self._last_seen.pop(day, None)
