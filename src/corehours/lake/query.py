"""A DuckDB connection, and running the files of transforms/."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import duckdb

from corehours.core import resources

Connection = duckdb.DuckDBPyConnection
Row = dict[str, Any]


def open_database(spill_to: str = "", file: str = ":memory:") -> Connection:
    """A database in UTC that downloads nothing. With `spill_to`, its memory is bounded."""
    database = duckdb.connect(
        file,
        config={
            "autoinstall_known_extensions": False,
            # The lake's files are replaced in place, faster than the cache can tell.
            "enable_external_file_cache": False,
            "temp_directory": spill_to,
            **({"memory_limit": "1500MB"} if spill_to else {}),
        },
    )
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return database


@contextmanager
def scratch_database(file: str = ":memory:") -> Iterator[Connection]:
    """A database of bounded memory, which spills to a private folder."""
    with (
        tempfile.TemporaryDirectory(prefix="corehours-") as folder,
        open_database(folder, file) as db,
    ):
        yield db


class Statement(NamedTuple):
    """One SQL statement, and the names of its parameters."""

    text: str
    names: set[str]

    def bound(self, parameters: Mapping[str, object]) -> dict[str, object]:
        """Only the parameters that the statement names, since DuckDB refuses any other."""
        return {name: parameters[name] for name in self.names}


_PARSED: dict[str, list[Statement]] = {}


def _statements(database: Connection, transform: str) -> list[Statement]:
    """The statements of a file of transforms/, by its path there without the ending."""
    if transform not in _PARSED:
        file = resources.folder("transforms") / f"{transform}.sql"
        # The module's own function would open a second database.
        found = database.extract_statements(file.read_text(encoding="utf-8"))
        _PARSED[transform] = [Statement(each.query, set(each.named_parameters)) for each in found]
    return _PARSED[transform]


def run(database: Connection, transform: str, **parameters: object) -> Connection:
    """Runs a file of transforms/."""
    for statement in _statements(database, transform):
        database.execute(statement.text, statement.bound(parameters))
    return database


def relation(database: Connection, transform: str, **parameters: object) -> duckdb.DuckDBPyRelation:
    """The answer of a one-statement transform, for a caller that wants it in Arrow."""
    [statement] = _statements(database, transform)
    return database.sql(statement.text, params=statement.bound(parameters))


def rows(result: Connection) -> list[Row]:
    """The last statement's answer, as a dictionary for each row."""
    names = [column[0] for column in result.description]
    return [dict(zip(names, values, strict=True)) for values in result.fetchall()]
