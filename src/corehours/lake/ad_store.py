"""Recent ads, whole but for their environments, since history rotates away before an alert comes.

A day's file is a run of frames, each a header and a batch of ads in zstd. Frames are appended, and
an index holds the length and the checksum of what each file had when an ingest last ended.
"""

import os
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from datetime import date
from itertools import groupby
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pyarrow as pa

from corehours.lake.damage import Damage
from corehours.lake.layout import Lake

_HEADER = struct.Struct("<8sIII")
"""The ads' form, the ordinal of their earliest day, and their size, compressed and not."""
_SMALL_BYTES = 1 << 18
_MOST_SMALL_FRAMES = 32
"""An ad alone takes ten times the room that it does among others, so small frames are joined."""
_JOINED_BYTES = 1 << 23


class Frame(NamedTuple):
    form: str
    first_day: int
    length: int
    packed: bytes

    @classmethod
    def of(cls, form: str, first_day: int, ads: bytes | pa.Buffer, level: int = 1) -> "Frame":
        packed = pa.Codec("zstd", compression_level=level).compress(ads, asbytes=True)
        return cls(form, first_day, len(ads), packed)

    @property
    def ads(self) -> bytes:
        return bytes(pa.decompress(self.packed, self.length, "zstd", asbytes=True))

    @property
    def stored(self) -> bytes:
        header = _HEADER.pack(self.form.encode(), self.first_day, len(self.packed), self.length)
        return header + self.packed


class Entry(NamedTuple):
    size: int = 0
    checksum: int = 0
    small_frames: int = 0
    has_lost_ads: bool = False


def index_file(lake: Lake) -> Path:
    return lake.root / "state" / "ads.json"


def file_of(lake: Lake, day: date | str) -> Path:
    return lake.root / "ads" / f"{day}.ads"


def index(lake: Lake) -> dict[str, Entry]:
    """By day; with the files that are not listed yet."""
    listed = {day: Entry(*entry) for day, entry in lake.read_json(index_file(lake)).items()}
    present = {file.stem: Entry() for file in (lake.root / "ads").glob("????-??-??.ads")}
    return dict(sorted((present | listed).items()))


def _frames(file: BinaryIO, start: int = 0) -> Iterator[Frame]:
    """Up to the first that is not whole, as a writer that was killed leaves it."""
    size = os.fstat(file.fileno()).st_size
    file.seek(start)
    while len(header := file.read(_HEADER.size)) == _HEADER.size:
        form, first_day, stored, length = _HEADER.unpack(header)
        if not 0 < stored <= size - file.tell():
            return
        yield Frame(form.rstrip(b"\0").decode("latin-1"), first_day, length, file.read(stored))


def _extended(entry: Entry, frames: Iterable[Frame]) -> Entry:
    for frame in frames:
        stored = frame.stored
        entry = entry._replace(
            size=entry.size + len(stored),
            checksum=zlib.crc32(stored, entry.checksum),
            small_frames=entry.small_frames + (frame.length < _SMALL_BYTES),
        )
    return entry


def is_intact(file: Path, entry: Entry) -> bool:
    checksum, left = 0, entry.size
    with suppress(FileNotFoundError), file.open("rb") as opened:
        while left and (block := opened.read(min(left, 1 << 20))):
            checksum, left = zlib.crc32(block, checksum), left - len(block)
    return not left and checksum == entry.checksum


def damage(lake: Lake, days: Iterable[str] | None = None) -> list[Damage]:
    found = []
    with lake.lock("ads", shared=True):
        entries = index(lake)
        for day in entries if days is None else entries.keys() & days:
            if not is_intact(file := file_of(lake, day), entries[day]):
                found.append(Damage(file, "is damaged" if file.exists() else "is missing"))
            elif entries[day].has_lost_ads:
                found.append(Damage(file, "lacks the ads that it held before it was damaged"))
    return sorted(found)


def _enter(lake: Lake, day: str, entry: Entry | None) -> None:
    with lake.editing(index_file(lake)) as stored:
        stored.update({day: list(entry)}) if entry else stored.pop(day, None)


def start_anew(lake: Lake, day: str, *, has_lost_ads: bool) -> None:
    """In place of a damaged file. The caller holds the lock."""
    lake.set_aside(file_of(lake, day))
    _enter(lake, day, Entry(has_lost_ads=has_lost_ads))


