"""What a PATH held at the last run: which files need no opening, and which was the newest."""

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from corehours.coverage.watch import Watch
from corehours.ingestion.files import listing, rotations
from corehours.ingestion.files.catalog import digest
from corehours.ingestion.files.content import stamp
from corehours.lake import manifest
from corehours.lake.documents import from_json
from corehours.lake.layout import Lake

Files = dict[str, os.stat_result | None]
"""Standard input has no status."""


@dataclass
class Root:
    path: str
    wanted: str | None = None
    """The source that the user chose for it."""
    sources: list[str] = field(default_factory=list)
    stamps: dict[str, str] = field(default_factory=dict)
    """The files that were read to their end."""
    commits: dict[str, int] = field(default_factory=dict)
    """For each source, the commit of its manifest that all this rests on."""
    unclosed_bytes: dict[str, int] = field(default_factory=dict)
    live_file: str = ""
    """The file with the newest records, which the scheduler may be writing to."""
    live_id: int = 0
    """0 if that is a per-job file."""
    live_stamp: str = ""
    live_source: str = ""
    sees_live_file: bool = False
    """False for an archive of rotations, or a mirror: their silence says nothing of the scheduler."""
    watch: Watch = field(default_factory=Watch)

    @staticmethod
    def _file(lake: Lake, path: str) -> Path:
        return lake.state_file("paths", digest(os.fsencode(path)))

    @classmethod
    def load(cls, lake: Lake, path: str) -> Root:
        stored, names = lake.read_json(cls._file(lake, path)), lake.source_names()
        commits = stored.get("commits", {}).items()
        if not all(manifest.has_commit(lake, s, commit) for s, commit in commits if s in names):
            stored = {}
        return from_json(cls, stored | {"path": path, "watch": Watch(**stored.get("watch", {}))})

    def save(self, lake: Lake) -> None:
        self.commits = {source: manifest.latest_commit(lake, source) for source in self.sources}
        with lake.editing(self._file(lake, self.path)) as stored:
            stored.clear()
            stored.update(asdict(self))

    def list_files(self, lake: Lake) -> tuple[Files, bool]:
        """Its files now, with any that a single file has been rotated to since it was first named."""
        paths, strict = listing.files_of(self.path)
        rotated = rotations.later_than(lake, self.path) if paths in ([], [self.path]) else []
        files: Files = {}
        for path in (*rotated, *paths):
            try:
                files[path] = None if path == listing.STDIN else os.stat(path)
            except FileNotFoundError:
                if path == self.path and os.path.islink(path):
                    raise
        return files, strict

    def unchanged(self, path: str, status: os.stat_result | None) -> bool:
        return status is not None and self.stamps.get(path) == stamp(status)
