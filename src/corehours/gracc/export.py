"""GRACC as a file: JSON lines of search hits or of bare documents."""

import itertools
import tempfile
from collections.abc import Iterator, Sequence

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core import periods
from corehours.core.errors import CorehoursError, system_reason
from corehours.core.tables import mask, select
from corehours.gracc.documents import (
    CREDITED,
    HOURLY,
    LAYOUT,
    Search,
    SummaryRow,
    to_table,
)
from corehours.gracc.export_file import ExportFile

_HOURLY = """
    SELECT
        epoch_ms(date_trunc('hour', make_timestamp_ms(end_ms))) AS hour_ms,
        probe, site, vo, resource_type, gpus,
        count(*) AS jobs,
        count(*) FILTER (wall > 0 AND cores = 0) AS coreless_jobs,
        sum(coalesce(wall, 0)) AS wall_seconds,
        sum(coalesce(core_hours, wall * coalesce(cores, 1) / 3600, 0)) AS core_hours,
        sum(coalesce(cpu, 0)) AS cpu_seconds,
        sum(end_ms)::DOUBLE AS end_sum_ms,
        min(end_ms) AS first_end_ms,
        max(end_ms) AS last_end_ms
    FROM (SELECT DISTINCT ON (index_name, document_id) * FROM documents WHERE end_ms IS NOT NULL)
    GROUP BY ALL
"""
_CREDITED = """
    SELECT DISTINCT make_timestamp_ms(end_ms)::DATE AS day, probe, owner
    FROM documents WHERE end_ms IS NOT NULL
"""
_BATCH = 20_000


def _starts_with_any(texts: pa.ChunkedArray, prefixes: Sequence[str]) -> pa.ChunkedArray:
    """Whether each text has one of the prefixes. Thousands have few lengths, so it goes by length."""
    encoded = [prefix.encode() for prefix in prefixes]
    wanted, raw = pa.array(encoded, pa.binary()), texts.cast(pa.binary())
    found = pa.repeat(False, len(texts))
    for length in set(map(len, encoded)):
        found = pc.or_(found, pc.is_in(pc.binary_slice(raw, 0, length), wanted))
    return found


class Export:
    """Answers the questions of `documents.Gracc` from an export file."""

    def __init__(self, path: str) -> None:
        self._file = ExportFile(path)
        # Only the needed fields are kept, on disk, so the file is parsed once whatever its size.
        self._kept = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            with pa.ipc.new_file(self._kept, LAYOUT) as writer:
                for batch in itertools.batched(self._file.hits(), _BATCH, strict=False):
                    writer.write_table(to_table(batch))
        except OSError as error:
            self.close()
            cause = system_reason(error)
            raise CorehoursError(
                f"Cannot read the GRACC export {path}: {cause}. --gracc takes a file of JSON "
                "lines, or a URL that starts with https://."
            ) from None
        except CorehoursError:
            self.close()
            raise

    def close(self) -> None:
        """Deletes the temporary copy of the documents."""
        self._kept.close()

    def hourly(self, search: Search) -> pa.Table:
        """The raw documents added up by the UTC hour of their end, each counted once."""
        return self._ask(_HOURLY, search).cast(HOURLY)

    def credited(self, search: Search) -> pa.Table:
        """Whose jobs each probe reported on each day."""
        return self._ask(_CREDITED, search).cast(CREDITED)

    def summary(self, search: Search) -> list[SummaryRow] | None:
        """What the file's summary rows credit; None if it has no such rows."""
        if not self._file.has_summary:
            return None
        found = (row for rows in self.find(search, summaries=True) for row in rows.to_pylist())
        each_once = {row["document_id"]: row for row in found}
        return [
            SummaryRow(
                periods.from_ms(row["end_ms"]).date(),
                row["site"],
                row["vo"],
                row["core_hours"] or 0,
                row["probe"],
            )
            for row in each_once.values()
        ]

    def _ask(self, sql: str, search: Search) -> pa.Table:
        batches = (batch for rows in self.find(search) for batch in rows.to_batches())
        with duckdb.connect() as database:
            database.register("documents", pa.RecordBatchReader.from_batches(LAYOUT, batches))
            return database.sql(sql).to_arrow_table()

    def find(self, search: Search, *, summaries: bool = False) -> Iterator[pa.Table]:
        """Yields the raw documents that match, or with `summaries` the summary rows."""
        listed = {"probe": search.probes, "gracc_id": search.ids}
        wanted = {
            column: pa.array(values, pa.string())
            for column, values in listed.items()
            if values is not None
        }
        for rows in self._tables():
            is_summary = pc.match_substring(rows["index_name"], "summary").fill_null(False)
            is_set_aside = pc.or_(
                pc.ends_with(rows["index_name"], "quarantine").fill_null(False),
                pc.or_(rows["quarantine"].is_valid(), rows["end_ms"].is_null()),
            )
            rows = select(
                rows, (mask(is_set_aside) == search.quarantined) & (mask(is_summary) == summaries)
            )
            others = pc.is_in(rows["probe"], pa.array(search.other_than, pa.string()))
            rows = rows.filter(pc.invert(others))
            if search.ended:
                rows = rows.filter(pc.greater_equal(rows["end_ms"], search.ended[0]))
                rows = rows.filter(pc.less(rows["end_ms"], search.ended[1]))
            for column, values in wanted.items():
                if rows.num_rows:
                    rows = rows.filter(pc.is_in(rows[column], values))
            if search.origins is not None and rows.num_rows:
                rows = rows.filter(_starts_with_any(rows["gracc_id"], search.origins))
            if search.numbers is not None and rows.num_rows:
                endings = pc.replace_substring_regex(rows["gracc_id"], r".*\D", "")
                rows = rows.filter(pc.is_in(endings, pa.array(search.numbers, pa.string())))
            yield rows

    def _tables(self) -> Iterator[pa.Table]:
        reader = pa.ipc.open_file(self._kept)
        for first in range(0, reader.num_record_batches, 25):
            numbers = range(first, min(first + 25, reader.num_record_batches))
            yield pa.Table.from_batches([reader.get_batch(number) for number in numbers])
