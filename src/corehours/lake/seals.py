"""A seal is a line of text near a file's end that gives the file's own version and checksum.

The manifest is written after the files that it lists. A seal tells a file that is merely newer than
its entry, as after a crash or during an ingest, from one that is damaged or out of date.
"""

import errno
import os
import re
import time
import zlib
from pathlib import Path
from typing import NamedTuple

_TAIL_BYTES = 1024
_BLOCK_BYTES = 1 << 20
_DIGITS = 8
"""The length of the checksum in a seal, in hexadecimal."""
_SEAL = re.compile(rb"corehours-seal:(\d+):(\d+):(\d+):(\d+):(\d+):(\d+):([0-9a-f]{8})")


class Seal(NamedTuple):
    """What a file says of itself. Times are epoch milliseconds."""

    version: int = 0
    """Rises with each rewrite of the file. 0 stands for a file without a valid seal."""
    rows: int = 0
    newest: int = 0
    """When its newest record was written."""
    lacks: int = 0
    """How many records an earlier version held, before it was damaged, that have not come back."""
    lacks_until: int = 0
    """When the newest of the lost records was written. Later records do not make up for them."""
    day: int = 0
    """The ordinal of the day that it belongs to; 0 if it does not say."""
    checksum: int = 0
    """The CRC-32 of all the file's other bytes."""

    def __str__(self) -> str:
        return f"corehours-seal:{':'.join(map(str, self[:-1]))}:{self.checksum:08x}"


def version_after(*earlier: int) -> int:
    """A version above all the `earlier` ones: the time in milliseconds, unless the clock is behind."""
    return max(time.time_ns() // 10**6, *(version + 1 for version in earlier))


def _find(tail: bytes) -> tuple[Seal, int] | None:
    """The last seal in some bytes, and where its checksum stands."""
    if not (found := _SEAL.match(tail, max(tail.rfind(b"corehours-seal:"), 0))):
        return None
    return Seal(*map(int, found.groups()[:-1]), int(found[7], 16)), found.start(7)  # type: ignore[call-arg]


def _checksum_of_file(handle: int, start: int, end: int, so_far: int = 0) -> int:
    for position in range(start, end, _BLOCK_BYTES):
        so_far = zlib.crc32(os.pread(handle, min(_BLOCK_BYTES, end - position), position), so_far)
    return so_far


def _checksum_of_bytes(data: bytes, at: int) -> int:
    """The CRC-32 of all the bytes but the checksum's own digits, which start `at`."""
    view = memoryview(data)
    return zlib.crc32(view[at + _DIGITS :], zlib.crc32(view[:at]))


def _claimed_and_true(handle: int) -> tuple[Seal, int, int]:
    """What the seal says, the checksum that the bytes have, and where that belongs."""
    size = os.fstat(handle).st_size
    start = max(size - _TAIL_BYTES, 0)
    if not (found := _find(os.pread(handle, _TAIL_BYTES, start))):
        return Seal(), _checksum_of_file(handle, 0, size), size
    seal, in_tail = found
    at = start + in_tail
    before = _checksum_of_file(handle, 0, at)
    return seal, _checksum_of_file(handle, at + _DIGITS, size, before), at


def read(handle: int) -> Seal:
    """The seal of an open file, checked against every byte.

    If it is absent or wrong, the result has version 0 and only the file's true checksum, which is
    -1 if the disk cannot read it.
    """
    try:
        claimed, checksum, _ = _claimed_and_true(handle)
    except OSError as error:
        if error.errno != errno.EIO:
            raise
        return Seal(checksum=-1)
    return claimed if claimed.checksum == checksum else Seal(checksum=checksum)


def close(draft: Path) -> Seal:
    """Fills in the checksum in a finished file's seal, and returns the seal."""
    with draft.open("r+b", buffering=0) as file:
        claimed, checksum, at = _claimed_and_true(file.fileno())
        os.pwrite(file.fileno(), b"%08x" % checksum, at)
    return claimed._replace(checksum=checksum)


def closed(data: bytes) -> bytes:
    """Returns these bytes with the checksum in their seal filled in."""
    found = _find(data)
    assert found
    _, at = found
    return b"%s%08x%s" % (data[:at], _checksum_of_bytes(data, at), data[at + _DIGITS :])


def version_of(data: bytes) -> int:
    """The version in the seal of these bytes; 0 if they have none, or have changed since."""
    if not (found := _find(data)):
        return 0
    seal, at = found
    return seal.version if _checksum_of_bytes(data, at) == seal.checksum else 0
