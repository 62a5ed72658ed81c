"""A file of kept ads is a run of frames, each a header and a batch of ads in zstd."""

import os
import struct
from collections.abc import Iterator
from itertools import groupby
from typing import BinaryIO, NamedTuple

import pyarrow as pa

_HEADER = struct.Struct("<8sIII")
"""The ads' form, the ordinal of their earliest day, and their size, compressed and not."""
SMALL_BYTES = 1 << 18
"""An ad alone takes ten times the room that it does among others, so small frames are joined."""
_JOINED_AT_ONCE = 64


class Frame(NamedTuple):
    form: str
    first_day: int
    length: int
    packed: bytes

    @classmethod
    def of(cls, form: str, first_day: int, ads: bytes | pa.Buffer, level: int = 1) -> Frame:
        packed = pa.Codec("zstd", compression_level=level).compress(ads, asbytes=True)
        return cls(form, first_day, len(ads), packed)

    @property
    def ads(self) -> bytes:
        return bytes(pa.decompress(self.packed, self.length, "zstd", asbytes=True))

    @property
    def stored(self) -> bytes:
        header = _HEADER.pack(self.form.encode(), self.first_day, len(self.packed), self.length)
        return header + self.packed


def read(file: BinaryIO, start: int = 0) -> Iterator[Frame]:
    """Up to the first that is not whole, as a writer that was killed leaves it."""
    size = os.fstat(file.fileno()).st_size
    file.seek(start)
    while len(header := file.read(_HEADER.size)) == _HEADER.size:
        form, first_day, stored, length = _HEADER.unpack(header)
        if not 0 < stored <= size - file.tell():
            return
        yield Frame(form.rstrip(b"\0").decode("latin-1"), first_day, length, file.read(stored))


def end_of_last(file: BinaryIO, end: int) -> int:
    size = os.fstat(file.fileno()).st_size
    while len(header := os.pread(file.fileno(), _HEADER.size, end)) == _HEADER.size:
        if not 0 < (stored := _HEADER.unpack(header)[2]) <= size - end - _HEADER.size:
            break
        end += _HEADER.size + stored
    return end


def joined(frames: Iterator[Frame]) -> Iterator[Frame]:
    small = []
    for frame in frames:
        if frame.length < SMALL_BYTES:
            small.append(frame)
        else:
            yield frame
    for form, alike in groupby(sorted(small, key=lambda each: each.form), lambda each: each.form):
        batch = list(alike)
        for start in range(0, len(batch), _JOINED_AT_ONCE):
            part = batch[start : start + _JOINED_AT_ONCE]
            ads = b"\n".join(each.ads for each in part)
            yield Frame.of(form, min(each.first_day for each in part), ads, level=7)
