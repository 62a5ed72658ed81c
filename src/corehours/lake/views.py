"""The lake's files as DuckDB views."""

import glob
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from corehours import schema
from corehours.config import Source
from corehours.lake.layout import Lake
from corehours.lake.query import Connection
from corehours.lake.sources import read_state
from corehours.periods import Period

_WENT_TO_GRID_ENGINE = (
    "coalesce(grid_job_id LIKE '%sge/%' OR grid_job_id LIKE 'batch sge%', "
    "routed AND queue = 'grid')"
)
"""True of an entrypoint's ad. A hold takes away its GridJobId, and `qdel` the job number in that."""

_SLACK_MS = 3_600_000
_PARTITIONS = {"source": "VARCHAR", "day": "DATE"}
_SIDE = """STRUCT(
    jobs BIGINT, wall_seconds DOUBLE, core_hours DOUBLE, first_end TIMESTAMPTZ, last_end TIMESTAMPTZ
)"""
_VERDICT_TYPES = _PARTITIONS | {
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


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def define_view(
    database: Connection,
    name: str,
    columns: Sequence[schema.Column],
    files: Sequence[str],
    *,
    by_day: bool = True,
    absent: Sequence[str] = (),
) -> None:
    """A view of Parquet files or globs, which may be none. A view cannot take bound parameters."""
    partitions = _PARTITIONS if by_day else {"source": "VARCHAR"}
    types = partitions | {column.name: schema.SQL_TYPES[column.type] for column in columns}
    if files:
        names = ", ".join(
            f"NULL::{kind} AS {column}" if column in absent else f'"{column}"'
            for column, kind in types.items()
        )
        query = (
            f"SELECT {names} FROM read_parquet([{', '.join(map(quoted, files))}], "
            f"hive_partitioning = true, hive_types = {partitions})"
        )
    else:
        query = f"SELECT {', '.join(f'NULL::{kind} AS {column}' for column, kind in types.items())} LIMIT 0"
    database.execute(f"CREATE OR REPLACE VIEW {name} AS {query}")


def patterns(lake: Lake, pattern: str) -> list[str]:
    """A glob under the lake, in a list that is empty if it matches nothing: DuckDB would raise."""
    whole = os.path.join(glob.escape(str(lake.root)), pattern)
    return [whole] if next(glob.iglob(whole), None) else []


def literal_paths(files: Sequence[Path]) -> list[str]:
    return [glob.escape(str(file)) for file in files if file.exists()]


def define_jobs(
    database: Connection,
    lake: Lake,
    source: str = "*",
    period: Period | None = None,
    name: str = "jobs",
) -> None:
    """A view of the jobs, which opens only the files of `period`."""
    files = patterns(lake, f"jobs/source={source}/*/jobs.parquet")
    if period:
        sources = lake.source_names() if source == "*" else [source]
        files = literal_paths(
            [
                lake.day_file("jobs", each, day)
                for each in sources
                for day in lake.days("jobs", each)
                if day and period.first <= day <= period.last
            ]
        )
    define_view(database, name, schema.JOBS, files)


def define_jobs_of(database: Connection, lake: Lake, sources: Sequence[str], name: str) -> None:
    files = [f for each in sources for f in patterns(lake, f"jobs/source={each}/*/jobs.parquet")]
    define_view(database, name, schema.JOBS, files)


def define_rejects(database: Connection, lake: Lake, source: str = "*") -> None:
    files = patterns(lake, f"rejects/source={source}/rejects.parquet")
    absent = [] if lake.is_current else ["end_time"]
    define_view(database, "rejects", schema.REJECTS, files, by_day=False, absent=absent)


def define_all(
    database: Connection,
    lake: Lake,
    sources: Mapping[str, Source],
    source: str = "*",
    mentioned_in: str | None = None,
) -> None:
    """The views that users query; for speed, only those that a statement can mean."""
    views = {
        "jobs": define_jobs,
        "rejects": define_rejects,
        "findings": _define_findings,
        "verdicts": _define_verdicts,
    }
    named = [name for name in views if name in (mentioned_in or "").lower()]
    for name in named or views:
        views[name](database, lake, source)
    if not named or "site_jobs" in (mentioned_in or "").lower():
        define_site_jobs(database, lake, sources, source)


def define_site_jobs(
    database: Connection, lake: Lake, sources: Mapping[str, Source], only: str = "*"
) -> None:
    """`jobs`, where work that an entrypoint forwarded to a cluster counts once, at the cluster."""
    forwarded = [
        f"source = {quoted(cluster.via)} AND epoch_ms(end_time) BETWEEN {times[0] - _SLACK_MS} AND "
        f"{times[-1] + _SLACK_MS}"
        for cluster in sources.values()
        if only == "*" and cluster.via and (times := read_state(lake, cluster.name).times)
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


def _define_findings(database: Connection, lake: Lake, source: str) -> None:
    findings = patterns(lake, f"findings/source={source}/*/findings.parquet")
    define_view(database, "findings", schema.FINDINGS, findings)


def _define_verdicts(database: Connection, lake: Lake, source: str) -> None:
    verdicts = patterns(lake, f"verdicts/source={source}/*/verdicts.json")
    columns = (
        "{" + ", ".join(f'"{name}": {quoted(kind)}' for name, kind in _VERDICT_TYPES.items()) + "}"
    )
    files = quoted(verdicts[0] if verdicts else os.devnull)
    database.execute(
        f"CREATE VIEW verdicts AS FROM read_json({files}, format = 'newline_delimited', "
        f"hive_partitioning = false, columns = {columns})"
    )
