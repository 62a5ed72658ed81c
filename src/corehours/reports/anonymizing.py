"""Stable pseudonyms that cannot be undone, or guessed at, without the key."""

import hmac
import os
from contextlib import suppress

import pyarrow as pa

from corehours.config import Settings
from corehours.core import schema
from corehours.lake import pseudonym_key, query
from corehours.lake.layout import Lake, NoLakeError

_PREFIXES = {
    "source": "s", "owner": "u", "owner_group": "g", "project": "p",
    "vo": "v", "queue": "q", "host": "h", "command": "c",
}  # fmt: skip
# Text is dropped unless it is named here, so that a new column cannot leak by default.
_HARMLESS_TEXT = ("scheduler", "job_id", "role", "status", "gracc_resource_type", "gracc_skip")


def key_of(settings: Settings) -> bytes | None:
    """The key for pseudonyms: the environment's, else the lake's. None if none may be read."""
    if given := os.getenv("COREHOURS_ANONYMIZE_KEY"):
        return os.fsencode(given)
    with suppress(NoLakeError):
        return pseudonym_key.read(Lake(settings.lake))
    return None


def anonymized(database: query.Connection, key: bytes, view: str) -> str:
    """A query for the view's jobs with each name replaced and all free text dropped."""
    joins, columns = [], []
    for name, prefix in _PREFIXES.items():
        found = database.sql(
            f"SELECT DISTINCT {name} FROM {view} WHERE {name} IS NOT NULL"
        ).fetchall()
        real = [value for [value] in found]
        made = [
            f"{prefix}-{hmac.digest(key, f'{name}:{value}'.encode(), 'sha256').hex()[:14]}"
            for value in real
        ]
        database.register(
            f"{name}_names",
            pa.table({"real": pa.array(real, pa.string()), "made": pa.array(made, pa.string())}),
        )
        joins.append(f"LEFT JOIN {name}_names ON {name}_names.real = {name}")
    for name, kind, _ in (("source", "text", ""), ("day", "date", ""), *schema.JOBS):
        if name in _PREFIXES:
            columns.append(f"{name}_names.made AS {name}")
        elif name not in schema.PROVENANCE and (
            kind not in ("text", "label", "map") or name in _HARMLESS_TEXT
        ):
            columns.append(name)
    return f"SELECT {', '.join(columns)} FROM {view} {' '.join(joins)}"
