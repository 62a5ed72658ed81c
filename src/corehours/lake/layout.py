"""A lake: its locks, and the one way that any of its files is replaced.

A draft is the next version of a file. It is written in staging/ under the file's lock, which
`Lake.rewriting` takes, and `Lake.publish` renames it into place.
"""

import errno
import fcntl
import os
import shutil
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson

from corehours.core.errors import CorehoursError
from corehours.core.schema import LAKE_FORMAT
from corehours.lake import access, documents, places
from corehours.lake.access import Access
from corehours.lake.damage import DamageError
from corehours.lake.paths import MARKER, Paths
from corehours.lake.places import Place
from corehours.lake.seals import Seal

_LOCK_STRIPES = 251


class NoLakeError(CorehoursError):
    """Nothing has been ingested there yet."""


class Lake(Paths):
    """An existing lake's folder, with the locks and the atomic writes that all changes go through."""

    def __init__(self, root: str | Path, *, is_new: bool = False) -> None:
        super().__init__(Path(root))
        self.is_moving = False
        """Whether rows are being moved between sources through this very object."""
        self.touched: dict[Place, tuple[str, Seal]] = {}
        """The files that this object has written or read in full, with their stamps and seals then."""
        self.warnings: list[str] = []
        """What opening the lake for writing has found that the user should know."""
        self.marker = {"format": LAKE_FORMAT} if is_new else self._read_marker()
        is_migrating = "migrating_from" in self.marker
        self.is_current = self.marker["format"] == LAKE_FORMAT and not is_migrating

    def _read_marker(self) -> dict[str, Any]:
        claimed = documents.unchecked(documents.read_bytes(self.marker_file))
        number = claimed.get("format") if isinstance(claimed, dict) else None
        if isinstance(number, int) and number > LAKE_FORMAT:
            raise CorehoursError(
                f"The lake at {self.root} has format {number}, and this corehours knows formats up "
                f"to {LAKE_FORMAT}. Upgrade corehours. If no newer one has written to it, "
                f"{self.marker_file} is damaged: delete that, and its spare takes over."
            )
        with suppress(DamageError):
            if (marker := self.read_json(self.marker_file)) and "format" in marker:
                return marker
        if not (self.root / "state" / "sources").is_dir():
            raise NoLakeError(
                f"There is no lake at {self.root}. Run `corehours ingest PATH` first, or give --lake."
            )
        number = LAKE_FORMAT if (self.root / "state" / "manifests").is_dir() else 1
        raise DamageError(
            f'{self.marker_file} is missing or damaged. Put this line in it: {{"format": {number}}}'
        )

    @classmethod
    def create(cls, root: str | Path) -> Lake:
        """Opens the lake at `root`, and makes it first if there is none."""
        with suppress(NoLakeError):
            return cls(root)
        lake = cls(root, is_new=True)
        present = set(os.listdir(root)) if lake.root.exists() else set()
        if MARKER not in present and present & {*places.TABLES, "state"}:
            raise CorehoursError(f"{root} holds other data. Give --lake a folder of its own.")
        access.make_root(lake.root)
        if access.is_open(lake.root):
            lake.marker["private"] = True
        lake.make_locks()
        with lake.rewriting(lake.marker_file) as draft:
            lake.write_json(draft, lake.marker_file, lake.marker)
        return cls(root)

    def make_locks(self) -> None:
        """Makes the lock files that readers take, since a reader may have no right to make them."""
        for name in ("swap", "moves", "ads", "upkeep", "migration"):
            with self.lock(name, shared=True):
                pass

    @cached_property
    def access(self) -> Access:
        """The owner, group and mode for new files. A lake made in a shared folder is still private."""
        of_root = Access.of(self.root)
        return of_root.private if self.marker.get("private") else of_root

    @property
    def is_writable(self) -> bool:
        """Whether this user may write to the lake."""
        locks = self.root / "locks"
        return os.access(self.root, os.W_OK) and (os.access(locks, os.W_OK) or not locks.exists())

    def is_at_fault(self, error: Exception) -> bool:
        """Whether an error came from writing here, rather than from reading an input."""
        return isinstance(error, OSError) and (
            error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG)
            or str(error.filename).startswith(f"{self.root}/")
        )

    @contextmanager
    def lock(self, name: str, *, shared: bool = False) -> Iterator[None]:
        """Holds the lock of this name. The kernel drops it when its holder dies, so none is stale."""
        path, mode = self.root / "locks" / name, os.O_RDONLY if shared else os.O_RDWR
        try:
            handle = os.open(path, mode)
        except FileNotFoundError:
            if shared and not self.is_writable:
                yield  # No writer has ever asked for it.
                return
            self.access.make_folder(path.parent)
            handle = os.open(path, mode | os.O_CREAT | os.O_NOFOLLOW, 0o666)
            self.access.give(handle)
        try:
            fcntl.flock(handle, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
            yield
        finally:
            os.close(handle)

    @contextmanager
    def at_rest(self) -> Iterator[None]:
        """Holds the tables still: no file is swapped, and no row is between two sources.

        It waits for a move that is under way. One that was interrupted is an error.
        """
        while True:
            with self.lock("swap", shared=True):
                if self.is_moving or not self.move_journal.exists():
                    yield
                    return
            with self.lock("moves", shared=True):
                if self.move_journal.exists():
                    raise CorehoursError(
                        "A move of records to another source was interrupted. Nothing is lost: "
                        "the next `corehours ingest` or `corehours lake verify --repair` finishes it."
                    )

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Holds the tables still for a query. If a damaged file makes that fail, the error names it."""
        with self.at_rest():
            try:
                yield
            except Exception as error:
                from corehours.lake import survey

                survey.blame(self, error)
                raise

    @contextmanager
    def rewriting(self, file: Path) -> Iterator[Path]:
        """Holds a file's lock and yields a path for its next version, which `publish` swaps in.

        Several files share each lock, so asking for a second could deadlock. A holder may ask only
        for a manifest's, since those have locks of their own.
        """
        stripe = zlib.crc32(os.fsencode(file.relative_to(self.root))) % _LOCK_STRIPES
        is_manifest = file.parent.name.endswith("manifests") or file.name == "ads.json"
        name = f"{'manifest' if is_manifest else 'file'}-{stripe}"
        draft = self.root / "staging" / name
        with self.lock(name):
            self.access.make_folder(draft.parent)
            draft.unlink(missing_ok=True)  # One that a killed run left may be another user's.
            try:
                yield draft
            finally:
                draft.unlink(missing_ok=True)

    def publish(
        self, draft: Path, file: Path, *, is_secret: bool = False, syncs: bool = True
    ) -> None:
        """Renames a finished draft into place, and renews the file's spare if it has one.

        `is_secret` closes the file to other users even in an open lake. A caller that turns off
        `syncs` calls `os.sync` when all its files are written.
        """
        top = file.relative_to(self.root).parts[0]
        given = self.access.private if is_secret else self.access
        _finish(draft, given, syncs=syncs)
        created = self.access.make_folder(file.parent)
        if top in places.TABLES or file.suffix == ".parquet" or file == self.move_journal:
            with self.lock("swap"):
                draft.replace(file)
        else:
            draft.replace(file)
        if syncs:
            for changed in (file, *created):
                _finish(changed.parent)
        is_history = top in (*places.RECORDS, "ads")
        is_transient = file.parent.name in ("weeks", "moves")
        if not (is_history or is_transient):
            shutil.copyfile(file, draft)
            _finish(draft, given, syncs=False)
            self.access.make_folder(self.spare_of(file).parent)
            draft.replace(self.spare_of(file))

    def remove(self, file: Path) -> None:
        """Deletes a file and its spare. For a table's file, use `manifest.remove`."""
        self.spare_of(file).unlink(missing_ok=True)
        file.unlink(missing_ok=True)

    def set_aside(self, file: Path) -> None:
        """Moves a damaged file to damaged/, in case someone can still get something out of it."""
        kept = self.root / "damaged" / f"{file.relative_to(self.root)}.{time.time_ns()}"
        if file.exists():
            self.access.private.make_folder(kept.parent)
            file.replace(kept)

    def _document(self, file: Path) -> documents.Document | None:
        return documents.read(file, self.spare_of(file), may_be_unsealed=not self.is_current)

    def read_json(self, file: Path) -> dict[str, Any]:
        """The content of a JSON file, or of its spare; empty if there is neither."""
        document = self._document(file)
        return document.content if document else {}

    def write_json(
        self, draft: Path, file: Path, content: Mapping[str, Any], *, syncs: bool = True
    ) -> None:
        """Seals and publishes a JSON file. The caller holds the lock that gave it `draft`."""
        version = 0
        with suppress(DamageError):
            if earlier := self._document(file):
                version = earlier.version
        draft.write_bytes(documents.encoded(content, version))
        self.publish(draft, file, syncs=syncs)

    def write_day(self, draft: Path, place: Place, content: Mapping[str, Any]) -> None:
        """Writes a day's JSON file in a table. Call `survey.commit` next, to list it."""
        self.write_json(draft, self.file(place), content)
        self.touched[place] = "", Seal()

    def changing_day(self, source: str, day: date) -> AbstractContextManager[Path]:
        """Holds the one lock for all the files of a day's checks, and yields a path for drafts."""
        return self.rewriting(self.file(Place("verdicts", source, day)))

    @contextmanager
    def editing(self, file: Path, *, syncs: bool = True) -> Iterator[dict[str, Any]]:
        """Yields a JSON file's content to change in place, under its lock, and writes any change."""
        with self.rewriting(file) as draft:
            content, version = self._document(file) or ({}, 0)
            before = orjson.dumps(content)
            yield content
            if orjson.dumps(content) != before:
                draft.write_bytes(documents.encoded(content, version))
                self.publish(draft, file, syncs=syncs)


def _finish(path: Path, given: Access | None = None, *, syncs: bool = True) -> None:
    """Gives a file or folder its owner and mode, if any are `given`, and syncs it to disk."""
    handle = os.open(path, os.O_RDONLY)
    try:
        if given:
            given.give(handle)
        if syncs:
            os.fsync(handle)
    finally:
        os.close(handle)
