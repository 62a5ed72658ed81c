"""`source list`, `rename`, `retire` and `remove`."""

import click

import corehours
from corehours.cli.options import Group, Shared, shared_options, yes_option


@click.group(cls=Group)
def source() -> None:
    """List, rename, retire or remove the lake's sources."""


@source.command("list")
@shared_options
def list_(shared: Shared) -> None:
    """Show what each source holds, and where it is read from."""
    shared.show(corehours.sources(source=shared.source, **shared.site, raise_errors=False))


@source.command()
@click.argument("old")
@click.argument("new")
@shared_options
def rename(shared: Shared, old: str, new: str) -> None:
    """Give a source another name. It keeps all that it has."""
    shared.terminal.finish(corehours.rename_source(old, new, **shared.site))


@source.command()
@click.argument("name")
@click.option("--undo", is_flag=True, help="Put it back in service.")
@shared_options
def retire(shared: Shared, name: str, undo: bool) -> None:
    """Stop reading and checking a source. It keeps its records, and raises no alert."""
    shared.terminal.finish(corehours.retire_source(name, undo=undo, **shared.site))


@source.command()
@click.argument("name")
@yes_option
@shared_options
def remove(shared: Shared, name: str, yes: bool) -> None:
    """Delete a source with its records, verdicts and sign-offs."""
    result = corehours.remove_source(name, yes=shared.confirmation(yes=yes), **shared.site)
    shared.terminal.finish(result)
