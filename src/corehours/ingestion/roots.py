"""What a PATH held at the last run: which files need no opening, and whether any rotated away."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from corehours.ingestion import listing
from corehours.ingestion.catalog import digest
from corehours.ingestion.content import stamp
from corehours.ingestion.reading import Reading
from corehours.lake.layout import Lake
from corehours.spans import Span

_CLOCK_SLACK_NS = 2 * 10**9


@dataclass
class Root:
    path: str
    wanted: str | None = None
    """The source that the user chose for it."""
    sources: list[str] = field(default_factory=list)
    stamps: dict[str, str] = field(default_factory=dict)
    """The files that were read to their end."""
    unclosed_bytes: dict[str, int] = field(default_factory=dict)
    live_file: str = ""
    """The file that the scheduler was writing to."""
    live_id: int = 0
    live_until: int = 0
    """When its last record left the queue."""
    live_stamp: str = ""

    @staticmethod
    def _file(lake: Lake, path: str) -> Path:
        return lake.state_file("paths", digest(os.fsencode(path)))

    @classmethod
    def load(cls, lake: Lake, path: str) -> "Root":
        stored = lake.read_json(cls._file(lake, path)) or {}
        return cls(**stored | {"path": path})

    def save(self, lake: Lake) -> None:
        with lake.editing(self._file(lake, self.path)) as stored:
            stored.update(vars(self))

    def list_files(self) -> tuple[dict[str, os.stat_result | None], bool]:
        """Its files now, with any that a single file has been rotated to since the last run."""
        paths, strict = listing.files_of(self.path)
        rotations = []
        if paths in ([], [self.path]) and (self.live_id or not paths):
            rotations = listing.rotations_of(self.path)
        since = int(self.live_stamp.rpartition(":")[2] or 0) - _CLOCK_SLACK_NS
        files: dict[str, os.stat_result | None] = {}
        for path in (*rotations, *paths):
            try:
                status = None if path == listing.STDIN else os.stat(path)
            except FileNotFoundError:
                if path == self.path and not rotations:
                    raise
                continue
            is_old = status and status.st_mtime_ns < since
            if not (is_old and path in rotations and path != self.live_file):
                files[path] = status
        return files, strict

    def unchanged(self, path: str, status: os.stat_result | None) -> bool:
        return status is not None and self.stamps.get(path) == stamp(status)

    def follow(self, readings: Sequence[Reading], unchanged: Mapping[str, str]) -> Span | None:
        """Moves on to the newest file. Returns the time that was lost, if the old one is gone."""
        histories = [
            r for r in readings if r.known.head and not r.reader.is_extract and r.known.times
        ]
        found = unchanged.get(self.live_file) == self.live_stamp
        found |= any(r.known.id == self.live_id for r in histories)
        later = [r for r in histories if r.known.times[-1] >= self.live_until]
        if not later:
            return None
        opening = min(r.known.times[0] for r in later)
        lost = [self.live_until, opening] if self.live_id and not found else None
        live = max(later, key=lambda r: (r.known.times[-1], r.known.times[0], -len(r.path)))
        self.live_file, self.live_id, self.live_until = (
            live.path,
            live.known.id,
            live.known.times[-1],
        )
        self.live_stamp = live.stamp
        return lost if lost and lost[0] < lost[1] else None
