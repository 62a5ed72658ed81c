"""Works out from a source's rows and checkpoints what no ledger or manifest has recorded.

That is needed for a lake of format 1, after a source is split, and when state files are lost.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corehours.core import schema, tables
from corehours.coverage.extent import Extent, Form
from corehours.coverage.ledger import Ledger
from corehours.coverage.timeline import Timeline
from corehours.coverage.windows import timeline_for
from corehours.lake import manifest, query, seals, survey, views
from corehours.lake.commit import read_batches
from corehours.lake.coverage_store import Ledgers
from corehours.lake.layout import Lake
from corehours.lake.places import Place
from corehours.lake.seals import Seal
from corehours.schedulers import registry

PARTS = 2**schema.PART_BITS
_PER_JOB_FILES, _SCHEDD = 0, -1
OF_UNKNOWN_CONTENT = "0 0 ", Seal(rows=survey.UNKNOWN_NUMBER, checksum=-2)
"""The entry of a file that was damaged before it was listed. No file matches it."""


def known_files(lake: Lake) -> Iterator[dict[str, Any]]:
    """Yields the stored entry, with its checkpoint, of each history file that ingest has read."""
    for file in lake.state_files("files"):
        yield from lake.read_json(file).values()


def extents(lake: Lake, source: str) -> dict[int, Extent]:
    """The time that each of a source's history files holds, by `file_id`."""
    entries = list(known_files(lake))
    files = pa.table(
        {k: pa.array([e[k] for e in entries], pa.int64()) for k in ("id", "checkpoint")}
    )
    timelines: dict[int, Timeline] = {}
    with query.scratch_database() as database, lake.reading():
        views.define_undamaged(database, lake, "jobs", [source])
        database.register("files", files)
        ordered = query.relation(
            database,
            "lake/rows_as_written",
            parts=PARTS,
            with_extracts=[each.name for each in registry.every() if each.has_extracts],
            log_names="|".join(
                re.escape(name) for each in registry.every() for name in each.log_names
            ),
        )
        for batch in ordered.to_arrow_reader(200_000):
            rows = pa.Table.from_batches([batch])
            rows = rows.cast(pa.schema(map(_in_milliseconds, rows.schema)))
            for number, own in tables.split(rows, rows["input"].to_numpy()).items():
                if number not in timelines:
                    timelines[number] = timeline_for(Extent(_likely_form(number, own)), {})
                timelines[number].add(own)
    found = {number: timeline.finish() for number, timeline in timelines.items()}
    if lake.is_current:  # What ingest recorded of a file rests on more than its rows hold.
        stored = {entry["id"]: Extent(**entry["extent"]) for entry in entries if "extent" in entry}
        found = {number: stored.get(number - number % PARTS, own) for number, own in found.items()}
    return found


def entry(lake: Lake, place: Place) -> tuple[str, Seal]:
    """The stamp and the seal with which to list a day's file in the manifest as it now is."""
    with (file := lake.file(place)).open("rb") as opened:
        stamp, seal = manifest.stamp(os.fstat(opened.fileno())), seals.read(opened.fileno())
    if seal.version:
        return stamp, seal
    if place.table != "jobs" or not survey.is_readable_parquet(file):
        return OF_UNKNOWN_CONTENT
    for rows in read_batches(file, pa.schema([tables.JOBS.field("left_queue_time")])):
        newest = max(seal.newest, pc.max(rows[0].cast(pa.int64())).as_py() or 0)
        seal = seal._replace(rows=seal.rows + rows.num_rows, newest=newest)
    return stamp, seal


def kind(lake: Lake, source: str) -> str:
    """The kind of a source whose state file is lost, judged by its first row; empty if it has none."""
    columns = pa.schema([tables.JOBS.field("scheduler"), tables.JOBS.field("gracc_id")])
    for place in lake.places("jobs", source):
        if survey.is_readable_parquet(lake.file(place)):
            for rows in read_batches(lake.file(place), columns):
                [first] = rows.slice(0, 1).to_pylist()
                return next(
                    each.name
                    for each in registry.every()
                    if each.column_value == first["scheduler"]
                    and bool(each.why_unmatchable) != bool(first["gracc_id"])
                )
    return ""


def _in_milliseconds(field: pa.Field) -> pa.Field:
    return field.with_type(tables.TIME) if pa.types.is_timestamp(field.type) else field


def _likely_form(number: int, rows: pa.Table) -> Form:
    if registry.of(rows["scheduler"][0].as_py()).dumps_windows:
        return "window"
    if number == _PER_JOB_FILES:
        return "per-job"
    return "log" if number == _SCHEDD or rows["is_log"][0].as_py() else "extract"


def ledgers(found: dict[int, Extent], looked: int) -> Ledgers:
    """The ledgers that ingest would have written for these extents, had it read them at `looked`."""
    by_schedd: Ledgers = defaultdict(Ledger)
    for extent in found.values():
        if extent.spans:
            by_schedd[extent.schedd or ""].add(extent, None, looked)
    return by_schedd
