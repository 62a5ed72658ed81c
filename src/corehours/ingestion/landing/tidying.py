"""Removes what a better reading has superseded: partial ads, repeated rows and mended rejects.

A *partial ad* was cut short, or has only some of a job's attributes, as a table's row has. A
source's state lists the files with such ads as `thin_files`.
"""

from collections.abc import Sequence
from datetime import date
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from corehours.config import Source
from corehours.core import schema
from corehours.ingestion.landing.staging import Landing
from corehours.lake import moves, query, views
from corehours.lake.commit import drop, rows_at
from corehours.lake.layout import Lake
from corehours.lake.merge import at_places
from corehours.lake.places import Place
from corehours.lake.sources import read_state
from corehours.schedulers import registry
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.reader import CUT_SHORT, with_columns
from corehours.schedulers.recognise import NotHistoryError, recognise


def _drop(lake: Lake, table: str, source: str, places: pa.Table) -> int:
    dropped = 0
    for day in pc.unique(places["day"]).to_pylist():
        on_day = places["day"].is_null() if day is None else pc.equal(places["day"], day)
        dropped += drop(lake, Place(table, source, day), partial(at_places, places.filter(on_day)))
    return dropped


def drop_jobs(lake: Lake, source: str, places: Sequence[query.Row]) -> int:
    """Removes the jobs with these `day`, `file_id` and `file_offset`, and returns how many."""
    return _drop(lake, "jobs", source, pa.Table.from_pylist([*places])) if places else 0


def same_runs(lake: Lake, source: str, first: date, last: date) -> list[query.Row]:
    """The rows, on or next to these days, whose run another file gives under another key."""
    with query.scratch_database() as database, lake.reading():
        views.define_undamaged(database, lake, "jobs", [source])
        return query.rows(query.run(database, "lake/same_runs", first_day=first, last_day=last))


def drop_partial_ads(lake: Lake, source: str) -> int:
    """Removes the rows of partial ads whose job has a fuller row, and returns how many.

    An ad that lacks the times in its job's key or date can land beside the job's whole ad.
    """
    files = read_state(lake, source).thin_files
    with query.scratch_database() as database, lake.reading():
        views.define_undamaged(database, lake, "jobs", [source])
        found = query.relation(database, "lake/partial_ads", partial_files=files).to_arrow_table()
    return _drop(lake, "jobs", source, found)


def drop_rows_named_elsewhere(lake: Lake, default: str, named: Source) -> list[date | None]:
    """Removes the rows under a `default` name that the `named` source has too. Returns each one's day.

    If there are any, the other rows from the named source's PATHs move to it.
    """
    pools = read_state(lake, default).scheduler.key.pools_values
    with query.scratch_database() as database, lake.reading():
        views.define_undamaged(database, lake, "jobs", [default])
        views.define_undamaged(database, lake, "jobs", [named.name], name="named")
        found = query.relation(
            database, "lake/rows_named_elsewhere", has_several_forms=pools
        ).to_arrow_table()
    if _drop(lake, "jobs", default, found):
        moves.move(lake, default, named)
    return list(found["day"].to_pylist())


def retry_rejects(lake: Lake, source: Source, landing: Landing) -> None:
    """Parses each reject's stored text again, as its file may be long gone, and stages any job."""
    kind = read_state(lake, source.name).kind
    places = lake.places("rejects", source.name)
    for rejects in (rows for place in places for rows in rows_at(lake, place)):
        texts = rejects.filter(pc.invert(pc.starts_with(rejects["reason"], CUT_SHORT)))
        for number, text in enumerate(texts["text"].to_pylist()):
            data = f"{text}\n".encode()
            try:
                reader = recognise(data)
            except NotHistoryError:
                continue
            # A dump's row cannot be read without its header and its zone.
            if not reader or reader.kind != kind or registry.of(kind).dumps_windows:
                continue
            jobs = reader.parse(Chunk.of(data), source.attributes).jobs
            if jobs.num_rows == 1:
                origin = {name: texts[name].take([number]) for name in schema.PROVENANCE}
                landing.add(source.name, "jobs", with_columns(jobs, origin))


def drop_landed_rejects(lake: Lake, source: str) -> None:
    """Removes the rejects that have since been read as jobs."""
    if not lake.days("rejects", source):
        return
    with query.scratch_database() as database, lake.reading():
        views.define_undamaged(database, lake, "jobs", [source])
        views.define_undamaged(database, lake, "rejects", [source])
        landed = query.relation(database, "lake/landed_rejects").to_arrow_table()
    _drop(lake, "rejects", source, landed)
