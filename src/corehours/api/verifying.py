"""`lake verify` and `lake backup`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from corehours.api.call import Call
from corehours.api.files import explaining_file_errors
from corehours.api.listener import Listener
from corehours.api.table import Table
from corehours.config import StrPath, lake_folder
from corehours.config import load as load_config
from corehours.core.errors import CorehoursError
from corehours.render.text import count, size

if TYPE_CHECKING:
    from corehours.lake.damage import Damage
    from corehours.lake.layout import Lake


@explaining_file_errors()
def verify(
    *,
    repair: bool = False,
    backup: StrPath | None = None,
    source: str | None = None,
    lake: StrPath | None = None,
    config: StrPath | None = None,
    raise_errors: bool = True,
    listener: Listener | None = None,
) -> Table:
    """Checks every byte of the lake against its manifest, and lists the files that are not whole.

    `repair` mends what the history, and the folder `backup`, still allow. Damage that remains raises
    CorehoursError; to get the list all the same, pass `raise_errors=False`.
    """
    from corehours.lake import access
    from corehours.lake.damage import REMEDY
    from corehours.lake.layout import Lake
    from corehours.lake.sources import chosen_names
    from corehours.upkeep import verify as verifying

    call = Call(lake, config, listener)
    # Without the stored settings, which may be what is damaged.
    opened = Lake(load_config(config, lake).lake)
    if backup and not repair:
        raise CorehoursError("--from is for a repair. Add --repair.")
    if repair:
        if source:
            raise CorehoursError("A repair is for the whole lake. Leave out --source.")
        copy = Lake(Path(backup)) if backup else None
        return _repair(call, config, opened, copy).checked(raise_errors)
    sources = chosen_names(opened, source) if source else None
    with call.progress("Verifying") as progress, opened.lock("upkeep", shared=True):
        found = verifying.verify(opened, sources, progress)
    result = _listed(opened, {"damaged": found.damage, "lost": found.written_off})
    if warning := access.openness_warning(opened.root):
        result.warnings.append(warning)
    if found.damage:
        result.failure = CorehoursError(
            f"{count(len(found.damage), 'file')} of the lake: missing or damaged. {REMEDY}"
        )
    else:
        state = "are intact" if opened.is_current else "can be read; format 1 has no checksums"
        result.notes.append(f"All {found.files:,} files ({size(found.size)}) {state}.")
    return result.checked(raise_errors)


def _repair(call: Call, config: StrPath | None, lake: Lake, backup: Lake | None) -> Table:
    from corehours.upkeep.repair import repair

    with call.progress("Repairing") as progress:
        done = repair(config, lake, backup, progress)
    lost = {each.file for each in done.lost}
    mended = [each for each in done.found if each.file not in lost]
    result = _listed(lake, {"mended": mended, "lost": done.lost})
    if done.lost:
        result.warnings += done.warnings
        result.failure = CorehoursError(
            f"{count(len(done.lost), 'file')} could not be made whole. A day that lacks records is now a "
            "gap, and the rest of the lake can be used. With a backup, run this again with --from "
            "DIR; or `corehours accept` the day."
        )
    else:
        result.notes.append(
            f"Mended {count(len(mended), 'file')}." if mended else "Nothing is damaged."
        )
    return result


def _listed(lake: Lake, by_state: Mapping[str, Sequence[Damage]]) -> Table:
    rows = [
        {"file": str(each.file.relative_to(lake.root)), "state": state, "found": each.problem}
        for state, damage in by_state.items()
        for each in damage
    ]
    return Table(columns=("file", "state", "found"), rows=rows)


@explaining_file_errors()
def backup(
    folder: StrPath,
    *,
    lake: StrPath | None = None,
    config: StrPath | None = None,
    listener: Listener | None = None,
) -> Table:
    """Copies the lake to a new folder, and verifies the copy. Ingests may go on meanwhile."""
    from corehours.lake.damage import DamageError
    from corehours.upkeep import verify as verifying
    from corehours.upkeep.backup import back_up

    call = Call(lake, config, listener)
    opened = call.lake
    with call.progress("Copying") as progress:
        copy = back_up(opened, Path(lake_folder(folder)), progress)
    with call.progress("Verifying") as progress:
        found = verifying.verify(copy, progress=progress)
    if found.damage:
        if own := verifying.verify(opened).damage:
            call.warn(f"{folder} is a copy of a damaged lake. Keep your earlier backups.")
            raise DamageError.of(own)
        raise CorehoursError(
            f"The copy is faulty: {found.damage[0]}. Check that disk, and back up again."
        )
    row = {"folder": str(copy.root), "files": found.files, "bytes": found.size}
    copied = f"{count(found.files, 'file')} ({size(found.size)})"
    note = f"Copied and verified {copied}. Open them with --lake {folder}."
    return Table(columns=list(row), rows=[row], notes=[note])
