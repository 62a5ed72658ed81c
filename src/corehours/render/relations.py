"""A query's answer, which may be millions of rows, in any format."""

from collections.abc import Iterator
from itertools import islice
from typing import IO, TextIO, cast

import duckdb

from corehours.render import formats


def write(
    file: IO[str], style: formats.Format, answer: duckdb.DuckDBPyRelation, table_rows: int
) -> bool:
    """Writes an answer to a file that has a name. Returns whether a table was cut at `table_rows`."""
    if style == "csv":
        write_csv(file.name, answer)
        return False
    remaining = rows(answer)
    formats.write(
        cast(TextIO, file),
        style,
        answer.columns,
        islice(remaining, table_rows if style == "table" else None),
    )
    return next(remaining, None) is not None


def write_csv(path: str, answer: duckdb.DuckDBPyRelation) -> None:
    """Writes an answer as CSV through DuckDB, which is some thirty times as fast as Python at it."""
    columns = []
    for name, kind in zip(answer.columns, answer.types, strict=True):
        value = column = '"' + name.replace('"', '""') + '"'
        if kind.id in ("varchar", "enum"):
            value = f"regexp_replace({column}::VARCHAR, '{formats.FORMULA_START}', '''\\1')"
        elif kind.id == "timestamp with time zone":
            value = f"replace(replace({column}::VARCHAR, ' ', 'T'), '+00', 'Z')"
        columns.append(f"{value} AS {column}")
    answer.select(", ".join(columns)).write_csv(path, header=True, use_tmp_file=False)


def with_distinct_names(answer: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    """Numbers the column names that repeat, so that a row can be a dict."""
    return answer.select("*") if len(set(answer.columns)) < len(answer.columns) else answer


def rows(answer: duckdb.DuckDBPyRelation) -> Iterator[formats.Row]:
    """Each row as a dict, fetched as it is needed."""
    names = answer.columns
    return (dict(zip(names, values, strict=True)) for values in answer.iter_rows())
