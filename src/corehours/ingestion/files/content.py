"""An open input: plain, compressed or a stream, read by offset in its uncompressed bytes.

A file's *stamp* is its inode, size and time of modification, as one string. While the stamp stays
the same, the file need not be opened again.
"""

import bz2
import gzip
import lzma
import os
import stat
import sys
import zlib
from collections.abc import Callable
from compression import zstd
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, BinaryIO

from corehours.ingestion.files.listing import STDIN
from corehours.schedulers.chunk import text_start

READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError)

_HEAD_BYTES = 1 << 19
_LOOK_BACK = 1 << 16
_DECOMPRESSORS: dict[bytes, Callable[[BinaryIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}


def stamp(status: os.stat_result) -> str:
    """The stamp of a file with this status."""
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"


def inode(stamped: str) -> str:
    """The inode in a stamp."""
    return stamped.partition(":")[0]


class Content(AbstractContextManager["Content"]):
    """An open file, or standard input. Use it in a `with` block."""

    def __init__(self, path: str) -> None:
        self.path = path
        # One descriptor throughout: the name may be given to another file at any moment.
        self._handle = os.dup(sys.stdin.fileno()) if path == STDIN else os.open(path, os.O_RDONLY)
        status = os.fstat(self._handle)
        self.is_stream = path == STDIN or not stat.S_ISREG(status.st_mode)
        self.stamp = stamp(status)
        self.disk_size = 0 if self.is_stream else status.st_size
        self._open()

    def _open(self) -> None:
        raw = open(self._handle, "rb", closefd=False)  # noqa: SIM115
        magic = raw.peek(8)
        opener = next((o for start, o in _DECOMPRESSORS.items() if magic.startswith(start)), None)
        self._reader = opener(raw) if opener else raw
        self._position = 0
        self._recent = b""
        """The last bytes read, so that a short look back does not decompress everything again."""
        self.size = None if opener or self.is_stream else self.disk_size
        """A plain file's length when it was opened, or None. What it gains is for the next run."""

    def __exit__(self, *_: object) -> None:
        os.close(self._handle)

    @property
    def disk_position(self) -> int:
        """How many of the file's bytes on disk have been passed, for showing progress."""
        if self.is_stream or self.size is not None:
            return self._position
        return os.lseek(self._handle, 0, os.SEEK_CUR)

    @cached_property
    def head(self) -> bytes:
        """The first 512 KiB, uncompressed."""
        buffer = bytearray(_HEAD_BYTES)
        return bytes(buffer[: self._fill(0, memoryview(buffer))])

    @property
    def start(self) -> int:
        """The offset at which the text starts, after any byte-order mark."""
        return text_start(self.head)

    @property
    def head_text(self) -> bytes:
        """`head` without any byte-order mark, as `recognise` needs it."""
        return self.head[self.start :]

    def read(self, offset: int, count: int) -> bytes:
        """Up to `count` bytes from `offset` on."""
        buffer = bytearray(count)
        return bytes(buffer[: self.read_into(offset, memoryview(buffer))])

    def read_into(self, offset: int, view: memoryview) -> int:
        """Fills `view`, unless the content ends first, and returns how many bytes that took."""
        known = self.head[offset : offset + len(view)] if self.size is None else b""
        view[: len(known)] = known
        if len(known) == len(view):
            return len(known)
        return len(known) + self._fill(offset + len(known), view[len(known) :])

    def _fill(self, offset: int, view: memoryview) -> int:
        if self.size is not None:
            count = os.preadv(self._handle, [view[: max(self.size - offset, 0)]], offset)
            self._position = offset + count
            return count
        behind = self._position - offset
        if 0 < behind <= len(self._recent):
            again = self._recent[-behind:][: len(view)]
            view[: len(again)] = again
            return len(again) + self._fill(self._position, view[len(again) :])
        if behind > 0:
            os.lseek(self._handle, 0, os.SEEK_SET)
            self._open()
        while self._position < offset:
            if not (skipped := len(self._reader.read(min(offset - self._position, 1 << 22)))):
                return 0
            self._position, self._recent = self._position + skipped, b""
        filled = 0
        while filled < len(view) and (count := self._reader.readinto(view[filled:])):
            filled += count
        self._position += filled
        self._recent = (self._recent + view[max(filled - _LOOK_BACK, 0) : filled])[-_LOOK_BACK:]
        return filled
