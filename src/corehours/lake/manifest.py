"""What a source's tables should hold. It is written after their files, and before any checkpoint.

Each file is listed with its stamp and its seal. A stamp is a file's size and modification time,
which show without reading it that it has not changed. A commit is a rising number that marks one
change of the manifest.
"""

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
    """A file's size and modification time, as the text with which its entry in a manifest starts."""
    return f"{status.st_size} {status.st_mtime_ns} "


@dataclass
class Manifest:
    """A list of a source's files. Each source has one for its records, and one for its checks."""

    files: dict[str, dict[str, str]] = field(default_factory=dict)
    """By table and day, the file's stamp and seal. As text, it is quick to load."""
    lacking: dict[str, dict[str, int]] = field(default_factory=dict)
    """By table and day, how many records were lost with a damaged file."""
    written_off: dict[str, dict[str, int]] = field(default_factory=dict)
    """Likewise, the lost records that a repair could not bring back. Their days are gaps."""
    coverage: dict[str, Any] = field(default_factory=dict)
    """The ledgers by schedd. Being in one file with the list, they can never be ahead of the rows."""
    began: int = -1
    """The commit that it started with: 0 after a migration, and -1 while there is no manifest."""
    commits: list[int] = field(default_factory=list)
    """The latest few commits. A checkpoint names the one that it rests on."""

    def seal_of(self, place: Place) -> Seal | None:
        """The seal that a day's file is listed with; None if it is not listed."""
        entry = self.files.get(place.table, {}).get(place.day_name)
        return Seal(*map(int, entry.split()[2:])) if entry else None

    def enter(self, place: Place, stamped: str, seal: Seal) -> None:
        """Lists a day's file with its stamp and seal, and notes how many records it lacks."""
        self.files.setdefault(place.table, {})[place.day_name] = stamped + " ".join(map(str, seal))
        if seal.lacks:
            self.lacking.setdefault(place.table, {})[place.day_name] = seal.lacks
        else:
            for counts in (self.lacking, self.written_off):
                counts.get(place.table, {}).pop(place.day_name, None)

    def strike(self, place: Place) -> None:
        """Takes a day's file off the list."""
        for entries in (self.files, self.lacking, self.written_off):
            entries.get(place.table, {}).pop(place.day_name, None)

    @property
    def latest_commit(self) -> int:
        """The newest commit, which is what a checkpoint written now would rest on."""
        return self.commits[-1] if self.commits else self.began

    def add_commit(self) -> None:
        """Marks a change with a new commit, and drops the oldest beyond the number that are kept."""
        commit = seals.version_after(self.latest_commit)
        self.commits = [*self.commits, commit][-_COMMITS_KEPT:]

    def has_commit(self, commit: int) -> bool:
        """Whether this commit is in the manifest's past.

        It is not if a checkpoint is ahead of the data, as after a restore from a plain copy.
        """
        is_long_past = len(self.commits) == _COMMITS_KEPT and self.began <= commit < self.commits[0]
        return commit == self.began or commit in self.commits or is_long_past


def file_of(lake: Lake, source: str, table: str = "jobs") -> Path:
    """The path of the source's manifest that lists `table`."""
    return lake.state_file("manifests" if table in RECORDS else "check-manifests", source)


def read(lake: Lake, source: str, table: str = "jobs") -> Manifest:
    """The source's manifest that lists `table`. Files without a manifest are an error."""
    return _loaded(lake, source, table, lake.read_json(file_of(lake, source, table)))


def cached(lake: Lake, source: str, table: str) -> Manifest:
    """Like `read`, but it parses the file again only if that has changed. Never edit the result."""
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
    """Yields the manifest that lists `table` to change in place, and then stores it."""
    with lake.editing(file_of(lake, source, table)) as stored:
        manifest = _loaded(lake, source, table, stored)
        if not stored:  # No checkpoint of an earlier source of this name holds.
            manifest.began = seals.version_after(0) if lake.is_current else 0
        yield manifest
        stored.update(vars(manifest))


def latest_commit(lake: Lake, source: str) -> int:
    """The newest commit of a source's records, for a checkpoint to name."""
    return cached(lake, source, "jobs").latest_commit


def has_commit(lake: Lake, source: str, commit: int) -> bool:
    """Whether a checkpoint that names this commit can be trusted. In a format 1 lake, all can."""
    listing = cached(lake, source, "jobs")
    return not lake.is_current or (listing.began >= 0 and listing.has_commit(commit))


def begin(lake: Lake, source: str) -> None:
    """Makes a source's manifests before its first file, so files without one always mean damage."""
    for table in ("jobs", "verdicts"):
        with editing(lake, source, table):
            pass


def remove(lake: Lake, places: Iterable[Place]) -> None:
    """Takes files off the manifest and deletes them. All are of one source and one table."""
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
