"""Lands the jobs whose usage is spread over interim records and a final one.

Those records can come in any order, and in any ingest. A job lands once its final record is read,
with what is known by then, and lands anew if an earlier record turns up later.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import Executor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core import periods, tables
from corehours.core.tables import floats, mask
from corehours.lake import increment_store
from corehours.lake.commit import rows_at
from corehours.lake.layout import Lake
from corehours.lake.places import Place
from corehours.lake.sources import read_state
from corehours.lake.stage import Stage
from corehours.schedulers.reader import INCREMENTS, NO_JOBS, Totals
from corehours.schedulers.scheduler import Scheduler

INCREMENTS_IN_MEMORY = 100_000

_STORED = INCREMENTS.remove(INCREMENTS.get_field_index("file_offset"))


class ContinuedJobs:
    """Holds back one scheduler's jobs that have interim records, and lands them with their totals."""

    def __init__(self, lake: Lake, pool: Executor, scheduler: Scheduler) -> None:
        self._lake, self._pool, self._scheduler = lake, pool, scheduler
        self._increments: list[pa.Table] = []
        self._held: defaultdict[str, list[pa.Table]] = defaultdict(list)

    def hold(self, source: str, jobs: pa.Table, increments: pa.Table) -> pa.Table:
        """Keeps back the jobs that have increments, and returns the others."""
        if not increments.num_rows:
            return jobs
        offsets, places = jobs["file_offset"].to_numpy(), increments["file_offset"].to_numpy()
        # A final record whose job is outside the period must not use up the interim ones.
        is_wanted = ~mask(increments["is_final"]) | np.isin(places, offsets)
        self._increments.append(increments.filter(is_wanted).select(_STORED.names))
        is_held = np.isin(offsets, places)
        self._held[source].append(jobs.filter(is_held))
        return tables.select(jobs, ~is_held)

    @property
    def is_full(self) -> bool:
        """Whether so many increments are in memory that it is time to `land` them."""
        return sum(part.num_rows for part in self._increments) > INCREMENTS_IN_MEMORY

    def land(self) -> Counter[str]:
        """Lands what is held, and returns how many jobs each source gained."""
        gained: Counter[str] = Counter()
        if not self._increments:
            return gained
        new = pa.concat_tables(self._increments)
        with self._lake.lock("increments"):
            stored = increment_store.read(self._lake, _STORED)
            is_touched = mask(pc.is_in(stored["run"], pc.unique(new["run"])))
            touched = _each_once(pa.concat_tables([stored.filter(is_touched), new]))
            found = self._scheduler.totals(touched)
            for source in self._lake.source_names():
                if read_state(self._lake, source).kind == self._scheduler.name:
                    gained[source] = self._land_in(source, found)
            # Only now that the totals are on disk may their parts go.
            waits = np.ones(touched.num_rows, bool)
            waits[found.used_up()] = False
            waiting = [stored.filter(~is_touched), touched.filter(waits)]
            increment_store.write(self._lake, pa.concat_tables(waiting))
        self._increments.clear()
        self._held.clear()
        return +gained

    def _land_in(self, source: str, found: Totals) -> int:
        held = pa.concat_tables([NO_JOBS, *self._held[source]])
        landed = pa.concat_tables([NO_JOBS, *self._landed(source, found)])
        is_finished = found.learn_from(landed)
        # A row with its whole usage is replaced only from the same file, never from a copy of it.
        file_ids = dict(zip(found.endings_of(landed), landed["file_id"].to_pylist(), strict=True))
        finished = set(found.endings_of(landed.filter(is_finished)))
        held_from = zip(found.endings_of(held), held["file_id"].to_pylist(), strict=True)
        is_wanted = [
            ending not in finished or file_ids[ending] == file for ending, file in held_from
        ]
        wanted = held.filter(np.array(is_wanted, bool))
        rows = pa.concat_tables([landed.filter(~is_finished), wanted])
        stage = Stage(self._lake, self._pool, "jobs", source, self._scheduler.name)
        stage.add(found.applied_to(rows))
        return stage.finish()

    def _landed(self, source: str, found: Totals) -> Iterator[pa.Table]:
        """The rows that these jobs have in the lake already."""
        for day in {periods.from_ms(end).date() for _, end in found.endings}:
            yield from map(found.own_rows, rows_at(self._lake, Place("jobs", source, day)))


def _each_once(increments: pa.Table) -> pa.Table:
    """The increments without repeats, in the order in which they were last read."""
    keys = zip(
        increments["run"].to_pylist(),
        floats(increments["end_time"]).tolist(),
        mask(increments["is_final"]).tolist(),
        strict=True,
    )
    last = {key: row for row, key in enumerate(keys)}
    return increments.take(np.array(sorted(last.values()), np.int64))
