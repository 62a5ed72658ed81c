"""The options that commands share, and the two output streams."""

import functools
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import click

from corehours import config
from corehours.core import periods
from corehours.core.errors import CorehoursError, nearest_name
from corehours.lake import site
from corehours.lake.layout import Lake
from corehours.render import formats

Command = Callable[..., Any]


class Choice(click.Choice[str]):
    """In any letter case, and with the nearest choice for a misspelt one."""

    def __init__(self, choices: Iterable[str]) -> None:
        super().__init__(choices, case_sensitive=False)

    def get_invalid_choice_message(self, value: Any, ctx: click.Context | None) -> str:
        return f"{value!r}. {nearest_name(value, self.choices)}"


class _Amount(click.FloatRange):
    name = "number"


POLICY_NAMES = ("rotation", "star", "free-cores")
AMOUNT = _Amount(0)
queues_option = click.option(
    "--queues", "queue_file", metavar="FILE", help="A CSV file with a row for each queue."
)
gracc_option = click.option(
    "--gracc",
    metavar="URL|FILE",
    help="A server, or an export [COREHOURS_GRACC; the public GRACC].",
)
probe_option = click.option(
    "--probe",
    "probes",
    multiple=True,
    metavar="NAME",
    help="The source's ProbeName; found if left out.",
)
html_option = click.option(
    "--html",
    "page",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Also write a self-contained page.",
)


@dataclass
class Shared:
    lake_option: str | None
    config_option: str | None
    source: str | None
    format: formats.Format

    @cached_property
    def settings(self) -> config.Settings:
        return site.load(self.config_option, self.lake_option)

    @property
    def lake(self) -> Lake:
        return Lake(self.settings.lake)

    def emit(self, columns: Sequence[str], rows: Iterable[formats.Row]) -> None:
        formats.write(sys.stdout, self.format, columns, rows)


class Group(click.Group):
    """Lists its commands in the order of their use."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


quiet_option = click.option("--quiet", "-q", is_flag=True, help="Print only what has changed.")
yes_option = click.option("--yes", is_flag=True, help="Do not ask.")


def confirm(question: str, *, yes: bool) -> None:
    """Before anything is removed. What would go has been shown."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise CorehoursError(
            "Nothing was changed: there is no terminal to ask at. To go ahead, add --yes."
        )
    with suppress(click.Abort):
        if click.confirm(question, err=True):
            return
    raise CorehoursError("Nothing was changed.")


def shared_options(command: Command) -> Command:
    """Gives a command the options that all have, as its first argument."""

    @click.option("--source", metavar="NAME", help="Only this source; when ingesting, its name.")
    @click.option(
        "--format",
        "style",
        type=Choice(["table", "csv", "json"]),
        default="table",
        help="How to print the result.",
    )
    @click.option("--lake", metavar="DIR", help="The lake [COREHOURS_LAKE; ./lake].")
    @click.option(
        "--config",
        "file",
        metavar="FILE",
        help="The config [COREHOURS_CONFIG; ./corehours.toml; /etc/corehours.toml].",
    )
    @functools.wraps(command)
    def wrapper(
        source: str | None, style: formats.Format, lake: str | None, file: str | None, **rest: Any
    ) -> Any:
        return command(Shared(lake, file, source, style), **rest)

    return wrapper


def period_options(*, until_yesterday: bool = False) -> Callable[[Command], Command]:
    """Gives a command `period`, which is None if none was asked for."""

    def decorate(command: Command) -> Command:
        @click.option("--day", metavar="DAY", help="One day, like 2019-04-28.")
        @click.option("--week", metavar="WEEK", help="One ISO week, like 2021W07.")
        @click.option("--from", "first", metavar="DAY", help="The first day.")
        @click.option("--to", "last", metavar="DAY", help="The last day, included.")
        @functools.wraps(command)
        def wrapper(
            *arguments: Any, day: str, week: str, first: str, last: str, **rest: Any
        ) -> Any:
            open_end = periods.yesterday() if until_yesterday else None
            period = periods.parse_period(day, week, first, last, open_end=open_end)
            return command(*arguments, period=period, **rest)

        return wrapper

    return decorate


def say(message: str) -> None:
    click.echo(message, err=True)


def warn(message: str) -> None:
    say(f"{click.style('Warning:', fg='yellow')} {message}")


def complain(error: object) -> None:
    say(f"{click.style('Error:', fg='red')} {error}")
