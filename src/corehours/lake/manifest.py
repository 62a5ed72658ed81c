"""What a source's tables should hold. It is written after their files, and before any checkpoint."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from corehours.lake import seals
from corehours.lake.damage import Damage, DamageError
from corehours.lake.layout import Lake
from corehours.lake.places import RECORDS, Place
from corehours.lake.seals import Seal

_COMMITS_KEPT = 200


def stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} "


@dataclass
class Manifest:
    """A source has one for its records, and one for its checks."""

    files: dict[str, dict[str, str]] = field(default_factory=dict)
    """By table and day: the file's size, its time, and its seal. As text, it is quick to load."""
    lacking: dict[str, dict[str, int]] = field(default_factory=dict)
    """By table and day, the records that were lost with a damaged file."""
    written_off: dict[str, dict[str, int]] = field(default_factory=dict)
    """Those of them that a repair could not bring back. Their days are gaps."""
    coverage: dict[str, Any] = field(default_factory=dict)
    """The ledgers. In one file with the list of rows, they can never be ahead of it."""
    began: int = -1
    """The commit that it started with: 0 after a migration, and -1 while there is no manifest."""
    commits: list[int] = field(default_factory=list)
    """The latest few. A checkpoint names the commit that it rests on."""

    def seal_of(self, place: Place) -> Seal | None:
        entry = self.files.get(place.table, {}).get(place.day_name)
        return Seal(*map(int, entry.split()[2:])) if entry else None

    def enter(self, place: Place, stamped: str, seal: Seal) -> None:
        self.files.setdefault(place.table, {})[place.day_name] = stamped + " ".join(map(str, seal))
        if seal.lacks:
            self.lacking.setdefault(place.table, {})[place.day_name] = seal.lacks
        else:
            for counts in (self.lacking, self.written_off):
                counts.get(place.table, {}).pop(place.day_name, None)

    def strike(self, place: Place) -> None:
        for entries in (self.files, self.lacking, self.written_off):
            entries.get(place.table, {}).pop(place.day_name, None)

    @property
    def latest_commit(self) -> int:
        return self.commits[-1] if self.commits else self.began

    def add_commit(self) -> None:
        self.commits = [*self.commits[1 - _COMMITS_KEPT :], seals.version_after(self.latest_commit)]

    def has_commit(self, commit: int) -> bool:
        """False for a checkpoint that is ahead of the data, as after a restore from a plain copy."""
        is_long_past = len(self.commits) == _COMMITS_KEPT and self.began <= commit < self.commits[0]
        return commit == self.began or commit in self.commits or is_long_past


def file_of(lake: Lake, source: str, table: str = "jobs") -> Path:
    return lake.state_file("manifests" if table in RECORDS else "check-manifests", source)


def read(lake: Lake, source: str, table: str = "jobs") -> Manifest:
    """The one that lists `table`."""
    return _loaded(lake, source, table, lake.read_json(file_of(lake, source, table)))


def cached(lake: Lake, source: str, table: str) -> Manifest:
    """For a caller that asks once for each file. It must not be changed."""
    file = file_of(lake, source, table)
    try:
        status = file.stat()
    except FileNotFoundError:
        return read(lake, source, table)
    return _read_once(lake, source, table, status.st_ino, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=32)
def _read_once(lake: Lake, source: str, table: str, *_unchanged: int) -> Manifest:
    return read(lake, source, table)


def _loaded(lake: Lake, source: str, table: str, stored: dict[str, Any]) -> Manifest:
    if not stored and lake.is_current and lake.days(table, source):
        # It may have been begun since, by an ingest that has now landed its first file.
        stored = lake.read_json(file_of(lake, source, table))
        if not stored:
            raise DamageError.of([Damage(file_of(lake, source, table), "is missing")])
    return Manifest(**stored)


@contextmanager
def editing(lake: Lake, source: str, table: str = "jobs") -> Iterator[Manifest]:
    with lake.editing(file_of(lake, source, table)) as stored:
        manifest = _loaded(lake, source, table, stored)
        if not stored:  # No checkpoint of an earlier source of this name holds.
            manifest.began = seals.version_after(0) if lake.is_current else 0
        yield manifest
        stored.update(vars(manifest))


def latest_commit(lake: Lake, source: str) -> int:
    return cached(lake, source, "jobs").latest_commit


def has_commit(lake: Lake, source: str, commit: int) -> bool:
    listing = cached(lake, source, "jobs")
    return not lake.is_current or (listing.began >= 0 and listing.has_commit(commit))


def begin(lake: Lake, source: str) -> None:
    """Before a source's first file, so that files without a manifest always mean damage."""
    for table in ("jobs", "verdicts"):
        with editing(lake, source, table):
            pass


def remove(lake: Lake, places: Iterable[Place]) -> None:
    """Files of one source and one table."""
    if not (places := list(places)):
        return
    with lake.lock("swap"):
        with editing(lake, places[0].source, places[0].table) as manifest:
            for place in places:
                manifest.strike(place)
        for place in places:
            lake.remove(file := lake.file(place))
            for folder in (file.parent, lake.spare_of(file).parent):
                with suppress(OSError):
                    folder.rmdir()
