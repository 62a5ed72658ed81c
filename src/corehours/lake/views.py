"""The lake's tables as DuckDB views."""

import glob
import os
from collections.abc import Mapping, Sequence

import duckdb

from corehours.config import Source
from corehours.core import schema, shapes
from corehours.core.periods import Period
from corehours.core.verdicts import Verdict
from corehours.lake import places
from corehours.lake.damage import Damage
from corehours.lake.layout import Lake
from corehours.lake.query import Connection, Row, run
from corehours.lake.sources import read_state
from corehours.lake.survey import survey

NAMES = ("jobs", "rejects", "findings", "verdicts", "events")

_PARTITIONS = {"source": "VARCHAR", "day": "DATE"}
_HIVE = f"hive_partitioning = true, hive_types = {_PARTITIONS}"
_COLUMNS = {"jobs": schema.JOBS, "rejects": schema.REJECTS, "findings": schema.FINDINGS}
_VERDICT_TYPES = {
    name: kind
    for name, kind in shapes.sql_columns(Verdict).items()
    if name not in (*_PARTITIONS, "validation")
}
_EVENT = ", ".join(f'"{column.name}" {schema.SQL_TYPES[column.type]}' for column in schema.EVENTS)


def quoted(text: str) -> str:
    """Text as an SQL literal."""
    return "'" + text.replace("'", "''") + "'"


def select(table: str, files: Sequence[str]) -> str:
    """The query that reads a table from these files or globs, which may be none.

    It is built as text from the schema, because a view cannot take bound parameters.
    """
    listed = f"[{', '.join(map(quoted, files or [os.devnull]))}]"
    if table in _COLUMNS:
        types = {column.name: schema.SQL_TYPES[column.type] for column in _COLUMNS[table]}
        if not files:
            nulls = (f'NULL::{kind} AS "{name}"' for name, kind in (_PARTITIONS | types).items())
            return f"SELECT {', '.join(nulls)} LIMIT 0"
        names = ", ".join(f'"{name}"' for name in _PARTITIONS | types)
        return f"SELECT {names} FROM read_parquet({listed}, {_HIVE})"
    types = _VERDICT_TYPES if table == "verdicts" else {"events": f"STRUCT({_EVENT})[]"}
    members = ", ".join(f'"{n}": {quoted(kind)}' for n, kind in (_PARTITIONS | types).items())
    rows = f"read_json({listed}, format = 'newline_delimited', columns = {{{members}}}"
    rows += f", {_HIVE})" if files else ")"
    if table == "verdicts":
        return f"FROM {rows}"
    return f"SELECT source, day, unnest(events, recursive := true) FROM {rows}"


def define(
    database: Connection,
    lake: Lake,
    table: str,
    sources: Sequence[str],
    period: Period | None = None,
    *,
    name: str = "",
) -> None:
    """A view that opens only the files of `period`. A query that needs a damaged one fails."""
    found = survey(lake, table, sources, period)
    if found.damage:
        from corehours.lake import live_files

        query = select(table, live_files.patterns(database, lake, table, sources, period))
    else:
        query = _select_sound(lake, table, sources, found.files, not period and found.is_as_it_lies)
    database.execute(f"CREATE OR REPLACE VIEW {name or table} AS {query}")


def define_undamaged(
    database: Connection,
    lake: Lake,
    table: str,
    sources: Sequence[str],
    in_full: Period | None = None,
    *,
    name: str = "",
) -> list[Damage]:
    """Leaves out the damaged files, for a caller that answers for them. See `survey` for `in_full`."""
    found = survey(lake, table, sources, in_full=in_full)
    query = _select_sound(lake, table, sources, found.files, found.is_as_it_lies)
    database.execute(f"CREATE OR REPLACE VIEW {name or table} AS {query}")
    return found.damage


def _select_sound(
    lake: Lake, table: str, sources: Sequence[str], files: Sequence[str], are_all: bool
) -> str:
    if table == "rejects" and not lake.is_current:
        from corehours.lake import format_1

        return " UNION ALL BY NAME ".join(
            [f"({select(table, [])})", *(f"({format_1.select_rejects(lake, s)})" for s in sources)]
        )
    if not are_all:
        return select(table, [glob.escape(file) for file in files])
    # DuckDB takes longer to parse thousands of names than to find the files itself.
    folders = dict.fromkeys(file.rsplit("/", 2)[0] for file in files)
    return select(table, [f"{glob.escape(f)}/day=*/{places.file_name(table)}" for f in folders])


def define_all(
    database: Connection,
    lake: Lake,
    sources: Sequence[str],
    configured: Mapping[str, Source],
    statement: str,
) -> None:
    """Defines the views that users query; for speed, only those that the statement reads."""
    wanted = _tables_read(database, statement) or {*NAMES, "site_jobs"}
    for name in NAMES:
        if name in wanted or (name == "jobs" and "site_jobs" in wanted):
            define(database, lake, name, sources)
    if "site_jobs" in wanted:
        define_site_jobs(database, cluster_times(lake, sources, configured))


def _tables_read(database: Connection, statement: str) -> set[str]:
    """As DuckDB finds them; empty if it cannot tell, or if there is one that is not the lake's."""
    try:
        names = {name.lower() for name in database.get_table_names(statement)}
    except duckdb.Error:
        return set()
    return names if names <= {*NAMES, "site_jobs"} else set()


def cluster_times(
    lake: Lake, sources: Sequence[str], configured: Mapping[str, Source]
) -> list[Row]:
    """For each cluster among the sources: its entrypoint, and when its first and last job ended."""
    clusters = [each for each in configured.values() if each.via and each.name in sources]
    states = [(cluster.via, read_state(lake, cluster.name)) for cluster in clusters]
    return [
        {"via": via, "blahp_name": name, "first_ms": state.times[0], "last_ms": state.times[-1]}
        for via, state in states
        if state.times and (name := state.scheduler.blahp_name)
    ]


def define_site_jobs(database: Connection, clusters: Sequence[Row]) -> None:
    """Defines `site_jobs` over `jobs`, for the clusters that `cluster_times` gave."""
    if not clusters:
        database.execute("CREATE VIEW site_jobs AS FROM jobs")
        return
    for transform in ("clusters", "forwarding", "site_jobs"):
        run(database, f"lake/{transform}", clusters=clusters)
