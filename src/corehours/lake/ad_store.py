"""Recent ads, whole but for their environments, since history rotates away before an alert comes.

A day's file is a run of frames, each a header and a batch of ads in zstd. Frames are only appended.
"""

import os
import struct
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from corehours.lake.layout import Lake

_HEADER = struct.Struct("<8sIII")
"""The ads' form, the ordinal of their earliest day, and their size, compressed and not."""


def _folder(lake: Lake) -> Path:
    return lake.root / "ads"


def _frames(file: BinaryIO) -> Iterator[tuple[str, int, int, int, int]]:
    """Each whole frame's header fields, and where its ads start."""
    position, size = 0, os.fstat(file.fileno()).st_size
    while len(header := os.pread(file.fileno(), _HEADER.size, position)) == _HEADER.size:
        form, first_day, stored, length = _HEADER.unpack(header)
        position += _HEADER.size + stored
        if position > size or not stored:
            return
        yield form.rstrip(b"\0").decode(), first_day, stored, length, position - stored


def keep(lake: Lake, form: str, first_day: date, last_day: date, ads: pa.Buffer) -> None:
    packed = pa.Codec("zstd", compression_level=1).compress(ads)
    header = _HEADER.pack(form.encode(), first_day.toordinal(), packed.size, ads.size)
    _folder(lake).mkdir(mode=0o700, exist_ok=True)
    handle = os.open(_folder(lake) / f"{last_day}.ads", os.O_RDWR | os.O_CREAT, 0o600)
    with open(handle, "r+b") as file, lake.lock("ads"):
        end = max((start + stored for _, _, stored, _, start in _frames(file)), default=0)
        file.truncate(file.seek(end))  # A writer that was killed leaves part of a frame.
        file.write(header)
        file.write(packed)
        file.flush()
        os.fsync(handle)


def batches(lake: Lake, days: set[date]) -> Iterator[tuple[str, bytes]]:
    """The form and the text of each batch that may hold an ad that left the queue on these days."""
    for path in sorted(_folder(lake).glob("*.ads")):
        latest = max((day for day in days if str(day) <= path.stem), default=None)
        if latest:
            with path.open("rb") as file:
                for form, first_day, stored, length, start in _frames(file):
                    if first_day <= latest.toordinal():
                        packed = os.pread(file.fileno(), stored, start)
                        yield form, pa.decompress(packed, length, "zstd", asbytes=True)


def forget_before(lake: Lake, day: date) -> None:
    for path in _folder(lake).glob("*.ads"):
        if path.stem < str(day):
            path.unlink(missing_ok=True)
