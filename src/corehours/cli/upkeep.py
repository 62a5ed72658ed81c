"""`lake verify`, `backup`, `prune` and `forget`."""

from collections.abc import Sequence
from pathlib import Path

import click

from corehours import config
from corehours.cli.ingesting import progress_bar, report_problems
from corehours.cli.options import Group, Shared, confirm, say, shared_options, warn, yes_option
from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.lake import access
from corehours.lake.damage import REMEDY, Damage, DamageError
from corehours.lake.layout import Lake
from corehours.lake.sources import chosen_names
from corehours.render.text import count, size


@click.group(cls=Group)
def lake() -> None:
    """Verify, back up and prune the lake, or forget a person."""


def _refuse_source(shared: Shared, what: str) -> None:
    if shared.source:
        raise CorehoursError(f"{what} is for the whole lake. Leave out --source.")


@lake.command()
@click.option("--repair", is_flag=True, help="Mend what the history still allows.")
@click.option(
    "--from", "backup", type=click.Path(path_type=Path), metavar="DIR",
    help="A backup for --repair to draw on too.",
)  # fmt: skip
@shared_options
def verify(shared: Shared, repair: bool, backup: Path | None) -> int:
    """Check every byte against the manifest.

    Exits with 2 if a file is damaged, or if a repair could not bring everything back.
    """
    from corehours.upkeep import verify as verifying

    # Without the stored settings, which may be what is damaged.
    opened = Lake(config.load(shared.config_option, shared.lake_option).lake)
    if backup and not repair:
        raise CorehoursError("--from is for a repair. Add --repair.")
    if repair:
        return _repair(shared, opened, Lake(backup) if backup else None)
    sources = chosen_names(opened, shared.source) if shared.source else None
    with progress_bar("Verifying") as progress, opened.lock("upkeep", shared=True):
        found = verifying.verify(opened, sources, progress)
    _show(shared, opened, {"damaged": found.damage, "lost": found.written_off})
    if warning := access.openness_warning(opened.root):
        warn(warning)
    if found.damage:
        raise CorehoursError(
            f"{count(len(found.damage), 'file')} of the lake: missing or damaged. {REMEDY}"
        )
    state = "are intact" if opened.is_current else "can be read; format 1 has no checksums"
    say(f"All {found.files:,} files ({size(found.size)}) {state}.")
    return 0


def _repair(shared: Shared, opened: Lake, backup: Lake | None) -> int:
    from corehours.upkeep.repair import repair

    _refuse_source(shared, "A repair")
    with progress_bar("Repairing") as progress:
        done = repair(shared.config_option, opened, backup, progress)
    lost = {each.file for each in done.lost}
    mended = [each for each in done.found if each.file not in lost]
    _show(shared, opened, {"mended": mended, "lost": done.lost})
    if done.lost:
        report_problems(done.warnings, [])
        raise CorehoursError(
            f"{count(len(done.lost), 'file')} could not be made whole. A day that lacks records is now a "
            "gap, and the rest of the lake can be used. With a backup, run this again with --from "
            "DIR; or `corehours accept` the day."
        )
    say(f"Mended {count(len(mended), 'file')}." if mended else "Nothing is damaged.")
    return 0


def _show(shared: Shared, opened: Lake, by_state: dict[str, Sequence[Damage]]) -> None:
    rows = [
        {"file": str(each.file.relative_to(opened.root)), "state": state, "found": each.problem}
        for state, damage in by_state.items()
        for each in damage
    ]
    if rows and shared.format == "table":  # A table would cut the names short.
        click.echo("\n".join("{state}: {file} {found}".format_map(row) for row in rows))
    elif shared.format != "table":
        shared.emit(("file", "state", "found"), rows)


@lake.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path, file_okay=False))
@shared_options
def backup(shared: Shared, folder: Path) -> None:
    """Copy the lake to a new folder, and verify the copy. Ingests may go on."""
    from corehours.upkeep.backup import back_up
    from corehours.upkeep.verify import verify

    _refuse_source(shared, "A backup")
    opened = shared.lake
    with progress_bar("Copying") as progress:
        copy = back_up(opened, Path(config.lake_folder(folder)), progress)
    with progress_bar("Verifying") as progress:
        found = verify(copy, progress=progress)
    if found.damage:
        if own := verify(opened).damage:
            warn(f"{folder} is a copy of a damaged lake. Keep your earlier backups.")
            raise DamageError.of(own)
        raise CorehoursError(
            f"The copy is faulty: {found.damage[0]}. Check that disk, and back up again."
        )
    copied = f"{count(found.files, 'file')} ({size(found.size)})"
    say(f"Copied and verified {copied}. Open them with --lake {folder}.")


@lake.command()
@click.option("--before", required=True, metavar="DAY", help="The first day to keep.")
@yes_option
@shared_options
def prune(shared: Shared, before: str, yes: bool) -> None:
    """Remove the records before a day, for good. Verdicts and sign-offs stay."""
    from corehours.upkeep import prune as pruning
    from corehours.upkeep.sources import Holding

    day = periods.parse_day(before)
    going = pruning.what_goes(shared.lake, shared.source, day)
    records = count(sum(each.records for each in going), "record")
    shared.emit(Holding._fields, (each._asdict() for each in going))
    confirm(f"Remove these {records}, and never ingest any from before {day} again?", yes=yes)
    with progress_bar("Pruning", "source") as progress:
        pruning.prune(shared.settings, shared.source, day, progress)
    say(f"Removed {records} from before {day}.")


@lake.command()
@click.option("--owner", required=True, metavar="NAME", help="The person's user name.")
@yes_option
@shared_options
def forget(shared: Shared, owner: str, yes: bool) -> None:
    """Replace a person's name and arguments everywhere, for good. Their hours stay."""
    from corehours.upkeep import forget as forgetting

    _refuse_source(shared, "Forgetting a person")
    shared.emit(("source", "records", "core_hours"), forgetting.records_of(shared.lake, owner))
    confirm(
        f"Replace the name and the arguments of {owner}, and remove each kept ad with that name?",
        yes=yes,
    )
    with progress_bar("Rewriting", "file") as progress:
        stand_in = forgetting.forget(shared.settings, owner, progress)
    say(
        f"They are now {stand_in}. Earlier backups, the history itself and GRACC still have the name."
    )
