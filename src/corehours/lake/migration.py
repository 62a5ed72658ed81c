"""Brings a lake of format 1 to format 2, in place.

The marker changes first, so that an older corehours keeps out, and says that the lake is being
migrated until the last step. Every step can be done twice, so a run that is killed starts over.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from datetime import date
from typing import Any

import numpy as np

from corehours.core import periods, schema, spans
from corehours.core.workers import thread_pool
from corehours.coverage.extent import Extent
from corehours.coverage.ledger import Ledger
from corehours.coverage.timeline import YEAR_2000_MS, is_plausible
from corehours.coverage.watch import Watch
from corehours.lake import (
    ad_store,
    format_1,
    manifest,
    migration_of_checks,
    places,
    proven,
    seals,
    survey,
)
from corehours.lake.coverage_store import Ledgers, editing_ledgers
from corehours.lake.damage import DamageError
from corehours.lake.description import editing_description
from corehours.lake.layout import Lake
from corehours.lake.paths import exists
from corehours.lake.places import Place
from corehours.lake.sources import editing_state, read_state
from corehours.lake.stage import Stage


def migrate(lake: Lake) -> None:
    """Migrates the lake, unless another process has done so in the meantime."""
    with lake.lock("migration"):
        if not Lake(lake.root).is_current:
            with lake.editing(lake.marker_file) as marker:
                marker.update(format=schema.LAKE_FORMAT, migrating_from=1)
            lake.is_moving = True  # Format 1's journal of a move is finished afterwards.
            # Week indexes now hold their file's extent too. Each is made again when it is needed.
            shutil.rmtree(lake.root / "state" / "weeks", ignore_errors=True)
            _seal_state(lake)
            for source in lake.source_names():
                _migrate_source(lake, source)
            _migrate_paths(lake)
            _migrate_ads(lake)
            os.sync()
            with lake.editing(lake.marker_file) as marker:
                del marker["migrating_from"]
    lake.is_current, lake.is_moving = True, False


def ledgers_of(lake: Lake, source: str) -> Ledgers:
    """The ledgers that the migration would record for a source, for a reader that writes nothing."""
    return _ledgers(lake, source, _extents(lake, source))


def _old_state(lake: Lake, source: str) -> dict[str, Any]:
    """A source's state file as format 1 wrote it, with the time at which it was `written`."""
    file = lake.state_file("sources", source)
    stored = lake.read_json(file)
    return {"written": file.stat().st_mtime_ns // 10**6, **stored} if stored else {}


def _extents(lake: Lake, source: str) -> dict[int, Extent]:
    extents = proven.extents(lake, source)
    for extent in extents.values():
        extent.has_removed_jobs |= _old_state(lake, source).get("whole_history", False)
    return extents


def _ledgers(lake: Lake, source: str, extents: dict[int, Extent]) -> Ledgers:
    old = _old_state(lake, source)
    ledgers = proven.ledgers(extents, old.get("written", 0))
    for each in old.get("partly_read", {}).values():
        holds = spans.within(each["holds"], (YEAR_2000_MS, periods.now_ms()))
        landed = spans.subtract(holds, spans.subtract(holds, each["landed"]))
        ledgers[""] = Ledger.joined([ledgers[""], Ledger(covered=landed, held=holds)])
    if lost := [(start + 1, end) for start, end in old.get("gaps", ())]:
        if not ledgers:
            ledgers[""] = Ledger()
        for ledger in ledgers.values():
            ledger.covered = spans.subtract(ledger.covered, lost)
            ledger.lost = spans.union(lost)
    return ledgers


def _seal_state(lake: Lake) -> None:
    """Seals each state file, or sets it aside. A lost checkpoint only costs a rereading."""
    for file in sorted((lake.root / "state").glob("*/*.json")):
        with lake.rewriting(file) as draft:
            if not seals.version_of(file.read_bytes()):
                is_source = file.parent.name == "sources"
                try:
                    content = _old_state(lake, file.stem) if is_source else lake.read_json(file)
                except DamageError:
                    lake.set_aside(file)
                    if not is_source:
                        continue
                    content = {"kind": proven.kind(lake, file.stem), "named": True}
                lake.write_json(draft, file, content, syncs=False)


def _migrate_source(lake: Lake, source: str) -> None:
    if not manifest.read(lake, source).coverage:
        manifest.begin(lake, source)
        _rename_undated(lake, source)
        with manifest.editing(lake, source) as listing:  # The files themselves stay as they are.
            for place in lake.places("jobs", source):
                listing.enter(place, *proven.entry(lake, place))
            for place in _missing(lake, source):
                listing.enter(place, *proven.OF_UNKNOWN_CONTENT)
    extents = _extents(lake, source)
    found = _ledgers(lake, source, extents)
    with editing_ledgers(lake, source) as ledgers:
        if not ledgers:
            ledgers.update(found)
    _give_files_extents(lake, source, extents)
    _divide_rejects(lake, source)
    migration_of_checks.migrate(lake, source)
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
    """Stores each file's extent with its checkpoint, so that a growing file stays one stretch."""
    last_parts = {number - number % proven.PARTS: extents[number] for number in sorted(extents)}
    for entry in list(proven.known_files(lake)):
        if entry["source"] == source and entry["id"] in last_parts:
            with lake.editing(lake.state_file("files", entry["head"])) as entries:
                entries[str(entry["id"])]["extent"] = asdict(last_parts[entry["id"]])


def _missing(lake: Lake, source: str) -> Iterator[Place]:
    """Yields the days that had jobs when they were checked, and now have no file."""
    for day in filter(None, set(lake.days("verdicts", source)) - set(lake.days("jobs", source))):
        with suppress(DamageError):
            if lake.read_json(lake.file(Place("verdicts", source, day)))["local"]["jobs"]:
                yield Place("jobs", source, day)


def _rename_undated(lake: Lake, source: str) -> None:
    folder = (lake.root / Place("jobs", source, None).path).parent
    with lake.lock("swap"), suppress(FileNotFoundError):
        folder.with_name(f"day={places.UNDATED_IN_FORMAT_1}").rename(folder)


def _divide_rejects(lake: Lake, source: str) -> None:
    """Divides a source's one file of rejects into a file for each day."""
    if not exists(file := format_1.rejects_file(lake, source)):
        return
    if not survey.is_readable_parquet(file):
        with manifest.editing(lake, source) as listing:
            listing.enter(Place("rejects", source, None), *proven.OF_UNKNOWN_CONTENT)
        lake.set_aside(file)
        return
    with thread_pool() as pool:
        stage = Stage(lake, pool, "rejects", source, read_state(lake, source).kind)
        for rows in format_1.read(file, "rejects"):
            stage.add(rows)
        stage.finish()
    survey.commit(lake, source)
    with lake.lock("swap"):
        file.unlink()


def _migrate_ads(lake: Lake) -> None:
    """Indexes the kept ads, and lets none expire: format 1 did not store `keep_ads_days`."""
    ad_store.settle(lake)
    if days := list(ad_store.index(lake)):
        age = (periods.now().date() - date.fromisoformat(days[0])).days + 1
        with editing_description(lake) as description:
            description.keep_ads_days = max(age, periods.PROBE_LIMIT.days)


def _migrate_paths(lake: Lake) -> None:
    """Converts each PATH's state, so that ingest goes on following the file that was its newest."""
    files = {entry["id"]: entry for entry in proven.known_files(lake)}
    for file in lake.state_files("paths"):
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
