"""Takes out what a better reading has superseded: a table's rows, and rejects that now parse."""

import pyarrow as pa
import pyarrow.compute as pc

from corehours import schema, tables
from corehours.config import Source
from corehours.ingestion.landing import Landing
from corehours.lake import query
from corehours.lake.commit import drop, read_batches
from corehours.lake.layout import Lake
from corehours.lake.sources import read_state
from corehours.readers.base import CUT_SHORT
from corehours.readers.chunk import Chunk
from corehours.readers.recognise import NotHistoryError, recognise
from corehours.tables import Mask


def _at(places: pa.Table, rows: pa.Table) -> Mask:
    def names(table: pa.Table) -> pa.ChunkedArray:
        parts = (table[column].cast(pa.string()) for column in ("file_id", "file_offset"))
        return pc.binary_join_element_wise(*parts, ":")

    return tables.mask(pc.is_in(names(rows), names(places).combine_chunks()))


def drop_thinner_rows(lake: Lake, source: str) -> int:
    """A table can lack the times that date a job or key it, so its row can land beside the job's."""
    table_files = read_state(lake, source).table_files
    if not table_files:
        return 0
    with query.scratch_database() as database, lake.reading():
        query.define_jobs(database, lake, source)
        found = query.relation(
            database, "lake/thinner_rows", table_files=table_files
        ).to_arrow_table()
    return sum(
        drop(lake, lake.day_file("jobs", source, day), tables.JOBS, lambda rows: _at(found, rows))
        for day in pc.unique(found["day"]).to_pylist()
    )


def retry_rejects(lake: Lake, source: Source, landing: Landing) -> None:
    """Reads each reject's stored text again, as its file may be long gone."""
    kind = read_state(lake, source.name).kind
    for rejects in read_batches(lake.rejects_file(source.name), tables.REJECTS):
        texts = rejects.filter(pc.invert(pc.starts_with(rejects["reason"], CUT_SHORT)))
        for number, text in enumerate(texts["text"].to_pylist()):
            try:
                reader = recognise(data := f"{text}\n".encode())
            except NotHistoryError:
                continue
            jobs = (
                reader
                and reader.kind == kind
                and reader.parse(Chunk.of(data), source.attributes).jobs
            )
            if jobs and jobs.num_rows == 1:
                for name in schema.PROVENANCE:
                    column = texts[name].take([number])
                    jobs = jobs.set_column(tables.JOBS.get_field_index(name), name, column)
                landing.add_jobs(source.name, jobs)


def drop_landed_rejects(lake: Lake, source: str) -> None:
    if not lake.rejects_file(source).exists():
        return
    with query.scratch_database() as database, lake.reading():
        query.define_jobs(database, lake, source)
        query.define_rejects(database, lake, source)
        landed = query.relation(database, "lake/landed_rejects").to_arrow_table()
    drop(lake, lake.rejects_file(source), tables.REJECTS, lambda rows: _at(landed, rows))
