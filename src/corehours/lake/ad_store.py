"""Recent ads, whole but for their environments, since history rotates away before an alert comes.

Frames are appended to a day's file. An index holds the length and the checksum of what each file had
when an ingest last ended.
"""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

from corehours.lake import ad_frames
from corehours.lake.ad_frames import Frame
from corehours.lake.damage import Damage
from corehours.lake.layout import Lake

_MOST_SMALL_FRAMES = 32


class Entry(NamedTuple):
    """What the index says of one day's file."""

    size: int = 0
    checksum: int = 0
    small_frames: int = 0
    has_lost_ads: bool = False
    """Whether the file took the place of a damaged one, and no repair has dealt with that yet."""


def index_file(lake: Lake) -> Path:
    """The path of the index."""
    return lake.root / "state" / "ads.json"


def file_of(lake: Lake, day: date | str) -> Path:
    """The path of a day's ads."""
    return lake.root / "ads" / f"{day}.ads"


def index(lake: Lake) -> dict[str, Entry]:
    """Each day's entry, in order of day. A file that is not listed yet has an empty entry."""
    listed = {day: Entry(*entry) for day, entry in lake.read_json(index_file(lake)).items()}
    present = {file.stem: Entry() for file in (lake.root / "ads").glob("????-??-??.ads")}
    return dict(sorted((present | listed).items()))


def _extended(entry: Entry, frames: Iterable[Frame]) -> Entry:
    """The entry of a file once these frames have been appended to it."""
    for frame in frames:
        stored = frame.stored
        entry = entry._replace(
            size=entry.size + len(stored),
            checksum=zlib.crc32(stored, entry.checksum),
            small_frames=entry.small_frames + (frame.length < ad_frames.SMALL_BYTES),
        )
    return entry


def is_intact(file: Path, entry: Entry) -> bool:
    """Whether the file starts with the bytes that its entry describes. More may have been appended."""
    checksum, left = 0, entry.size
    with suppress(FileNotFoundError), file.open("rb") as opened:
        while left and (block := opened.read(min(left, 1 << 20))):
            checksum, left = zlib.crc32(block, checksum), left - len(block)
    return not left and checksum == entry.checksum


def damage(lake: Lake, days: Iterable[str] | None = None) -> list[Damage]:
    """The files of these days, or of all, that are damaged, missing, or have lost ads."""
    found = []
    with lake.lock("ads", shared=True):
        entries = index(lake)
        wanted = set(entries) if days is None else entries.keys() & days
        for day in wanted:
            if not is_intact(file := file_of(lake, day), entries[day]):
                found.append(Damage(file, "is damaged" if file.exists() else "is missing"))
            elif entries[day].has_lost_ads:
                found.append(Damage(file, "lacks the ads that it held before it was damaged"))
    return sorted(found)


def _enter(lake: Lake, entries: Mapping[str, Entry]) -> None:
    with lake.editing(index_file(lake)) as stored:
        stored.update({day: list(entry) for day, entry in entries.items()})


def start_anew(lake: Lake, day: str) -> None:
    """Sets a day's damaged file aside, and notes that its ads are lost. The caller holds the lock."""
    lake.set_aside(file_of(lake, day))
    _enter(lake, {day: Entry(has_lost_ads=True)})


def keep(lake: Lake, day: date | str, frame: Frame) -> None:
    """Appends a frame to the file of `day`, that of its newest ad. Call `settle` at the end."""
    day, file = str(day), file_of(lake, day)
    with lake.lock("ads"):
        size = Entry(*lake.read_json(index_file(lake)).get(day, ())).size
        if size > (file.stat().st_size if file.exists() else 0):
            start_anew(lake, day)
            size = 0
        lake.access.private.make_folder(file.parent)
        with open(os.open(file, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "r+b") as opened:
            lake.access.private.give(opened.fileno())
            opened.seek(ad_frames.end_of_last(opened, size))
            opened.truncate()  # A killed writer may have left part of a frame.
            opened.write(frame.stored)
            opened.flush()
            os.fsync(opened.fileno())


def settle(lake: Lake) -> None:
    """Enters what has been appended in the index, and joins small frames."""
    with lake.lock("ads"):
        entries = index(lake)
        grown = {}
        for day, entry in entries.items():
            with suppress(FileNotFoundError), file_of(lake, day).open("rb") as file:
                grown[day] = _extended(entry, ad_frames.read(file, entry.size))
        if changed := {day: entry for day, entry in grown.items() if entry != entries[day]}:
            _enter(lake, changed)
        for day, entry in changed.items():
            if entry.small_frames > _MOST_SMALL_FRAMES:
                _rewrite(lake, day, entry, ad_frames.joined)


def _rewrite(
    lake: Lake, day: str, entry: Entry, changed: Callable[[Iterator[Frame]], Iterable[Frame]]
) -> None:
    """Passes an intact file's frames through `changed`. The caller holds the lock."""
    if not ((file := file_of(lake, day)).exists() and is_intact(file, entry)):
        return
    blank = after = Entry(has_lost_ads=entry.has_lost_ads)
    draft = lake.root / "staging" / "ads"
    draft.unlink(missing_ok=True)
    draft.touch(0o600)
    with file.open("rb") as old, draft.open("wb") as new:
        for frame in changed(ad_frames.read(old)):
            new.write(frame.stored)
            after = _extended(after, [frame])
    # An empty entry is true of both versions, should this be killed in between.
    _enter(lake, {day: blank})
    lake.publish(draft, file, is_secret=True)
    _enter(lake, {day: after})


def rewrite_all(
    lake: Lake, changed: Callable[[Iterator[Frame]], Iterable[Frame]], since: date
) -> None:
    """Passes the frames of each day from `since` on through `changed`, and stores the result."""
    with lake.lock("ads"):
        for day, entry in index(lake).items():
            if day >= str(since):
                _rewrite(lake, day, entry, changed)


def frames_of(lake: Lake, day: str) -> Iterator[Frame]:
    """Yields a day's frames; none if the file is damaged, since a changed ad must never be sent."""
    with suppress(FileNotFoundError), ExitStack() as stack:
        with lake.lock("ads", shared=True):
            file, entry = file_of(lake, day), index(lake).get(day, Entry())
            if not is_intact(file, entry):
                return
            opened = stack.enter_context(file.open("rb"))
        yield from ad_frames.read(opened)


def days_that_may_hold(lake: Lake, days: set[date]) -> list[str]:
    """The days whose files may hold an ad of these days: the earliest, and all after it."""
    return [day for day in index(lake) if days and day >= str(min(days))]


def batches(lake: Lake, days: set[date]) -> Iterator[tuple[str, bytes]]:
    """Yields the form and text of each batch that may hold an ad that left the queue on these days."""
    for name in days_that_may_hold(lake, days):
        latest = max(day for day in days if str(day) <= name).toordinal()
        yield from ((f.form, f.ads) for f in frames_of(lake, name) if f.first_day <= latest)


def forget_before(lake: Lake, day: date) -> None:
    """Deletes the files of the days before `day`."""
    if old := [name for name in index(lake) if name < str(day)]:
        with lake.lock("ads"):
            with lake.editing(index_file(lake)) as stored:
                for name in old:
                    stored.pop(name, None)
            for name in old:
                file_of(lake, name).unlink(missing_ok=True)


def accept_losses(lake: Lake) -> None:
    """Stops reporting lost ads as damage, once a repair has brought back what it can."""
    with lake.lock("ads"), lake.editing(index_file(lake)) as stored:
        for day, entry in stored.items():
            stored[day] = list(Entry(*entry)._replace(has_lost_ads=False))
