"""The format of a file of kept ads: frames, each a header and then a batch of ads in zstd."""

import os
import struct
from collections.abc import Iterator
from itertools import batched, groupby
from typing import BinaryIO, NamedTuple

import pyarrow as pa

_HEADER = struct.Struct("<8sIII")
"""The ads' form, the ordinal of their earliest day, and their size, compressed and not."""
SMALL_BYTES = 1 << 18
"""An ad alone takes ten times the room that it does among others, so small frames are joined."""
_JOINED_AT_ONCE = 64


class Frame(NamedTuple):
    """One compressed batch of ads."""

    form: str
    """The name of the format that the ads are written in."""
    first_day: int
    """The ordinal of the earliest day on which one of them left the queue."""
    length: int
    """Their size in bytes before compression."""
    packed: bytes

    @classmethod
    def of(cls, form: str, first_day: int, ads: bytes | pa.Buffer, level: int = 1) -> Frame:
        """Compresses ads into a frame."""
        packed = pa.Codec("zstd", compression_level=level).compress(ads, asbytes=True)
        return cls(form, first_day, len(ads), packed)

    @property
    def ads(self) -> bytes:
        """The ads, decompressed."""
        return bytes(pa.decompress(self.packed, self.length, "zstd", asbytes=True))

    @property
    def stored(self) -> bytes:
        """The frame's bytes as they are written to a file, header included."""
        header = _HEADER.pack(self.form.encode(), self.first_day, len(self.packed), self.length)
        return header + self.packed


def read(file: BinaryIO, start: int = 0) -> Iterator[Frame]:
    """Yields a file's frames from byte `start`, up to any that a killed writer left unfinished."""
    size = os.fstat(file.fileno()).st_size
    file.seek(start)
    while len(header := file.read(_HEADER.size)) == _HEADER.size:
        form, first_day, stored, length = _HEADER.unpack(header)
        if not 0 < stored <= size - file.tell():
            return
        yield Frame(form.rstrip(b"\0").decode("latin-1"), first_day, length, file.read(stored))


def end_of_last(file: BinaryIO, end: int) -> int:
    """The offset at which the last whole frame ends. `end` is a frame's end to search on from."""
    size = os.fstat(file.fileno()).st_size
    while len(header := os.pread(file.fileno(), _HEADER.size, end)) == _HEADER.size:
        _, _, stored, _ = _HEADER.unpack(header)
        if not 0 < stored <= size - end - _HEADER.size:
            break
        end += _HEADER.size + stored
    return end


def joined(frames: Iterator[Frame]) -> Iterator[Frame]:
    """Yields the same ads in fewer frames, by joining small frames of the same form."""
    small = []
    for frame in frames:
        if frame.length < SMALL_BYTES:
            small.append(frame)
        else:
            yield frame
    for form, alike in groupby(sorted(small, key=lambda each: each.form), lambda each: each.form):
        for part in batched(alike, _JOINED_AT_ONCE, strict=False):
            ads = b"\n".join(each.ads for each in part)
            yield Frame.of(form, min(each.first_day for each in part), ads, level=7)
