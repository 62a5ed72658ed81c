"""What a PATH held at the last run: which files need no opening, and which was the newest.

A *root* is a PATH as it was given to ingest: a file, a folder or a glob.
"""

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
"""Each file's status. Standard input has none."""


@dataclass
class Root:
    """What the lake remembers of one PATH."""

    path: str
    wanted: str | None = None
    """The source that the user chose for it."""
    zone: str = ""
    """The zone that was given for its files, on the command line or in the config."""
    sources: list[str] = field(default_factory=list)
    stamps: dict[str, str] = field(default_factory=dict)
    """The stamp of each file that was read to its end. See `content`."""
    commits: dict[str, int] = field(default_factory=dict)
    """For each source, the commit of its manifest that holds what was read."""
    unclosed_bytes: dict[str, int] = field(default_factory=dict)
    """For each file that ends in an unfinished record, the size of that."""
    live_file: str = ""
    """The file with the newest records, which the scheduler may be writing to."""
    live_id: int = 0
    """The live file's id in the catalog; 0 if it is a per-job file."""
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
        """What is stored for a PATH. If the lake lacks the rows that were read, it starts afresh."""
        stored, names = lake.read_json(cls._file(lake, path)), lake.source_names()
        commits = stored.get("commits", {}).items()
        if not all(manifest.has_commit(lake, s, commit) for s, commit in commits if s in names):
            stored = {}
        return from_json(cls, stored | {"path": path, "watch": Watch(**stored.get("watch", {}))})

    def save(self, lake: Lake) -> None:
        """Stores it, with the latest commit of each of its sources."""
        self.commits = {source: manifest.latest_commit(lake, source) for source in self.sources}
        with lake.editing(self._file(lake, self.path)) as stored:
            stored.clear()
            stored.update(asdict(self))

    def list_files(self, lake: Lake) -> tuple[Files, bool]:
        """The PATH's files now, and whether all must be job history.

        For a single file, that includes what it has been rotated to since it was first named.
        """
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
        """Whether a file was read to its end, and still has the stamp that it had then."""
        return status is not None and self.stamps.get(path) == stamp(status)
