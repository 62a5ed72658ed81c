"""Renames, erases or merges all that the lake holds of a source. Each step can be done twice."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from corehours.lake import events, survey, verdict_store
from corehours.lake.commit import put
from corehours.lake.description import editing_description
from corehours.lake.layout import Lake
from corehours.lake.places import CHECKS, TABLES, Place
from corehours.lake.sources import editing_state

_BY_CONTENT = ("files", "paths", "rotations", "weeks", "moves")
"""The kinds of state whose files are not named after a source."""


def _belongings(lake: Lake, source: str) -> list[Path]:
    """A source's paths: its folders, then its manifests, and last the file that makes it a source."""
    by_source = lake.names_in(lake.root / "state") - {*_BY_CONTENT}
    kinds = sorted(by_source, key=lambda kind: kind == "sources")
    folders = [lake.root / table / f"source={source}" for table in TABLES]
    own = [*folders, *(lake.state_file(kind, source) for kind in kinds if "." not in kind)]
    aside = [lake.root / "damaged" / folder.relative_to(lake.root) for folder in folders]
    return [*aside, *(copy for path in own for copy in (lake.spare_of(path), path))]


def rename(lake: Lake, old: str, new: str, *, is_configured: bool) -> None:
    """Moves a source's files to the new name, and rewrites the name wherever it is stored.

    If the old name `is_configured`, the lake remembers that it stands for the new one.
    """
    with lake.lock("swap"):
        for before, after in zip(_belongings(lake, old), _belongings(lake, new), strict=True):
            with suppress(FileNotFoundError):
                before.replace(after)
    for place in lake.places("verdicts", new):
        with lake.editing(lake.file(place), syncs=False) as verdict:
            verdict["source"] = new
    _rename_in_checkpoints(lake, old, new)
    with editing_state(lake, new) as state:
        state.former_names = list(dict.fromkeys([old, *state.former_names]))
    os.sync()
    survey.commit(lake, new, lake.places("verdicts", new))
    with editing_description(lake) as description:
        description.rename(old, new)
        if is_configured:
            description.renamed[old] = new


def _rename_in_checkpoints(lake: Lake, old: str, new: str) -> None:
    for file in lake.state_files("files"):
        with lake.editing(file, syncs=False) as entries:
            for entry in entries.values():
                if entry["source"] == old:
                    entry["source"] = new
    for file in lake.state_files("paths"):
        with lake.editing(file, syncs=False) as root:
            root.update({key: new for key in ("wanted", "live_source") if root.get(key) == old})
            root["sources"] = sorted({new if name == old else name for name in root["sources"]})
            if old in root.get("commits", {}):
                root["commits"][new] = root["commits"].pop(old)


def erase(lake: Lake, source: str) -> None:
    """Deletes a source's tables, state files and spares."""
    with lake.lock("swap"):
        for path in _belongings(lake, source):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
    with editing_description(lake) as description:
        description.renamed = {o: n for o, n in description.renamed.items() if n != source}


def merge_checks(lake: Lake, origin: str, target: str) -> None:
    """Gives `target` the checks of `origin`: each day's later verdict, and all events and sign-offs."""
    days = {day for table in CHECKS for day in lake.days(table, origin)}
    for day in sorted(filter(None, days)):
        theirs = verdict_store.read_verdict(lake, origin, day)
        findings = verdict_store.read_findings(lake, origin, day).drop_columns(["source", "day"])
        with lake.changing_day(target, day) as draft:
            own = verdict_store.read_verdict(lake, target, day)
            if theirs and not (own and own.checked_at >= theirs.checked_at):
                put(lake, draft, Place("findings", target, day), findings)
                lake.write_day(
                    draft, Place("verdicts", target, day), theirs.as_stored() | {"source": target}
                )
            both = {*events.read(lake, origin, day), *events.read(lake, target, day)}
            story = sorted(both, key=lambda event: event.at)
            lake.write_day(draft, Place("events", target, day), {"events": story})
            _merge_lists(lake, draft, Place("accepted", origin, day), target)
            _merge_lists(lake, draft, Place("resent", origin, day), target)
    survey.commit(lake, target)


def _merge_lists(lake: Lake, draft: Path, place: Place, target: str) -> None:
    """Adds the sign-offs or the resends at `place` to those of `target` for the same day."""
    if theirs := lake.read_json(lake.file(place)):
        place = place._replace(source=target)
        own = lake.read_json(lake.file(place))
        if place.table == "resent":
            written = [*theirs["jobs"].items(), *own.get("jobs", {}).items()]
            merged: dict[str, object] = {
                "jobs": dict(sorted(written))
            }  # Each job's latest time wins.
        else:
            both = [*theirs.get("sign_offs", ()), *own.get("sign_offs", ())]
            by_time = {entry["sign_off"]["at"]: entry for entry in both}
            merged = {"sign_offs": [by_time[at] for at in sorted(by_time)]}
        lake.write_day(draft, place, merged)
