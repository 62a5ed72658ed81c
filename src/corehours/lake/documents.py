"""The lake's JSON files. Each is sealed, and is read from the newer of itself and its spare."""

import errno
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from corehours.lake import seals
from corehours.lake.damage import Damage, DamageError


class Document(NamedTuple):
    """What a JSON file holds, and the version in its seal; 0 if it has no seal."""

    content: dict[str, Any]
    version: int


def encoded(content: Mapping[str, Any], earlier_version: int) -> bytes:
    """The bytes of a JSON file with this content, sealed with a version above `earlier_version`."""
    seal = seals.Seal(seals.version_after(earlier_version))
    return seals.closed(orjson.dumps({**content, "seal": str(seal)}))


def read_bytes(file: Path) -> bytes | None:
    """A file's bytes; None if it does not exist, and empty if the disk cannot read it."""
    try:
        return file.read_bytes()
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError as error:
        if error.errno != errno.EIO:
            raise
        return b""


def read(file: Path, spare: Path, *, may_be_unsealed: bool) -> Document | None:
    """The newer intact copy of a JSON file; None if there is no copy, and an error if none is intact.

    `may_be_unsealed` is for a lake of format 1, which had no seals.
    """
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
    """Parses JSON without checking its seal; None if it is not JSON."""
    try:
        return orjson.loads(data or b"")
    except orjson.JSONDecodeError:
        return None


def from_json[Stored](kind: type[Stored], stored: Mapping[str, Any]) -> Stored:
    """Makes a dataclass from a state file, passing over keys that it lacks, such as format 1's."""
    return kind(**{name: stored[name] for name in stored.keys() & kind.__annotations__.keys()})
