"""`sql` and `connect`."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from corehours.api.call import Call
from corehours.api.files import explaining_file_errors
from corehours.api.table import Table
from corehours.config import StrPath
from corehours.core.errors import CorehoursError

if TYPE_CHECKING:
    import duckdb

    from corehours.render.formats import Format

_TABLE_ROWS = 1000


@explaining_file_errors()
def sql(
    query: StrPath,
    *,
    source: str | None = None,
    out: TextIO | None = None,
    format: Format = "csv",
    lake: StrPath | None = None,
    config: StrPath | None = None,
) -> Table:
    """Runs DuckDB's SQL on the views that `connect` has. `query` is the SQL, or a Path to it.

    With `out`, the rows are written to that open file in `format`, and the result has none. That
    suits millions of rows, as does `connect`.
    """
    import tempfile

    import duckdb

    from corehours.lake import views
    from corehours.lake.query import scratch_database
    from corehours.lake.sources import chosen_names
    from corehours.render import relations

    statement = query if isinstance(query, str) else Path(query).read_text(encoding="utf-8-sig")
    if not statement.strip():
        raise CorehoursError("The query is empty. Try: corehours sql 'FROM jobs LIMIT 5'")
    call, result = Call(lake, config), Table(columns=[], rows=[])
    opened = call.lake
    # The answer waits in a file, so that a slow pager never holds up an ingest.
    with tempfile.NamedTemporaryFile("w+", encoding="utf-8", newline="") as draft:
        try:
            with scratch_database() as database, opened.reading():
                configured = {} if source else call.settings.all_sources
                views.define_all(
                    database, opened, chosen_names(opened, source), configured, statement
                )
                if (answer := database.sql(statement)) is None:
                    return result
                answer = relations.with_distinct_names(answer)
                result.columns = answer.columns
                if out is None:
                    result.rows = list(relations.rows(answer))
                elif relations.write(draft, format, answer, _TABLE_ROWS):
                    result.notes.append(
                        f"These are the first {_TABLE_ROWS:,} rows. --format csv or json gives them all."
                    )
        except duckdb.Error as error:
            raise CorehoursError(
                f"{error}\nTo see the columns: corehours sql 'DESCRIBE jobs'"
            ) from None
        if out is not None:
            draft.seek(0)
            shutil.copyfileobj(draft, out)
    return result


@explaining_file_errors()
def connect(
    lake: StrPath | None = None, *, config: StrPath | None = None
) -> duckdb.DuckDBPyConnection:
    """DuckDB with the views `jobs`, `site_jobs`, `rejects`, `findings`, `verdicts` and `events`.

    Each query sees the lake as it then is, whatever is being ingested.
    """
    from corehours.lake import live_files, query

    call, database = Call(lake, config), query.open_database()
    live_files.define_all(database, call.lake, call.settings.all_sources)
    return database
