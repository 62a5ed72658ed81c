"""`distance`."""

import os
import re
from collections.abc import Sequence

import click

import corehours
from corehours.cli.options import Shared, shared_options
from corehours.render import formats


class _ListsAfterOptions(click.Command):
    """As in the script that this replaces, `--type a b` means `--type a --type b`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spread: list[str] = []
        for word in (
            part for arg in args for part in re.split(r"(?<=^--type)=|(?<=^--field)=", arg)
        ):
            follows_value = spread[-2:-1] in (["--type"], ["--field"])
            if follows_value and word.isidentifier() and not os.path.exists(word):
                spread.append(spread[-2])
            spread.append(word)
        return super().parse_args(ctx, spread)


@click.command(cls=_ListsAfterOptions)
@click.argument("a")
@click.argument("b")
@click.option(
    "--type",
    "types",
    multiple=True,
    metavar="TYPE...",
    help="euclidean [default], lateness, normalized_euclidean, mean_lateness.",
)
@click.option(
    "--field",
    "fields",
    multiple=True,
    metavar="FIELD...",
    help="submission_time, starting_time, finish_time [default].",
)
@click.option("--all", "everything", is_flag=True, help="Every type, on every field.")
@shared_options
def distance(
    shared: Shared, a: str, b: str, types: Sequence[str], fields: Sequence[str], everything: bool
) -> None:
    """Measure how far apart two schedules are.

    A and B are Batsim _jobs.csv files of the same jobs. Lateness is B minus A.
    """
    result = corehours.distance(a, b, types=types, fields=fields, everything=everything)
    shared.terminal.finish(result)
    types = result.columns[1:]
    if shared.format == "csv":
        shared.emit(result.columns, result.rows)
    elif len(result.rows) == len(types) == 1:
        click.echo(formats.to_json(result.rows[0][types[0]]))
    else:
        by_field = {row["field"]: {name: row[name] for name in types} for row in result.rows}
        click.echo(formats.to_json(by_field))
