"""The lake's tables, and its places: a table, a source and a day, which together name one file."""

from datetime import date
from typing import NamedTuple

RECORDS = ("jobs", "rejects")
"""The tables that hold what was read from the history."""
CHECKS = ("findings", "verdicts", "accepted", "resent", "events")
"""The tables of what checks found and people did. No history can restore these, so each has a spare."""
TABLES = (*RECORDS, *CHECKS)
PRUNED = (*RECORDS, "findings", "resent")
"""The tables that name jobs, and so lose their old days to `lake prune`."""

# DuckDB reads this as null. With Hive's own word for null, pandas cannot open the table.
UNDATED = "NULL"
UNDATED_IN_FORMAT_1 = "__HIVE_DEFAULT_PARTITION__"


def file_name(table: str) -> str:
    """The name of each day's file in a table."""
    return f"{table}.{'parquet' if table in (*RECORDS, 'findings') else 'json'}"


def day_named(name: str) -> date | None:
    """The day in a folder's name, after `day=`; None for the folder of undated records."""
    return None if name in (UNDATED, UNDATED_IN_FORMAT_1) else date.fromisoformat(name)


class Place(NamedTuple):
    """One source's file for one day in one table. The day is None for undated records."""

    table: str
    source: str
    day: date | None

    @property
    def day_name(self) -> str:
        """The day as its folder and the manifest spell it."""
        return str(self.day or UNDATED)

    @property
    def path(self) -> str:
        """The file's path, relative to the lake's folder."""
        return f"{self.table}/source={self.source}/day={self.day_name}/{file_name(self.table)}"

    @classmethod
    def at(cls, path: str) -> Place:
        """The place of the file with this path."""
        table, source, day, _ = path.split("/")[-4:]
        return cls(table, source.removeprefix("source="), day_named(day.removeprefix("day=")))
