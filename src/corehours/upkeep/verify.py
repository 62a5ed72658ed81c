"""`lake verify`: reads every byte of a lake."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from corehours.ingestion.progress import Progress
from corehours.lake import (
    ad_store,
    description,
    documents,
    format_1,
    manifest,
    pseudonym_key,
    seals,
    survey,
)
from corehours.lake.damage import Damage, DamageError
from corehours.lake.description import read_description
from corehours.lake.layout import Lake
from corehours.lake.paths import DAY_FOLDER
from corehours.lake.places import CHECKS, RECORDS, TABLES, Place


@dataclass
class Verification:
    """How many files and bytes were read, and which files are not whole."""

    files: int = 0
    size: int = 0
    damage: list[Damage] = field(default_factory=list)
    written_off: list[Damage] = field(default_factory=list)
    """Losses that an earlier repair could not make up for. Their days are gaps."""


def verify(
    lake: Lake, sources: list[str] | None = None, progress: Progress | None = None
) -> Verification:
    """Checks the files of `sources`, or of the whole lake. Ingests may go on meanwhile."""
    lake, found, progress = Lake(lake.root), Verification(), progress or Progress()
    places = []
    for source in sources or lake.source_names():
        for table in TABLES:
            try:
                places += survey.all_places(lake, manifest.read(lake, source, table), table, source)
            except DamageError:
                found.damage.append(_absence(manifest.file_of(lake, source, table)))
        if not any(map(Path.exists, _copies(lake, file := lake.state_file("sources", source)))):
            found.damage.append(_absence(file))
    sizes = {place: size_of(lake.file(place)) for place in places}
    progress.expected += sum(sizes.values())
    for place, size in sizes.items():
        with lake.at_rest():
            _verify_place(lake, place, found)
        progress.advance(size)
    found.damage += strays(lake, sources or lake.source_names())
    others = state_files(lake) if not sources else []
    found.damage += [each for file in others for each in damage_of_state(lake, file)]
    if not sources:
        with suppress(DamageError):  # Its index, which is among the state files.
            found.damage += ad_store.damage(lake)
            others += [ad_store.file_of(lake, day) for day in ad_store.index(lake)]
    old_rejects = (format_1.rejects_file(lake, source) for source in sources or lake.source_names())
    for file in filter(Path.exists, old_rejects):
        if not survey.is_readable_parquet(file):
            found.damage.append(_absence(file))
    all_sizes = [*sizes.values(), *map(size_of, others)]
    found.files, found.size = sum(map(bool, all_sizes)), sum(all_sizes)
    found.damage = list({each.file: each for each in found.damage}.values())
    return found


def size_of(file: Path) -> int:
    """A file's size in bytes; 0 if it is not there."""
    with suppress(FileNotFoundError):
        return file.stat().st_size
    return 0


def _copies(lake: Lake, file: Path) -> tuple[Path, Path]:
    return file, lake.spare_of(file)


def _absence(file: Path, place: Place | None = None) -> Damage:
    return Damage(file, "is damaged" if file.exists() else "is missing", place)


def _verify_place(lake: Lake, place: Place, found: Verification) -> None:
    file = lake.file(place)
    if not lake.is_current:
        if file.exists() and not _is_readable(lake, file):
            found.damage.append(_absence(file, place))
        return
    listing = manifest.cached(lake, place.source, place.table)
    seal, _, problem = survey.condition(lake, place, listed := listing.seal_of(place))
    if seal and not problem:
        problem = survey.shortfall(listing, place, seal.lacks) or ""
    if problem:
        found.damage.append(Damage(file, problem, place))
    elif seal and seal.lacks:
        found.written_off.append(Damage(file, f"lacks {survey.how_many(seal.lacks)}", place))
    # A spare that is absent or behind is no damage: a run may have been killed before it was made.
    if place.table in CHECKS and (spare := lake.spare_of(file)).exists():
        if not survey.condition(lake, place, listed, spare).seal:
            found.damage.append(_absence(spare, place))
        elif not (seal or problem):
            found.damage.append(_absence(file, place))


def _is_readable(lake: Lake, file: Path) -> bool:
    if file.suffix == ".parquet":
        return survey.is_readable_parquet(file)
    with suppress(DamageError):
        return bool(lake.read_json(file))
    return False


def _required(lake: Lake) -> list[Path]:
    return [description.file_of(lake), pseudonym_key.file_of(lake)] if "id" in lake.marker else []


def strays(lake: Lake, sources: list[str]) -> list[Damage]:
    """Parquet files that do not belong in the lake, but that another program's glob would count."""
    folders = [lake.root / table / f"source={source}" for table in RECORDS for source in sources]

    def is_in_place(file: Path, folder: Path) -> bool:
        is_in_a_day = file.parents[1] == folder and DAY_FOLDER.fullmatch(file.parent.name)
        return bool(is_in_a_day) and file.stem == folder.parent.name

    found = (f for each in folders for f in each.glob("**/*.parquet") if not is_in_place(f, each))
    return [Damage(file, "is no file of the lake") for file in found] if lake.is_current else []


def state_files(lake: Lake) -> list[Path]:
    """The lake's state files: those that it must have, and any that exists or has a spare."""
    found = {lake.marker_file, *_required(lake)}
    for top in (lake.root, lake.root / "spare"):
        for folder, _, names in os.walk(top / "state"):
            found.update(lake.root / Path(folder, name).relative_to(top) for name in names)
    return sorted(file for file in found if file.name != "held")


def version_of(lake: Lake, file: Path, copy: Path) -> int | None:
    """The version of one copy of a state file: 0 if it is damaged, and None if it is not there."""
    if (data := documents.read_bytes(copy)) is None:
        return None
    if file == pseudonym_key.file_of(lake):
        with suppress(DamageError):
            return int(read_description(lake).key_digest in ("", pseudonym_key.digest(data)))
        return 1
    return seals.version_of(data)


def damage_of_state(lake: Lake, file: Path) -> Iterator[Damage]:
    """What is wrong with a state file or its spare."""
    if not lake.is_current:
        if file.suffix != ".key" and not _is_readable(lake, file):
            yield _absence(file)
        return
    # The spare is written last and removed first, so a writer cannot make this look like damage.
    with suppress(PermissionError):  # The key is not for every reader.
        spare = version_of(lake, file, lake.spare_of(file))
        own = version_of(lake, file, file)
        if spare == 0:
            yield _absence(lake.spare_of(file))
        if own == 0 or (own is None and (file in _required(lake) or lake.spare_of(file).exists())):
            yield _absence(file)
        elif own and spare and own < spare:
            yield Damage(file, "is older than its spare")
