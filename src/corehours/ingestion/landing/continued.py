"""Lands the jobs whose usage Grid Engine's `reporting` spreads over several records.

Those records can come in any order, and in any ingest. A job lands once its final record is read,
with what is known by then, and lands anew if an earlier record turns up later.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from datetime import date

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
from corehours.schedulers.gridengine.reader import AccountingReader
from corehours.schedulers.gridengine.record import core_hours
from corehours.schedulers.gridengine.reporting import INCREMENTS, run_names
from corehours.schedulers.gridengine.totals import Ending, Total, totals

INCREMENTS_IN_MEMORY = 100_000

_STORED = INCREMENTS.remove(INCREMENTS.get_field_index("file_offset"))
_NO_JOBS = tables.JOBS.empty_table()


class ContinuedJobs:
    def __init__(self, lake: Lake, pool: Executor) -> None:
        self._lake, self._pool = lake, pool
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
            found = {total.ending: total for total in totals(touched)}
            for source in self._lake.source_names():
                if read_state(self._lake, source).kind == AccountingReader.kind:
                    gained[source] = self._land_in(source, found)
            # Only now that the totals are on disk may their parts go.
            waits = np.ones(touched.num_rows, bool)
            waits[[row for total in found.values() if total.is_whole for row in total.rows]] = False
            waiting = [stored.filter(~is_touched), touched.filter(waits)]
            increment_store.write(self._lake, pa.concat_tables(waiting))
        self._increments.clear()
        self._held.clear()
        return +gained

    def _land_in(self, source: str, found: Mapping[Ending, Total]) -> int:
        held = pa.concat_tables([_NO_JOBS, *self._held[source]])
        landed = pa.concat_tables([_NO_JOBS, *self._landed(source, found)])
        is_finished = _learn_from(landed, found)
        # A finished row gives way only to a new reading of its own line, never to a copy's.
        homes = dict(zip(_endings(landed), landed["file_id"].to_pylist(), strict=True))
        finished = set(_endings(landed.filter(is_finished)))
        is_news = [
            ending not in finished or homes[ending] == file
            for ending, file in zip(_endings(held), held["file_id"].to_pylist(), strict=True)
        ]
        rows = pa.concat_tables([landed.filter(~is_finished), held.filter(np.array(is_news, bool))])
        stage = Stage(self._lake, self._pool, "jobs", source, AccountingReader.kind)
        stage.add(_with_totals(rows, found))
        return stage.finish()

    def _landed(self, source: str, found: Mapping[Ending, Total]) -> Iterator[pa.Table]:
        """The rows that these jobs have in the lake already."""
        days: defaultdict[date, list[str]] = defaultdict(list)
        for run, end in found:
            days[periods.from_ms(end).date()].append(run)
        for day, runs in days.items():
            for rows in rows_at(self._lake, Place("jobs", source, day)):
                named = rows.filter(pc.is_in(run_names(rows), pa.array(runs)))
                yield named.filter(np.array([each in found for each in _endings(named)], bool))


def _each_once(increments: pa.Table) -> pa.Table:
    """In the order in which they were last read."""
    keys = zip(
        increments["run"].to_pylist(),
        floats(increments["end_time"]).tolist(),
        mask(increments["is_final"]).tolist(),
        strict=True,
    )
    last = {key: row for row, key in enumerate(keys)}
    return increments.take(np.array(sorted(last.values()), np.int64))


def _endings(jobs: pa.Table) -> list[Ending]:
    return list(zip(run_names(jobs).to_pylist(), floats(jobs["end_time"]).tolist(), strict=True))


def _learn_from(landed: pa.Table, found: Mapping[Ending, Total]) -> tables.Mask:
    """Which rows are finished, by `accounting` or by an earlier ingest. Their totals stand."""
    starts, cpu = floats(landed["start_time"]), floats(landed["cpu_seconds"])
    own = [found[ending] for ending in _endings(landed)]
    is_finished: tables.Mask = ~np.isnan(cpu) & (starts != [total.last_start for total in own])
    for row in np.flatnonzero(is_finished).tolist():
        own[row].start, own[row].cpu_seconds, own[row].is_whole = starts[row], cpu[row], True
    return is_finished


def _with_totals(jobs: pa.Table, found: Mapping[Ending, Total]) -> pa.Table:
    own = [found[ending] for ending in _endings(jobs)]
    start = np.array([total.start for total in own], float)
    is_longer = [not total.has_run_time and total.start != total.last_start for total in own]
    life = (floats(jobs["end_time"]) - start) / 1000
    wall = np.where(is_longer, life, floats(jobs["wall_seconds"]))
    hours = core_hours(wall, floats(jobs["cores"]), mask(jobs["pe_task"].is_valid()))
    columns = {
        "start_time": start,
        "cpu_seconds": np.array([total.cpu_seconds for total in own], float),
        "wall_seconds": wall,
        "core_hours": hours,
        "allocated_core_hours": hours,
    }
    mended = tables.build(tables.JOBS, columns, len(own))
    for name in columns:
        jobs = jobs.set_column(tables.JOBS.get_field_index(name), name, mended[name])
    return jobs
