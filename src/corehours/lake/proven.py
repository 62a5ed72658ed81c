"""The time that a source's rows and checkpoints prove, where no ledger was kept for just those rows."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from corehours import schema, tables
from corehours.coverage.extent import Extent, Form
from corehours.coverage.ledger import Ledger
from corehours.coverage.timeline import Timeline
from corehours.lake import query, views
from corehours.lake.coverage_store import Ledgers
from corehours.lake.layout import Lake

PARTS = 2**schema.PART_BITS
_PER_JOB_FILES, _SCHEDD = 0, -1


def known_files(lake: Lake) -> Iterator[dict[str, Any]]:
    for file in (lake.root / "state" / "files").glob("*.json"):
        yield from lake.read_json(file).values()


def extents(lake: Lake, source: str) -> dict[int, Extent]:
    """By `file_id`."""
    entries = list(known_files(lake))
    files = pa.table(
        {k: pa.array([e[k] for e in entries], pa.int64()) for k in ("id", "checkpoint")}
    )
    timelines: dict[int, Timeline] = {}
    with query.scratch_database() as database, lake.reading():
        views.define_jobs(database, lake, source)
        database.register("files", files)
        ordered = query.relation(database, "lake/rows_as_written", parts=PARTS)
        for batch in ordered.to_arrow_reader(200_000):
            rows = pa.Table.from_batches([batch])
            rows = rows.set_column(4, "left_queue_time", rows["left_queue_time"].cast(tables.TIME))
            for number, own in tables.split(rows, rows["input"].to_numpy()).items():
                if number not in timelines:
                    timelines[number] = Timeline(Extent(_likely_form(number, own)), {})
                timelines[number].add(own)
    found = {number: timeline.finish() for number, timeline in timelines.items()}
    if lake.is_current:  # What ingest recorded of a file rests on more than its rows hold.
        stored = {entry["id"]: Extent(**entry["extent"]) for entry in entries if "extent" in entry}
        found = {number: stored.get(number - number % PARTS, own) for number, own in found.items()}
    return found


def _likely_form(number: int, rows: pa.Table) -> Form:
    if number == _PER_JOB_FILES:
        return "per-job"
    return "log" if number == _SCHEDD or rows["is_log"][0].as_py() else "extract"


def ledgers(found: dict[int, Extent], looked: int) -> Ledgers:
    by_schedd: Ledgers = defaultdict(Ledger)
    for extent in found.values():
        if extent.spans:
            by_schedd[extent.schedd or ""].add(extent, None, looked)
    return by_schedd
