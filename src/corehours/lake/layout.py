"""Where things lie in a lake, its locks, and the one way that any of its files is replaced."""

import errno
import fcntl
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

import orjson

from corehours.errors import CorehoursError
from corehours.schema import LAKE_FORMAT

# Spark, Arrow and DuckDB all read this partition value as null.
_UNDATED = "__HIVE_DEFAULT_PARTITION__"
_MARKER = "corehours-lake.json"
_LOCK_STRIPES = 251

_Stored = TypeVar("_Stored")


class NoLakeError(CorehoursError):
    """Nothing has been ingested there yet."""


class Lake:
    def __init__(self, root: str | Path) -> None:
        """An existing lake."""
        self.root = Path(root)
        marker = self.read_json(self.root / _MARKER)
        if marker is None:
            raise NoLakeError(
                f"There is no lake at {root}. Run `corehours ingest PATH` first, or give --lake."
            )
        if marker["format"] > LAKE_FORMAT:
            raise CorehoursError(
                f"The lake at {root} has format {marker['format']}, and this corehours knows "
                f"formats up to {LAKE_FORMAT}. Upgrade corehours."
            )
        self.is_current = marker["format"] == LAKE_FORMAT and "migrating_from" not in marker
        """False until an older lake has been migrated, which its first write does."""

    @classmethod
    def create(cls, root: str | Path) -> "Lake":
        """The lake at `root`, made if there is none."""
        lake = cls.__new__(cls)
        lake.root = Path(root)
        if not (lake.root / _MARKER).exists():
            present = set(os.listdir(root)) if lake.root.exists() else set()
            if _MARKER not in present and present & {"jobs", "rejects", "state", "verdicts"}:
                raise CorehoursError(f"{root} holds other data. Give --lake a folder of its own.")
            for folder in ("locks", "staging"):
                (lake.root / folder).mkdir(parents=True, exist_ok=True)
            with lake.editing(lake.root / _MARKER) as marker:
                marker.setdefault("format", LAKE_FORMAT)
        return cls(root)

    @property
    def marker_file(self) -> Path:
        return self.root / _MARKER

    def day_file(self, table: str, source: str, day: date | None, suffix: str = "parquet") -> Path:
        return (
            self.root / table / f"source={source}" / f"day={day or _UNDATED}" / f"{table}.{suffix}"
        )

    def rejects_file(self, source: str) -> Path:
        return self.root / "rejects" / f"source={source}" / "rejects.parquet"

    def state_file(self, kind: str, name: str) -> Path:
        return self.root / "state" / kind / f"{name}.json"

    def days(self, table: str, source: str, suffix: str = "parquet") -> list[date | None]:
        """The days for which a table has a file, in order, the undated one last."""
        folder = self.root / table / f"source={source}"
        names = sorted(os.listdir(folder)) if folder.is_dir() else []
        return [
            None if name.endswith(_UNDATED) else date.fromisoformat(name.removeprefix("day="))
            for name in names
            if os.path.exists(f"{folder}/{name}/{table}.{suffix}")
        ]

    def job_files(self, source: str) -> list[Path]:
        return [self.day_file("jobs", source, day) for day in self.days("jobs", source)]

    def source_names(self) -> list[str]:
        return sorted(file.stem for file in (self.root / "state" / "sources").glob("*.json"))

    def is_at_fault(self, error: Exception) -> bool:
        """Whether an error came from writing here, rather than from reading an input."""
        return isinstance(error, OSError) and (
            error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG)
            or str(error.filename).startswith(f"{self.root}/")
        )

    @contextmanager
    def lock(self, name: str, *, shared: bool = False) -> Iterator[None]:
        """The kernel drops the lock when its holder dies, so none is ever stale."""
        path = self.root / "locks" / name
        if shared and not path.exists() and not os.access(self.root / "locks", os.W_OK):
            yield  # A read-only copy, which nothing is writing to.
            return
        path.parent.mkdir(exist_ok=True)
        handle = os.open(path, (os.O_RDONLY if shared else os.O_RDWR) | os.O_CREAT, 0o666)
        try:
            fcntl.flock(handle, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
            yield
        finally:
            os.close(handle)

    def reading(self) -> AbstractContextManager[None]:
        """While this is held no Parquet file is swapped, which would fail a query in progress."""
        return self.lock("swap", shared=True)

    @contextmanager
    def rewriting(self, file: Path) -> Iterator[Path]:
        """Holds a file's lock and gives a path for its next version, which `publish` swaps in.

        Files share locks, so a holder must not ask for a second one.
        """
        stripe = zlib.crc32(os.fsencode(file.relative_to(self.root))) % _LOCK_STRIPES
        draft = self.root / "staging" / f"draft-{stripe}"
        with self.lock(f"file-{stripe}"):
            draft.parent.mkdir(exist_ok=True)
            try:
                yield draft
            finally:
                draft.unlink(missing_ok=True)

    def publish(self, draft: Path, file: Path) -> None:
        _sync(draft)
        created = [folder for folder in file.parents[:3] if not folder.exists()]
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.suffix == ".parquet":
            with self.lock("swap"):
                draft.replace(file)
        else:
            draft.replace(file)
        for changed in (file, *created):
            _sync(changed.parent)

    def remove(self, file: Path) -> None:
        with self.lock("swap"):
            file.unlink(missing_ok=True)

    @staticmethod
    def read_json(file: Path) -> Any:
        try:
            return orjson.loads(file.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except orjson.JSONDecodeError:
            raise CorehoursError(
                f"{file} is damaged. Restore it, or delete it and ingest with --again."
            ) from None

    @contextmanager
    def editing(self, file: Path) -> Iterator[dict[str, Any]]:
        """A JSON object to change in place, under its lock. Unchanged, it is not written."""
        with self.rewriting(file) as draft:
            document = self.read_json(file) or {}
            before = orjson.dumps(document)
            yield document
            if (after := orjson.dumps(document)) != before:
                draft.write_bytes(after)
                self.publish(draft, file)


def from_json(kind: type[_Stored], stored: Mapping[str, Any]) -> _Stored:
    """A dataclass from a state file, which before its migration has other keys too."""
    return kind(**{name: stored[name] for name in stored.keys() & kind.__annotations__.keys()})


def _sync(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def open_for_writing(root: str | Path) -> Lake:
    """The lake at `root`: made if there is none, and migrated if it is older."""
    lake = Lake.create(root)
    if not lake.is_current:
        from corehours.lake import migration

        migration.migrate(lake)
    return lake


@contextmanager
def writing_to(lake: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise CorehoursError(
            f"Cannot write to the lake at {lake}: {cause}. Nothing is lost: mend that, or give "
            "another --lake, and run again."
        ) from None
