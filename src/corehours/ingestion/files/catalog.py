"""Knows each file by its content, whatever its name, and how far it has been read.

A file is known by two digests: of its first record, and of the last 4 KiB that were seen of it. The
second is stored as `probe`, which has nothing to do with OSG's probes. A file's *checkpoint* is the
offset up to which its records have landed.
"""

import hashlib
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from corehours.core.schema import PART_BITS
from corehours.coverage.extent import Extent
from corehours.ingestion.files.content import Content
from corehours.lake import manifest
from corehours.lake.documents import from_json
from corehours.lake.layout import Lake
from corehours.schedulers.reader import Reader
from corehours.schedulers.recognise import recognise

_TAIL_BYTES = 4096
_PREAMBLE = re.compile(rb"(?:[ \t\r]*(?:#[^\n]*)?\n)*+")


@dataclass
class KnownFile:
    """A file's entry in the catalog."""

    head: str
    """A digest of its first whole record."""
    id: int
    length: int = 0
    """How many of its bytes have been seen, whether or not they have landed."""
    probe: str = ""
    """A digest of the 4 KiB before `length`. A file with both digests is this one, perhaps grown."""
    source: str = ""
    checkpoint: int = 0
    """Every record before this offset has landed."""
    commit: int = 0
    """The commit of the source's manifest that holds those records."""
    extent: Extent = field(default_factory=Extent)
    """The time that those records cover."""
    ends_in_a_reject: bool = False
    """Whether the unfinished record after the checkpoint was rejected, as its file will not grow."""
    file_starts: list[int] = field(default_factory=list)
    """If it is a concatenation, the offset at which each file in it starts."""
    zone: str = ""
    """The zone in which its times were read, if they have no offset."""

    @classmethod
    def of(cls, entry: Mapping[str, Any]) -> KnownFile:
        """A known file from its stored entry."""
        return from_json(cls, {**entry, "extent": Extent(**entry.get("extent", {}))})

    def as_entry(self) -> dict[str, Any]:
        """The form in which it is stored."""
        return vars(self) | {"extent": dict(vars(self.extent))}

    def is_start_of(self, content: Content) -> bool:
        """Whether `content`, which has the same first record, has the same bytes before `length`."""
        return _tail_digest(content, self.length) == self.probe


def digest(data: bytes) -> str:
    """A hash of `data`, as 32 hexadecimal digits."""
    return hashlib.sha256(data).hexdigest()[:32]


def file_id(data: bytes) -> int:
    """An id made from `data`. Its low bits are 0, and are left to number the parts of a concatenation."""
    return int(digest(data), 16) % 2**62 >> PART_BITS << PART_BITS


def stream_file() -> KnownFile:
    """An entry with a random, negative id, for an input that cannot be recognised again."""
    return KnownFile("", -file_id(secrets.token_bytes()))


def _tail_digest(content: Content, length: int) -> str:
    return digest(content.read(max(length - _TAIL_BYTES, 0), min(length, _TAIL_BYTES)))


def _head_digest(content: Content, reader: Reader) -> str:
    preamble = _PREAMBLE.match(content.head, content.start)
    start = max(preamble.end() if preamble else 0, content.start + reader.body_start)
    first = reader.record_end.search(content.head, start)
    return digest(content.head[: first.end()] if first else content.head)


def _as_landed(lake: Lake, entry: Mapping[str, Any]) -> KnownFile:
    """A stored entry, without its checkpoint if the lake lacks the commit that holds its rows."""
    known = KnownFile.of(entry)
    if known.checkpoint and not manifest.has_commit(lake, known.source, known.commit):
        known.checkpoint, known.extent = 0, Extent()
    return known


def _find(lake: Lake, content: Content, reader: Reader) -> KnownFile | None:
    """The longest known file that this one starts with."""
    entries = lake.read_json(lake.state_file("files", _head_digest(content, reader)))
    seen = sorted((_as_landed(lake, e) for e in entries.values()), key=lambda known: known.length)
    matches = [known for known in seen if known.is_start_of(content)]
    return matches[-1] if matches else None


def look_up(lake: Lake, content: Content) -> KnownFile | None:
    """The file's entry, if it has one. Raises NotHistoryError for a file that is no job history."""
    reader = recognise(content.head_text)
    return _find(lake, content, reader) if reader else None


def identify(lake: Lake, content: Content, reader: Reader) -> KnownFile:
    """The file's entry, which is made or lengthened if need be.

    That happens before any of its rows land, so that an id always means the same bytes.
    """
    known, head = _find(lake, content, reader), _head_digest(content, reader)
    # A compressed file's length is known only once it has been read.
    length = len(content.head) if content.size is None else content.size
    if known and known.length >= length:
        return known
    tail = _tail_digest(content, length)
    known = known or KnownFile(head, file_id(f"{head}{length}{tail}".encode()))
    with editing(lake, known) as stored:
        if stored.length < length:
            stored.length, stored.probe = length, tail
    return stored


@contextmanager
def editing(lake: Lake, known: KnownFile) -> Iterator[KnownFile]:
    """Yields the entry as it is stored now, and saves it. Another process may have changed it."""
    with lake.editing(lake.state_file("files", known.head)) as entries:
        stored = _as_landed(lake, entries.get(str(known.id)) or known.as_entry())
        yield stored
        entries[str(known.id)] = stored.as_entry()


def confirm(lake: Lake, content: Content, known: KnownFile, reached: int) -> None:
    """Notes that the file was seen up to `reached`. Raises EOFError if it was replaced meanwhile."""
    if content.size is not None and not known.is_start_of(content):
        raise EOFError("it was replaced while it was being read")
    if reached > known.length:
        known.length, known.probe = reached, _tail_digest(content, reached)
        with editing(lake, known) as stored:
            if stored.length < reached:
                stored.length, stored.probe = known.length, known.probe
