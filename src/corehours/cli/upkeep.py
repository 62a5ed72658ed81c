"""`lake verify`, `backup`, `prune` and `forget`."""

from pathlib import Path

import click

import corehours
from corehours.cli.options import Group, Shared, shared_options, yes_option


@click.group(cls=Group)
def lake() -> None:
    """Verify, back up and prune the lake, or forget a person."""


@lake.command()
@click.option("--repair", is_flag=True, help="Mend what the history still allows.")
@click.option(
    "--from", "backup", type=click.Path(path_type=Path), metavar="DIR",
    help="A backup for --repair to draw on too.",
)  # fmt: skip
@shared_options
def verify(shared: Shared, repair: bool, backup: Path | None) -> None:
    """Check every byte against the manifest.

    Exits with 2 if a file is damaged, or if a repair could not bring everything back.
    """
    result = corehours.verify(
        repair=repair,
        backup=backup,
        source=shared.source,
        **shared.site,
        raise_errors=False,
        listener=shared.terminal,
    )
    if shared.format != "table":
        shared.emit(result.columns, result.rows)
    elif result.rows:  # A table would cut the names short.
        click.echo("\n".join("{state}: {file} {found}".format_map(row) for row in result.rows))
    shared.terminal.problems(result.warnings)
    shared.terminal.finish(result)


@lake.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path, file_okay=False))
@shared_options
def backup(shared: Shared, folder: Path) -> None:
    """Copy the lake to a new folder, and verify the copy. Ingests may go on."""
    shared.refuse_source("A backup")
    shared.terminal.finish(corehours.backup(folder, **shared.site, listener=shared.terminal))


@lake.command()
@click.option("--before", required=True, metavar="DAY", help="The first day to keep.")
@yes_option
@shared_options
def prune(shared: Shared, before: str, yes: bool) -> None:
    """Remove the records before a day, for good. Verdicts and sign-offs stay."""
    result = corehours.prune(
        before=before,
        yes=shared.confirmation(yes=yes),
        source=shared.source,
        **shared.site,
        listener=shared.terminal,
    )
    shared.terminal.finish(result)


@lake.command()
@click.option("--owner", required=True, metavar="NAME", help="The person's user name.")
@yes_option
@shared_options
def forget(shared: Shared, owner: str, yes: bool) -> None:
    """Replace a person's name and arguments everywhere, for good. Their hours stay."""
    shared.refuse_source("Forgetting a person")
    result = corehours.forget(
        owner=owner, yes=shared.confirmation(yes=yes), **shared.site, listener=shared.terminal
    )
    shared.terminal.finish(result)
