"""The lake's tables, and how a source's day names a file in one."""

from datetime import date
from typing import NamedTuple

RECORDS = ("jobs", "rejects")
"""What was read from the history."""
CHECKS = ("findings", "verdicts", "accepted", "resent", "events")
"""What was found in it and done about it. No history can bring these back, so each has a spare."""
TABLES = (*RECORDS, *CHECKS)
PRUNED = (*RECORDS, "findings", "resent")
"""Those that name jobs."""

# DuckDB reads this as null. With Hive's own word for null, pandas cannot open the table.
UNDATED = "NULL"
UNDATED_IN_FORMAT_1 = "__HIVE_DEFAULT_PARTITION__"


def file_name(table: str) -> str:
    return f"{table}.{'parquet' if table in (*RECORDS, 'findings') else 'json'}"


def day_named(name: str) -> date | None:
    return None if name in (UNDATED, UNDATED_IN_FORMAT_1) else date.fromisoformat(name)


class Place(NamedTuple):
    table: str
    source: str
    day: date | None

    @property
    def day_name(self) -> str:
        return str(self.day or UNDATED)

    @property
    def path(self) -> str:
        """Under the lake's folder."""
        return f"{self.table}/source={self.source}/day={self.day_name}/{file_name(self.table)}"

    @classmethod
    def at(cls, path: str) -> Place:
        table, source, day, _ = path.split("/")[-4:]
        return cls(table, source.removeprefix("source="), day_named(day.removeprefix("day=")))
