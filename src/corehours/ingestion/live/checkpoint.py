"""How far a running server has been read. It counts only while the lake holds what it rests on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from corehours.lake import manifest
from corehours.lake.layout import Lake


@dataclass(frozen=True)
class Checkpoint:
    """One source's checkpoint at one server."""

    lake: Lake
    source: str
    address: str
    """As `kind:name`."""

    def read(self) -> dict[str, Any]:
        """What was stored; nothing if that was for another server, or is ahead of a restored lake."""
        stored = self.lake.read_json(self.lake.state_file("schedds", self.source))
        return stored if self._holds(stored) else {}

    @contextmanager
    def editing(self) -> Iterator[dict[str, Any]]:
        """Yields the same to change in place, and stores it as resting on the latest commit."""
        with self.lake.editing(self.lake.state_file("schedds", self.source)) as stored:
            if not self._holds(stored):
                stored.clear()
            yield stored
            kind, _, name = self.address.partition(":")
            stored.update({kind: name, "commit": manifest.latest_commit(self.lake, self.source)})

    def _holds(self, stored: dict[str, Any]) -> bool:
        kind, _, name = self.address.partition(":")
        has_landed = manifest.has_commit(self.lake, self.source, stored.get("commit", 0))
        return has_landed and stored.get(kind) == name
