"""The lake's tables as DuckDB views."""

import glob
import os
from collections.abc import Mapping, Sequence

from corehours.config import Source
from corehours.core import schema
from corehours.core.periods import Period
from corehours.lake import places
from corehours.lake.damage import Damage
from corehours.lake.layout import Lake
from corehours.lake.query import Connection
from corehours.lake.sources import read_state
from corehours.lake.survey import survey

NAMES = ("jobs", "rejects", "findings", "verdicts", "events")

_WENT_TO_GRID_ENGINE = (
    "coalesce(grid_job_id LIKE '%sge/%' OR grid_job_id LIKE 'batch sge%', "
    "routed AND queue = 'grid')"
)
"""True of an entrypoint's ad. A hold takes away its GridJobId, and `qdel` the job number in that."""

_SLACK_MS = 3_600_000
_PARTITIONS = {"source": "VARCHAR", "day": "DATE"}
_HIVE = f"hive_partitioning = true, hive_types = {_PARTITIONS}"
_COLUMNS = {"jobs": schema.JOBS, "rejects": schema.REJECTS, "findings": schema.FINDINGS}
_SIDE = """STRUCT(
    jobs BIGINT, wall_seconds DOUBLE, core_hours DOUBLE, first_end TIMESTAMPTZ, last_end TIMESTAMPTZ
)"""
_VERDICT_TYPES = {
    "status": "VARCHAR",
    "local": _SIDE,
    "gracc": _SIDE,
    "unexplained_core_hours": "DOUBLE",
    "unexplained_percent": "DOUBLE",
    "causes": "MAP(VARCHAR, STRUCT(jobs BIGINT, core_hours DOUBLE))",
    "summary_core_hours": "DOUBLE",
    "uncovered_seconds": "DOUBLE",
    "diagnosis": "VARCHAR[]",
    "accepted": 'STRUCT(reason VARCHAR, "by" VARCHAR, "at" TIMESTAMPTZ)',
    "compared": "VARCHAR",
    "checked_against": "VARCHAR",
    "checked_at": "TIMESTAMPTZ",
}
_EVENT = ", ".join(f'"{column.name}" {schema.SQL_TYPES[column.type]}' for column in schema.EVENTS)


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def select(table: str, files: Sequence[str]) -> str:
    """A query of these files or globs, which may be none. A view cannot take bound parameters."""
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
    mentioned_in: str,
) -> None:
    """The views that users query; for speed, only those that a statement can mean."""
    named = [name for name in NAMES if name in mentioned_in.lower()]
    for name in named or NAMES:
        define(database, lake, name, sources)
    if not named or "site_jobs" in mentioned_in.lower():
        define_site_jobs(database, cluster_times(lake, sources, configured))


def cluster_times(
    lake: Lake, sources: Sequence[str], configured: Mapping[str, Source]
) -> list[tuple[str, object, object]]:
    """For each cluster among the sources, its entrypoint and the times of its first and last record."""
    return [
        (cluster.via, times[0], times[-1])
        for cluster in configured.values()
        if cluster.via
        and cluster.name in sources
        and (times := read_state(lake, cluster.name).times)
    ]


def define_site_jobs(database: Connection, clusters: Sequence[tuple[str, object, object]]) -> None:
    """`jobs`, where work that an entrypoint forwarded to a cluster counts once, at the cluster."""
    forwarded = [
        f"source = {quoted(via)} AND epoch_ms(end_time) BETWEEN {first} - {_SLACK_MS} AND "
        f"{last} + {_SLACK_MS}"
        for via, first, last in clusters
    ]
    repeats = f"({' OR '.join(forwarded)}) AND ({_WENT_TO_GRID_ENGINE} OR role = 'routed_source')"
    changes = (
        f"REPLACE (if({repeats}, 'forwarded', role) AS role, if({repeats}, 0, core_hours) AS "
        f"core_hours, if({repeats}, 0, allocated_core_hours) AS allocated_core_hours)"
    )
    database.execute(f"CREATE VIEW site_jobs AS SELECT * {changes if forwarded else ''} FROM jobs")


def define_forwarded_ads(database: Connection, entrypoint_view: str) -> None:
    database.execute(
        f"CREATE VIEW forwarded_ads AS FROM {entrypoint_view} "
        f"WHERE role = 'job' AND {_WENT_TO_GRID_ENGINE}"
    )
