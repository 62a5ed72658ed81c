"""`lake backup`: a copy that opens as a lake, made while ingests go on.

Checkpoints are copied before the rows that they describe, so they are never ahead. The tables are
copied once at leisure, and what has changed since is copied again while no file can be swapped.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from corehours.core.errors import CorehoursError
from corehours.ingestion.progress import Progress
from corehours.lake import access, ad_store
from corehours.lake.access import Access
from corehours.lake.layout import Lake
from corehours.lake.paths import MARKER
from corehours.lake.places import TABLES
from corehours.upkeep.verify import size_of

_CHECKPOINTS = ("paths", "schedds", "files")
"""In the reverse of the order in which an ingest writes them."""


def back_up(lake: Lake, folder: Path, progress: Progress) -> Lake:
    """Copies the lake into a new or empty folder, and returns the copy."""
    if folder.resolve().is_relative_to(lake.root.resolve()):
        raise CorehoursError(f"{folder} lies inside the lake. Give a folder outside it.")
    if folder.exists() and set(os.listdir(folder)) - {"lost+found"}:
        raise CorehoursError(
            f"{folder} is not empty. Give a new folder, so that no earlier backup is lost."
        )
    access.make_root(folder)
    copier = _Copier(lake, folder, progress)
    with lake.lock("migration", shared=True), lake.lock("upkeep", shared=True):
        checkpoints = [f"state/{kind}" for kind in _CHECKPOINTS]
        progress.expected += sum(
            size_of(lake.root / name) for name in copier.names([*TABLES, "ads"])
        )
        for name in (*checkpoints, *TABLES, "damaged"):
            copier.copy(copier.names([name]))
        with lake.at_rest():
            state = {f"state/{name}" for name in lake.names_in(lake.root / "state")}
            state -= {*checkpoints, str(ad_store.index_file(lake).relative_to(lake.root))}
            for name in sorted(state, key=lambda name: name.endswith("manifests")):
                copier.copy(copier.names([name]))
            copier.catch_up(TABLES)
        with lake.lock("ads", shared=True):
            copier.copy(copier.names(["state/ads.json", "ads"]))
    os.sync()
    copier.copy(copier.names([MARKER]))  # Last, so that half a copy never passes for a lake.
    copy = Lake(folder)
    copy.make_locks()
    return copy


class _Copier:
    def __init__(self, lake: Lake, folder: Path, progress: Progress) -> None:
        self._root, self._folder, self._progress = lake.root, folder, progress
        self._access = Access.of(folder).private
        self._copied: dict[str, tuple[int, int, int]] = {}

    def names(self, tops: Iterable[str]) -> Iterator[str]:
        """The files at or under these, spares first, as those must never be the newer."""
        for top in (copy for name in tops for copy in (f"spare/{name}", name)):
            if (self._root / top).is_file():
                yield top
            for folder, _, names in os.walk(self._root / top, onerror=_unless_gone):
                yield from (os.path.relpath(f"{folder}/{name}", self._root) for name in names)

    def copy(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(FileNotFoundError), (self._root / name).open("rb") as file:
                status = os.fstat(file.fileno())
                version = status.st_ino, status.st_size, status.st_ctime_ns
                if self._copied.get(name) == version:
                    continue
                self._access.make_folder((self._folder / name).parent)
                with (self._folder / name).open("wb") as copy:
                    self._access.give(copy.fileno())
                    shutil.copyfileobj(file, copy, 1 << 20)
                os.utime(self._folder / name, ns=(status.st_atime_ns, status.st_mtime_ns))
                self._copied[name] = version
                self._progress.advance(status.st_size)

    def catch_up(self, tables: Iterable[str]) -> None:
        self.copy(present := list(self.names(tables)))
        for name in self._copied.keys() - set(present):
            if name.removeprefix("spare/").partition("/")[0] in tables:
                (self._folder / name).unlink()


def _unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error
