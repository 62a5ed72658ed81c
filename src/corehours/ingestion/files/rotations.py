"""A PATH that names one file takes in that file's later rotations, and none of its earlier ones."""

import os
from contextlib import suppress
from pathlib import Path

from corehours.ingestion.files import listing
from corehours.ingestion.files.catalog import digest
from corehours.ingestion.files.content import READ_ERRORS, Content
from corehours.lake.layout import Lake

_CLOCK_SLACK_NS = 2 * 10**9
_OPENING_BYTES = 1 << 16


def _file(lake: Lake, path: str) -> Path:
    return lake.state_file("rotations", digest(os.fsencode(path)))


def note_earlier(lake: Lake, path: str) -> None:
    """The first time that a file is named, writes down which rotations lie beside it already."""
    if _file(lake, path).exists() or not (listing.can_be_reread(path) and os.path.isfile(path)):
        return
    earlier = [_identity(rotation) for rotation in listing.rotations_of(path)]
    with suppress(FileNotFoundError):
        modified = os.stat(path).st_mtime_ns
        with lake.editing(_file(lake, path)) as stored:
            stored.setdefault("modified_ns", modified)
            stored.setdefault("earlier", sorted(filter(None, earlier)))


def later_than(lake: Lake, path: str) -> list[str]:
    """The rotations made since a file was first named; all of them, if it has never been there."""
    first_seen = lake.read_json(_file(lake, path))
    if not first_seen:
        return [] if os.path.lexists(path) else listing.rotations_of(path)
    since, earlier = first_seen["modified_ns"] - _CLOCK_SLACK_NS, set(first_seen["earlier"])
    later = []
    for rotation in listing.rotations_of(path):
        with suppress(FileNotFoundError):
            is_recent = os.stat(rotation).st_mtime_ns >= since
            if is_recent and not (earlier and _identity(rotation) in earlier):
                later.append(rotation)
    return later


def _identity(path: str) -> str | None:
    """A digest of a file's first bytes, which outlasts renaming, copying and compression."""
    try:
        with Content(path) as content:
            return digest(content.head[:_OPENING_BYTES])
    except READ_ERRORS:
        return None
