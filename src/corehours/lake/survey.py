"""Checks files against the manifest: by size and time, and by checksum where those have changed."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from corehours.core.periods import Period
from corehours.lake import manifest, seals
from corehours.lake.damage import Damage, DamageError
from corehours.lake.layout import Lake
from corehours.lake.manifest import Manifest
from corehours.lake.places import CHECKS, PRUNED, RECORDS, Place, day_named, file_name
from corehours.lake.seals import Seal
from corehours.lake.sources import kept_since

UNKNOWN_NUMBER = 10**15
"""Stands for the number of records lost with a file whose rows had never been counted."""
OUT_OF_DATE = "is older than the lake's manifest, so records are missing from it"
_READ_FAILURES = ("Error", "IOException", "InvalidInputException", "InternalException")


class Condition(NamedTuple):
    """What a check of one file found."""

    seal: Seal | None
    """The file's seal; None if there is no file, or none whose rows can be used."""
    stamp: str = ""
    problem: str = ""
    """What is wrong, in words that follow the file's name; empty if nothing is."""


def condition(lake: Lake, place: Place, listed: Seal | None, file: Path | None = None) -> Condition:
    """Checks a day's file against `listed`, its seal in the manifest.

    It reads every byte, unless this process has done so already. `file` is a copy to check in place
    of the lake's own.
    """
    try:
        handle = os.open(file or lake.file(place), os.O_RDONLY)
    except FileNotFoundError, NotADirectoryError:
        return Condition(None, problem="is missing" if listed else "")
    try:
        stamp = manifest.stamp(os.fstat(handle))
        known_stamp, seal = lake.touched.get(place, ("", Seal()))
        is_behind = listed is not None and seal.version < listed.version
        is_new = file is not None or stamp != known_stamp or is_behind
        if is_new:
            seal = seals.read(handle)
    finally:
        os.close(handle)
    if listed and (seal.version, seal.checksum) == (listed.version, listed.checksum):
        return Condition(listed, stamp)
    if not seal.version:
        return Condition(None, stamp, "is damaged")
    if seal.day not in (0, place.day and place.day.toordinal()):
        return Condition(None, stamp, "is a copy of another day's file")
    may_be_pruned = is_new and not listed and place.table in PRUNED and place.table != "rejects"
    if may_be_pruned and place.day and place.day < kept_since(lake, place.source):
        return Condition(None, stamp, "is of a day that was pruned")
    if listed and seal.version <= listed.version:
        return Condition(seal, stamp, OUT_OF_DATE)
    return Condition(seal, stamp)


def shortfall(listing: Manifest, place: Place, lacks: int) -> str:
    """The problem of a file that lacks a damaged one's records; empty once they are written off."""
    if lacks <= listing.written_off.get(place.table, {}).get(place.day_name, 0):
        return ""
    return f"lacks {how_many(lacks)} that it held before it was damaged"


def how_many(lacks: int) -> str:
    """A number of lost records in words, such as "3 records"; just "records" if it is unknown."""
    if lacks > UNKNOWN_NUMBER // 2:
        return "records"
    return f"{lacks:,} records" if lacks > 1 else f"{lacks} record"


def usable(lake: Lake, listing: Manifest, place: Place) -> Path | Damage | None:
    """The file to read for a place, which may be its spare; else its damage, or None if it has none."""
    file, listed = lake.file(place), listing.seal_of(place)
    found = condition(lake, place, listed)
    if place.table in CHECKS and (found.problem or not found.seal):
        spare = condition(lake, place, listed, lake.spare_of(file))
        if spare.seal and not spare.problem:
            return lake.spare_of(file)
    if found.problem:
        return Damage(file, found.problem, place)
    if not found.seal:
        return None
    if problem := shortfall(listing, place, found.seal.lacks):
        return Damage(file, problem, place)
    return file


@dataclass
class Survey:
    """A table's files, divided into the readable and the damaged."""

    files: list[str] = field(default_factory=list)
    """The paths of the files that can be read."""
    damage: list[Damage] = field(default_factory=list)
    is_as_it_lies: bool = True
    """Whether a glob would find just those files, where no period is asked for."""


def survey(
    lake: Lake,
    table: str,
    sources: Iterable[str],
    period: Period | None = None,
    *,
    in_full: Period | None = None,
) -> Survey:
    """Checks these sources' files in a table, for a period or for all days.

    The files of the days `in_full` have every byte read. The caller holds `lake.reading()`.
    """
    found = Survey()
    for source in sources:
        _survey_source(found, lake, table, source, period, in_full)
    return found


