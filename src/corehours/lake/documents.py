"""The lake's JSON files: each is sealed, and is read from whichever of its two copies is newer."""

import errno
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from corehours.lake import seals
from corehours.lake.damage import Damage, DamageError


class Document(NamedTuple):
    content: dict[str, Any]
    version: int


def encoded(content: Mapping[str, Any], earlier_version: int) -> bytes:
    seal = seals.Seal(seals.version_after(earlier_version))
    return seals.closed(orjson.dumps({**content, "seal": str(seal)}))


def read_bytes(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError as error:
        if error.errno != errno.EIO:
            raise
        return b""


def read(file: Path, spare: Path, *, may_be_unsealed: bool) -> Document | None:
    """Format 1 had no seals."""
    copies = [data for data in map(read_bytes, (file, spare)) if data is not None]
    if not copies:
        return None
    version, data = max((seals.version_of(data), data) for data in set(copies))
    if version:
        content = orjson.loads(data)
        del content["seal"]
        return Document(content, version)
    content = unchecked(data) if may_be_unsealed else None
    if file.name == "accepted.json" and isinstance(content, list):
        content = {"sign_offs": content}
    if isinstance(content, dict) and "seal" not in content:
        return Document(content, 0)
    raise DamageError.of([Damage(file, "is damaged")])


def unchecked(data: bytes | None) -> Any:
    try:
        return orjson.loads(data or b"")
    except orjson.JSONDecodeError:
        return None


def from_json[Stored](kind: type[Stored], stored: Mapping[str, Any]) -> Stored:
    """A dataclass from a state file, which before its migration has other keys too."""
    return kind(**{name: stored[name] for name in stored.keys() & kind.__annotations__.keys()})
