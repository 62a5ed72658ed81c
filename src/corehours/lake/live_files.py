"""The lake as a file system for DuckDB, for queries that hold no lock or may meet damage.

DuckDB opens a file several times in one query. Here each query has names of its own for the files,
and a name stays with one version for as long as it is open. A file is held against the manifest only
when it is opened, so damage fails just the queries that need it.
"""

import io
import itertools
import os
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec import AbstractFileSystem

from corehours.config import Source
from corehours.core.errors import CorehoursError
from corehours.core.periods import Period
from corehours.lake import manifest, places, survey, views
from corehours.lake.commit import LAYOUTS
from corehours.lake.damage import Damage, DamageError
from corehours.lake.layout import Lake
from corehours.lake.places import Place
from corehours.lake.query import Connection, run

_SCHEME = "corehours://"
_NO_SOURCE = "-"
"""Each listing starts with an empty file, from which DuckDB takes the columns."""


@cache
def _empty(table: str) -> bytes:
    if table not in LAYOUTS:
        return b""
    pq.write_table(
        LAYOUTS[table].empty_table(), sink := pa.BufferOutputStream(), store_schema=False
    )
    return bytes(sink.getvalue())


class _Version:
    """A file's bytes as they were when it was opened."""

    def __init__(self, content: bytes | int) -> None:
        self._content = content
        self.size = len(content) if isinstance(content, bytes) else os.fstat(content).st_size
        if isinstance(content, int):
            weakref.finalize(self, os.close, content)

    def read(self, start: int, size: int) -> bytes:
        if isinstance(self._content, bytes):
            return self._content[start : start + size]
        return os.pread(self._content, size, start)


class _Reader(io.RawIOBase):
    def __init__(self, version: _Version) -> None:
        self._version, self._position = version, 0

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._position = (0, self._position, self._version.size)[whence] + offset
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        data = self._version.read(self._position, self._version.size if size < 0 else size)
        self._position += len(data)
        return data


class LiveFiles(AbstractFileSystem):  # type: ignore[misc]
    """Serves `corehours://TABLE/SOURCES/FIRST_DAY/LAST_DAY/*` to DuckDB."""

    protocol = "corehours"
    cachable = False

    def __init__(self, lake: Lake, configured: Mapping[str, Source]) -> None:
        super().__init__()
        self._configured = configured
        self._lake, self._queries, self._lock = lake, itertools.count(), threading.Lock()
        self._open_versions: weakref.WeakValueDictionary[str, _Version] = (
            weakref.WeakValueDictionary()
        )

    def glob(self, path: str, **_: Any) -> list[str]:
        table, sources, first, last, _all = path.removeprefix(_SCHEME).split("/")
        query = next(self._queries)
        if table == "clusters":
            return [f"{_SCHEME}{query}/-/clusters/all"]
        if not self._lake.is_current:
            self._lake = Lake(self._lake.root)
        lake, found = self._lake, [f"-/{Place(table, _NO_SOURCE, None).path}"]
        name = places.file_name(table)
        with lake.at_rest():
            for source in sources.split(",") if sources != _NO_SOURCE else lake.source_names():
                listing = manifest.cached(lake, source, table)
                entries, lacking = listing.files.get(table, {}), listing.lacking.get(table, {})
                days = {*entries, *lake.day_names(table, source, entries)}
                if table == "rejects" and not lake.is_current:
                    days.add(places.UNDATED)
                for day in sorted(day for day in days if first <= day <= last):
                    # With its listed size and time, so that opening it needs no look at the manifest.
                    entry = "" if day in lacking else entries.get(day, "")
                    stamp = "-".join(entry.split(" ", 2)[:2]) or "-"
                    found.append(f"{stamp}/{table}/source={source}/day={day}/{name}")
        return [f"{_SCHEME}{query}/{each}" for each in found]

    def open(self, path: str, *_: Any, **__: Any) -> _Reader:
        return _Reader(self._version(path))

    def size(self, path: str) -> int:
        return self._version(path).size

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(0, UTC)

    def _version(self, path: str) -> _Version:
        if version := self._open_versions.get(path):
            return version
        version = _Version(self._content(path))
        with self._lock:
            return self._open_versions.setdefault(path, version)

    def _content(self, path: str) -> bytes | int:
        lake, (_, stamp, file_name) = self._lake, path.removeprefix(_SCHEME).split("/", 2)
        table = file_name.partition("/")[0]
        if table == "clusters":
            clusters = views.cluster_times(lake, list(self._configured), self._configured)
            return orjson.dumps({"clusters": clusters})
        with suppress(FileNotFoundError):
            status = os.fstat(handle := os.open(f"{lake.root}/{file_name}", os.O_RDONLY))
            if stamp == f"{status.st_size}-{status.st_mtime_ns}":
                return handle
            os.close(handle)
        if (place := Place.at(path)).source == _NO_SOURCE:
            return _empty(table)
        with lake.at_rest():
            if not lake.is_current:
                from corehours.lake import format_1

                return format_1.content(lake, place) or _empty(table)
            file = survey.usable(lake, manifest.cached(lake, place.source, table), place)
            if isinstance(file, Damage):
                raise DamageError.of([file])
            if file:
                return os.open(file, os.O_RDONLY)
        if place.source not in lake.source_names():
            raise CorehoursError(f"Source {place.source} was just renamed or removed. Ask again.")
        return _empty(table)


def patterns(
    database: Connection,
    lake: Lake,
    table: str,
    sources: Sequence[str] = (),
    period: Period | None = None,
) -> list[str]:
    """What a view is to read. Without `sources`, it has all that there are at each query."""
    if not database.filesystem_is_registered(LiveFiles.protocol):
        database.register_filesystem(LiveFiles(lake, {}))
    first, last = (period.first, period.last) if period else ("0", "Z")
    return [f"{_SCHEME}{table}/{','.join(sources) or _NO_SOURCE}/{first}/{last}/*"]


def define_all(database: Connection, lake: Lake, configured: Mapping[str, Source]) -> None:
    """The views of a connection that outlives ingests."""
    database.register_filesystem(LiveFiles(lake, configured))
    for table in views.NAMES:
        query = views.select(table, patterns(database, lake, table))
        database.execute(f"CREATE VIEW {table} AS {query}")
    if any(source.via for source in configured.values()):
        for transform in ("live_clusters", "forwarding", "site_jobs"):
            run(database, f"lake/{transform}")
    else:
        views.define_site_jobs(database, [])