def keep(lake: Lake, day: date | str, frame: Frame) -> None:
    """`day` is that of its newest ad. `settle` comes when the run ends."""
    day, file = str(day), file_of(lake, day)
    with lake.lock("ads"):
        size = Entry(*lake.read_json(index_file(lake)).get(day, ())).size
        if size > (file.stat().st_size if file.exists() else 0):
            start_anew(lake, day, has_lost_ads=True)
            size = 0
        lake.access.private.make_folder(file.parent)
        with open(os.open(file, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "r+b") as opened:
            lake.access.private.give(opened.fileno())
            opened.truncate(opened.seek(_end_of_frames(opened, size)))
            opened.write(frame.stored)
            opened.flush()
            os.fsync(opened.fileno())


def _end_of_frames(file: BinaryIO, end: int) -> int:
    size = os.fstat(file.fileno()).st_size
    while len(header := os.pread(file.fileno(), _HEADER.size, end)) == _HEADER.size:
        if not 0 < (stored := _HEADER.unpack(header)[2]) <= size - end - _HEADER.size:
            break
        end += _HEADER.size + stored
    return end


def settle(lake: Lake) -> None:
    """Enters what has been appended in the index, and joins small frames."""
    with lake.lock("ads"):
        entries = index(lake)
        grown = {}
        for day, entry in entries.items():
            with suppress(FileNotFoundError), file_of(lake, day).open("rb") as file:
                grown[day] = _extended(entry, _frames(file, entry.size))
        if changed := {day: entry for day, entry in grown.items() if entry != entries[day]}:
            with lake.editing(index_file(lake)) as stored:
                stored.update({day: list(entry) for day, entry in changed.items()})
        for day, entry in changed.items():
            if entry.small_frames > _MOST_SMALL_FRAMES:
                _rewrite(lake, day, entry, _joined)


def _joined(frames: Iterator[Frame]) -> Iterator[Frame]:
    small = []
    for frame in frames:
        if frame.length < _SMALL_BYTES:
            small.append(frame)
        else:
            yield frame
    for form, alike in groupby(sorted(small, key=lambda each: each.form), lambda each: each.form):
        batch = list(alike)
        for start in range(0, len(batch), step := _JOINED_BYTES // _SMALL_BYTES * 2):
            part = batch[start : start + step]
            ads = b"\n".join(each.ads for each in part)
            yield Frame.of(form, min(each.first_day for each in part), ads, level=7)


def _rewrite(
    lake: Lake, day: str, entry: Entry, changed: Callable[[Iterator[Frame]], Iterable[Frame]]
) -> None:
    """Leaves a damaged file as it is. The caller holds the lock."""
    if not ((file := file_of(lake, day)).exists() and is_intact(file, entry)):
        return
    blank = after = Entry(has_lost_ads=entry.has_lost_ads)
    draft = lake.root / "staging" / "ads"
    draft.unlink(missing_ok=True)
    draft.touch(0o600)
    with file.open("rb") as old, draft.open("wb") as new:
        for frame in changed(_frames(old)):
            new.write(frame.stored)
            after = _extended(after, [frame])
    # An empty entry is true of both versions, should this be killed in between.
    _enter(lake, day, blank)
    lake.publish(draft, file, is_secret=True)
    _enter(lake, day, after)


def rewrite_all(
    lake: Lake, changed: Callable[[Iterator[Frame]], Iterable[Frame]], since: date
) -> None:
    with lake.lock("ads"):
        for day, entry in index(lake).items():
            if day >= str(since):
                _rewrite(lake, day, entry, changed)


def frames_of(lake: Lake, day: str) -> Iterator[Frame]:
    """Nothing of a damaged file, since a changed ad must never be sent."""
    with suppress(FileNotFoundError), ExitStack() as stack:
        with lake.lock("ads", shared=True):
            file, entry = file_of(lake, day), index(lake).get(day, Entry())
            if not is_intact(file, entry):
                return
            opened = stack.enter_context(file.open("rb"))
        yield from _frames(opened)


def days_that_may_hold(lake: Lake, days: set[date]) -> list[str]:
    return [day for day in index(lake) if days and day >= str(min(days))]


def batches(lake: Lake, days: set[date]) -> Iterator[tuple[str, bytes]]:
    """The form and the text of each batch that may hold an ad that left the queue on these days."""
    for name in days_that_may_hold(lake, days):
        latest = max(day for day in days if str(day) <= name).toordinal()
        yield from ((f.form, f.ads) for f in frames_of(lake, name) if f.first_day <= latest)


def forget_before(lake: Lake, day: date) -> None:
    if old := [name for name in index(lake) if name < str(day)]:
        with lake.lock("ads"):
            with lake.editing(index_file(lake)) as stored:
                for name in old:
                    stored.pop(name, None)
            for name in old:
                file_of(lake, name).unlink(missing_ok=True)


def accept_losses(lake: Lake) -> None:
    with lake.lock("ads"), lake.editing(index_file(lake)) as stored:
        stored.update({day: [*Entry(*e)._replace(has_lost_ads=False)] for day, e in stored.items()})
