"""Puts back the files that no history can bring back: from their spares, or else from a backup."""

import shutil
from dataclasses import asdict
from pathlib import Path

from corehours.core.periods import now_ms
from corehours.lake import manifest, proven, pseudonym_key, survey
from corehours.lake.coverage_store import editing_ledgers
from corehours.lake.damage import Damage, DamageError
from corehours.lake.description import Description, editing_description
from corehours.lake.description import file_of as file_of_description
from corehours.lake.layout import Lake
from corehours.lake.places import CHECKS, RECORDS, Place
from corehours.lake.sources import editing_state, read_state
from corehours.upkeep.verify import damage_of_state, state_files, strays, version_of

_IRREPLACEABLE = ("site.json", "anonymize.key", "increments.parquet")
"""The other state is made anew by reading the history again."""


def restore_state(lake: Lake, backup: Lake | None) -> list[Damage]:
    """Restores the lake's state files from their spares or the backup, and returns those it could not."""
    lost = []
    # The description first, since it says which copy of the key is right.
    for file in sorted(state_files(lake), key=lambda file: file.name != "site.json"):
        if any(damage_of_state(lake, file)) and not _restore(lake, file, backup):
            for copy in (file, lake.spare_of(file)):
                lake.set_aside(copy)
            if file == file_of_description(lake):
                with lake.rewriting(file) as draft:
                    lake.write_json(draft, file, asdict(Description()))
            if file.name in _IRREPLACEABLE:
                lost.append(Damage(file, "could not be restored"))
    try:
        pseudonym_key.read(lake)
    except DamageError:
        if not _restore(lake, pseudonym_key.file_of(lake), backup):
            with editing_description(lake) as description:
                description.key_digest = ""
            lost.append(Damage(pseudonym_key.file_of(lake), "could not be restored"))
    for source in lake.source_names():
        if _is_a_copy(lake, source):
            lake.set_aside(lake.root / "jobs" / f"source={source}")
        else:
            _rebuild(lake, source)
    for stray in strays(lake, lake.source_names()):
        lake.set_aside(stray.file)
    return list(dict.fromkeys(lost))


def _restore(lake: Lake, file: Path, backup: Lake | None) -> bool:
    copies = [file, lake.spare_of(file)]
    with lake.rewriting(file) as draft:
        version, best = max((version_of(lake, file, copy) or 0, copy) for copy in copies)
        if not version and backup and file.name in _IRREPLACEABLE:
            best = backup.root / file.relative_to(lake.root)
            version = version_of(lake, file, best) or 0
        if version:
            shutil.copyfile(best, draft)
            lake.publish(draft, file, is_secret=file.suffix == ".key")
        elif file == lake.marker_file:
            lake.write_json(draft, file, lake.marker)
        return bool(version) or file == lake.marker_file


def _is_a_copy(lake: Lake, source: str) -> bool:
    """A folder of jobs that nothing else knows of, with a file that another source lists."""
    if read_state(lake, source).kind or lake.read_json(manifest.file_of(lake, source)):
        return False
    others = [name for name in lake.source_names() if lake.read_json(manifest.file_of(lake, name))]
    return any(
        manifest.cached(lake, name, "jobs").seal_of(place) == proven.entry(lake, place)[1]
        for place in lake.places("jobs", source)
        for name in others
    )


def in_backup(lake: Lake, backup: Lake, place: Place) -> Place:
    """The same place in a backup, under the name that its source had then."""
    names = (place.source, *read_state(lake, place.source).former_names)
    backed_up = backup.source_names()
    return place._replace(source=next((name for name in names if name in backed_up), place.source))


def _rebuild(lake: Lake, source: str) -> None:
    """A manifest or a source's state of which both copies are lost, from the files themselves."""
    for tables in (RECORDS, CHECKS):
        if not lake.read_json(file := manifest.file_of(lake, source, tables[0])):
            listing = manifest.Manifest(began=now_ms())
            for place in (place for table in tables for place in lake.places(table, source)):
                if lake.file(place).exists():
                    listing.enter(place, *proven.entry(lake, place))
            with lake.rewriting(file) as draft:
                lake.write_json(draft, file, vars(listing))
            if tables is RECORDS:
                found = proven.ledgers(proven.extents(lake, source), 0)
                with editing_ledgers(lake, source) as ledgers:
                    ledgers.update(found)
    if not read_state(lake, source).kind:
        extents = [each for each in proven.extents(lake, source).values() if each.spans]
        with editing_state(lake, source) as state:
            state.kind = proven.kind(lake, source)
            state.named = source != state.kind
            state.widen([time for extent in extents for time in (extent.first, extent.last)])
            for file in lake.state_files("paths"):
                root = lake.read_json(file)
                if source in root["sources"]:
                    state.roots.append(root["path"])


def restore_check(lake: Lake, place: Place, backup: Lake | None) -> Damage | None:
    """Restores a day's verdict, findings or events. Returns the damage that remains, if any."""
    assert place.day
    file, listed = lake.file(place), manifest.read(lake, place.source, place.table).seal_of(place)
    copies = [
        file,
        lake.spare_of(file),
        *([backup.file(in_backup(lake, backup, place))] if backup and backup.is_current else []),
    ]
    with lake.changing_day(place.source, place.day) as draft:
        found = [(survey.condition(lake, place, listed, copy), copy) for copy in copies]
        intact = [(each.seal.version, each.problem, copy) for each, copy in found if each.seal]
        _, problem, best = max(intact, default=(0, "none", None))
        if best:
            shutil.copyfile(best, draft)
        if problem:
            for copy in copies[:2]:
                lake.set_aside(copy)
            manifest.remove(lake, [place])
        if best:
            lake.publish(draft, file)
    survey.commit(lake, place.source, [place])
    if not problem:
        return None
    outcome = "is back as it was at an earlier time" if best else "could not be restored"
    return Damage(file, f"{outcome}; check {place.day} again", place)