def _survey_source(
    found: Survey, lake: Lake, table: str, source: str, period: Period | None, deep: Period | None
) -> None:
    listing = manifest.read(lake, source, table)
    entries, lacking = listing.files.get(table, {}), listing.lacking.get(table, {})
    days = [*entries, *lake.day_names(table, source, entries)]
    if period:
        first, last = str(period.first), str(period.last)
        days = [day for day in days if first <= day <= last]
    doubted = {*lacking, *(map(str, deep.days) if deep else ())}
    folder, name = f"{lake.root}/{table}/source={source}", file_name(table)
    for day in sorted(days):
        path = f"{folder}/day={day}/{name}"
        entry, stamp = entries.get(day, ""), None
        with suppress(FileNotFoundError, NotADirectoryError):
            stamp = manifest.stamp(os.stat(path))
        # Before its migration a lake has no entries, and so nothing to hold its files against.
        is_as_listed = stamp and day not in doubted and entry.startswith(stamp)
        if is_as_listed or (stamp and not entry and not lake.is_current):
            found.files.append(path)
        elif stamp or lake.is_current:
            file = usable(lake, listing, Place(table, source, day_named(day)))
            if isinstance(file, Damage):
                found.damage.append(file)
            elif file:
                found.files.append(str(file))
            if file and str(file) != path:
                found.is_as_it_lies = False


def all_places(lake: Lake, listing: Manifest, table: str, source: str) -> list[Place]:
    """A source's places in a table: those in the manifest, and any others that have a folder."""
    entries = listing.files.get(table, {})
    days = sorted([*entries, *lake.day_names(table, source, entries)])
    return [Place(table, source, day_named(day)) for day in days]


def commit(lake: Lake, source: str, places: Iterable[Place] | None = None) -> list[Damage]:
    """Enters files in the manifest: these, or else all the source's in `lake.touched`.

    Returns the damage among them.
    """
    if places is None:
        places = (place for place in list(lake.touched) if place.source == source)
    places, damage = list(places), []
    for tables in (RECORDS, CHECKS):
        if own := [place for place in places if place.table in tables]:
            with manifest.editing(lake, source, tables[0]) as listing:
                damage += _enter(lake, listing, own)
    return damage


def _enter(lake: Lake, listing: Manifest, places: Iterable[Place]) -> list[Damage]:
    damage, has_changed = [], False
    for place in places:
        listed = listing.seal_of(place)
        seal, stamp, problem = condition(lake, place, listed)
        if seal and not problem:
            listing.enter(place, stamp, seal)
            has_changed |= seal != listed
            problem = shortfall(listing, place, seal.lacks)
        if problem:
            damage.append(Damage(lake.file(place), problem, place))
    if has_changed:
        listing.add_commit()
    return damage


def was_copied(lake: Lake, source: str) -> bool:
    """Whether a source's files have other times than those listed, as after a plain copy.

    Each query then reads them in full. Only the first file is looked at.
    """
    entries = manifest.cached(lake, source, "jobs").files.get("jobs", {})
    if entries:
        day, entry = next(iter(entries.items()))
        with suppress(FileNotFoundError):
            status = lake.file(Place("jobs", source, day_named(day))).stat()
            return not entry.startswith(manifest.stamp(status))
    return False


def is_readable_parquet(file: Path) -> bool:
    """Whether every row can be read, which is the only check for format 1: it had no checksums."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(file) as parquet:
            read: int = sum(rows.num_rows for rows in parquet.iter_batches())
            return read == int(parquet.metadata.num_rows)
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "errno", None):
            raise
        return False


def blame(lake: Lake, error: Exception) -> None:
    """Raises DamageError if a damaged file is why DuckDB failed.

    It checks every file by its checksum, since a bit can flip and leave the size and time as
    listed.
    """
    if "duckdb" not in type(error).__module__ or type(error).__name__ not in _READ_FAILURES:
        return
    damage = []
    for source in lake.source_names():
        for table in (*RECORDS, "findings", "verdicts", "events"):
            listing = manifest.read(lake, source, table)
            for place in all_places(lake, listing, table, source):
                file = lake.file(place)
                if lake.is_current:
                    found = usable(lake, listing, place)
                    if isinstance(found, Damage):
                        damage.append(found)
                    elif found == lake.spare_of(file):
                        damage.append(Damage(file, "is damaged"))
                elif file.suffix == ".json":
                    lake.read_json(file)
                elif file.exists() and not is_readable_parquet(file):
                    damage.append(Damage(file, "is damaged", place))
    if damage:
        named = [each for each in damage if str(each.file) in str(error)]
        raise DamageError.of(named or damage) from None
