"""`source list`, `rename`, `retire` and `remove`."""

import click

from corehours.cli.options import Group, Shared, confirm, say, shared_options, warn, yes_option
from corehours.lake.damage import DamageError
from corehours.lake.sources import chosen_names
from corehours.render.text import count


@click.group(cls=Group)
def source() -> None:
    """List, rename, retire or remove the lake's sources."""


@source.command("list")
@shared_options
def list_(shared: Shared) -> None:
    """Show what each source holds, and where it is read from."""
    from corehours.upkeep import sources

    columns = ("source", "scheduler", "state", *sources.Holding._fields[1:], "read_from")
    shared.emit(columns, sources.listed(shared.settings, shared.source))
    if damage := sources.damage(shared.lake, shared.source):
        raise DamageError.of(damage)


@source.command()
@click.argument("old")
@click.argument("new")
@shared_options
def rename(shared: Shared, old: str, new: str) -> None:
    """Give a source another name. It keeps all that it has."""
    from corehours.upkeep import sources

    chosen_names(shared.lake, old)
    sources.rename(shared.settings, old, new)
    say(f"Renamed {old} to {new}.")
    if old in shared.settings.sources:
        say(f"Rename it in the config too. Until then, [sources.{old}] stands for {new}.")


@source.command()
@click.argument("name")
@click.option("--undo", is_flag=True, help="Put it back in service.")
@shared_options
def retire(shared: Shared, name: str, undo: bool) -> None:
    """Stop reading and checking a source. It keeps its records, and raises no alert."""
    from corehours.upkeep import sources

    chosen_names(shared.lake, name)
    sources.retire(shared.settings, name, undo=undo)
    say(
        f"{name} is back in service."
        if undo
        else f"Retired {name}. Its records still count in reports."
    )


@source.command()
@click.argument("name")
@yes_option
@shared_options
def remove(shared: Shared, name: str, yes: bool) -> None:
    """Delete a source with its records, verdicts and sign-offs."""
    from corehours.upkeep import sources

    chosen_names(shared.lake, name)
    held, verdicts = sources.holding(shared.lake, name), len(shared.lake.days("verdicts", name))
    shared.emit((*held._fields, "verdicts"), [held._asdict() | {"verdicts": verdicts}])
    confirm(f"Delete all of {name}? `corehours source retire` would keep it.", yes=yes)
    sources.remove(shared.settings, name)
    say(f"Removed {name}, with {count(held.records, 'record')}.")
    if name in shared.settings.sources:
        warn("Take it out of the config, or the next ingest reads it anew.")
