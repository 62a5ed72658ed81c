"""A dataclass as JSON gives it back, and as DuckDB reads it, so that its shape is declared once."""

from collections.abc import Callable
from dataclasses import is_dataclass
from datetime import date, datetime
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

_SQL_TYPES = {
    str: "VARCHAR",
    int: "BIGINT",
    float: "DOUBLE",
    bool: "BOOLEAN",
    date: "DATE",
    datetime: "TIMESTAMPTZ",
}


def sql_columns(kind: type) -> dict[str, str]:
    """The DuckDB type of each of a dataclass's fields."""
    return {name: _sql_type(hint) for name, hint in get_type_hints(kind).items()}


def _sql_type(hint: Any) -> str:
    hint = _without_none(hint)
    if isinstance(hint, type) and is_dataclass(hint):
        members = (f'"{name}" {kind}' for name, kind in sql_columns(hint).items())
        return f"STRUCT({', '.join(members)})"
    if get_origin(hint) is list:
        return f"{_sql_type(get_args(hint)[0])}[]"
    if get_origin(hint) is dict:
        return f"MAP(VARCHAR, {_sql_type(get_args(hint)[1])})"
    return _SQL_TYPES[str if get_origin(hint) is Literal else hint]


@cache
def json_reader(hint: Any) -> Callable[[Any], Any]:
    """A function from parsed JSON to a value of this type. An absent field takes its default."""
    if (plain := _without_none(hint)) is not hint:
        read = json_reader(plain)
        return lambda value: None if value is None else read(value)
    if isinstance(hint, type) and is_dataclass(hint):
        readers = {name: json_reader(each) for name, each in get_type_hints(hint).items()}
        return lambda stored: hint(**{name: readers[name](stored[name]) for name in stored})
    if get_origin(hint) is list:
        read = json_reader(get_args(hint)[0])
        return lambda values: list(map(read, values))
    if get_origin(hint) is dict:
        read = json_reader(get_args(hint)[1])
        return lambda values: {key: read(value) for key, value in values.items()}
    return hint.fromisoformat if hint in (date, datetime) else lambda value: value


def _without_none(hint: Any) -> Any:
    if isinstance(hint, UnionType):
        [hint] = set(get_args(hint)) - {NoneType}
    return hint
