"""Brings a lake of format 1 to format 2, in place.

The marker changes first, so that an older corehours keeps out, and says that the lake is being
migrated until the last step. Every step can be done twice, so a run that is killed starts over.
"""

import shutil
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from corehours import periods, schema, spans, tables
from corehours.coverage.extent import Extent
from corehours.coverage.ledger import Ledger
from corehours.coverage.timeline import YEAR_2000_MS, is_plausible
from corehours.coverage.watch import Watch
from corehours.lake import acceptance, proven
from corehours.lake.commit import read_batches
from corehours.lake.coverage_store import Ledgers, editing_ledgers
from corehours.lake.layout import Lake
from corehours.lake.sources import editing_state


def migrate(lake: Lake) -> None:
    with lake.lock("migration"):
        if not Lake(lake.root).is_current:
            with lake.editing(lake.marker_file) as marker:
                marker.update(format=schema.LAKE_FORMAT, migrating_from=1)
            for source in lake.source_names():
                _migrate_source(lake, source)
            _migrate_paths(lake)
            # Week indexes now hold their file's extent too. Each is made again when it is needed.
            shutil.rmtree(lake.root / "state" / "weeks", ignore_errors=True)
            with lake.editing(lake.marker_file) as marker:
                del marker["migrating_from"]
    lake.is_current = True


def ledgers_of(lake: Lake, source: str) -> Ledgers:
    """What the migration would record, for a reader that writes nothing."""
    return _ledgers(lake, source, _extents(lake, source))


def _old_state(lake: Lake, source: str) -> dict[str, Any]:
    return lake.read_json(lake.state_file("sources", source)) or {}


def _extents(lake: Lake, source: str) -> dict[int, Extent]:
    extents = proven.extents(lake, source)
    for extent in extents.values():
        extent.has_removed_jobs |= _old_state(lake, source).get("whole_history", False)
    return extents


def _ledgers(lake: Lake, source: str, extents: dict[int, Extent]) -> Ledgers:
    old, file = _old_state(lake, source), lake.state_file("sources", source)
    ledgers = proven.ledgers(extents, file.stat().st_mtime_ns // 10**6 if old else 0)
    for each in old.get("partly_read", {}).values():
        holds = spans.within(each["holds"], (YEAR_2000_MS, periods.now_ms()))
        landed = spans.subtract(holds, spans.subtract(holds, each["landed"]))
        ledgers[""] = Ledger.joined([ledgers[""], Ledger(covered=landed, held=holds)])
    if lost := [(start + 1, end) for start, end in old.get("gaps", ())]:
        for ledger in [*ledgers.values()] or [ledgers[""]]:
            ledger.covered = spans.subtract(ledger.covered, lost)
            ledger.lost = spans.union(lost)
    return ledgers


def _migrate_source(lake: Lake, source: str) -> None:
    extents = _extents(lake, source)
    found = _ledgers(lake, source, extents)
    with editing_ledgers(lake, source) as ledgers:
        if not ledgers:
            ledgers.update(found)
    _give_files_extents(lake, source, extents)
    _add_end_time_to_rejects(lake, source)
    acceptance.migrate(lake, source)
    with editing_state(lake, source) as state:
        ends = [
            time
            for extent in extents.values()
            if extent.spans
            for time in (extent.first, extent.last)
        ]
        times = np.array([*state.times, *ends], float)
        state.times = []
        state.widen(times[is_plausible(times)].astype(int).tolist())
    if lake.state_file("schedds", source).exists():
        with lake.editing(lake.state_file("schedds", source)) as stored:
            newest = min(stored.pop("until", 0), max(state.times, default=0))
            stored.setdefault("watch", vars(Watch(next(iter(found), ""), newest)))


def _give_files_extents(lake: Lake, source: str, extents: dict[int, Extent]) -> None:
    """So that a file which is still growing is read on as one stretch."""
    last_parts = {number - number % proven.PARTS: extents[number] for number in sorted(extents)}
    for entry in list(proven.known_files(lake)):
        if entry["source"] == source and entry["id"] in last_parts:
            with lake.editing(lake.state_file("files", entry["head"])) as entries:
                entries[str(entry["id"])]["extent"] = asdict(last_parts[entry["id"]])


def _add_end_time_to_rejects(lake: Lake, source: str) -> None:
    file = lake.rejects_file(source)
    if not file.exists() or "end_time" in pq.read_schema(file).names:
        return
    position = tables.REJECTS.get_field_index("end_time")
    with lake.rewriting(file) as draft:
        with pq.ParquetWriter(draft, tables.REJECTS, store_schema=False) as writer:
            for rows in read_batches(file, tables.REJECTS.remove(position)):
                unknown = pa.nulls(rows.num_rows, tables.TIME)
                writer.write_table(rows.add_column(position, "end_time", unknown))
        lake.publish(draft, file)


def _migrate_paths(lake: Lake) -> None:
    """Each PATH goes on following the file that was its newest."""
    files = {entry["id"]: entry for entry in proven.known_files(lake)}
    for file in sorted((lake.root / "state" / "paths").glob("*.json")):
        old = lake.read_json(file)
        if "watch" in old or not (live := files.get(old["live_id"])):
            continue
        with lake.editing(lake.state_file("rotations", file.stem)) as stored:
            stored.update(modified_ns=int(old["live_stamp"].rpartition(":")[2]), earlier=[])
        extent = Extent(**live.get("extent", {}))
        newest = extent.last if extent.spans else min(old["live_until"], periods.now_ms())
        with lake.editing(file) as stored:
            stored.update(
                live_source=live["source"], watch=vars(Watch(extent.schedd or "", newest))
            )
