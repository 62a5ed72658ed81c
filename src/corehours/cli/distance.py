"""`distance`."""

import os
import re
from collections.abc import Sequence

import click

from corehours.cli.options import Shared, shared_options, warn
from corehours.core.errors import unknown_name
from corehours.render import formats, text

_FIELDS = ("submission_time", "starting_time", "finish_time")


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
    from corehours.scheduling.distance import MEASURES, distances

    for what, names, valid in (("type", types, MEASURES), ("field", fields, _FIELDS)):
        if unknown := [name for name in names if name not in valid]:
            raise unknown_name(what, unknown[0], valid)
    types = list(MEASURES) if everything else list(dict.fromkeys(types)) or ["euclidean"]
    fields = _FIELDS if everything else list(dict.fromkeys(fields)) or ["finish_time"]
    found, left_out = distances((a, b), fields, types)
    for jobs, why in (
        (left_out.in_one, "in only one file"),
        (left_out.in_neither, "in neither file (killed, failed or rejected)"),
    ):
        if jobs:
            warn(f"Left out {text.count(jobs, 'job')} that succeeded {why}.")
    if shared.format == "csv":
        shared.emit(
            ["field", *types], ({"field": field} | values for field, values in found.items())
        )
    elif len(fields) == len(types) == 1:
        click.echo(formats.to_json(found[fields[0]][types[0]]))
    else:
        click.echo(formats.to_json(found))
