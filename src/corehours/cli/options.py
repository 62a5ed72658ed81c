"""The options that commands share."""

import functools
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

import click

from corehours import Table
from corehours.api.removing import Removal, Yes
from corehours.cli.terminal import Terminal, ask
from corehours.core.errors import CorehoursError, nearest_name
from corehours.render import formats

Command = Callable[..., Any]


class Choice(click.Choice[str]):
    """One of several words, in any letter case."""

    def __init__(self, choices: Iterable[str]) -> None:
        super().__init__(choices, case_sensitive=False)

    def get_invalid_choice_message(self, value: Any, ctx: click.Context | None) -> str:
        """Suggests the nearest choice."""
        return f"{value!r}. {nearest_name(value, self.choices)}"


class _Amount(click.FloatRange):
    name = "number"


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


class SiteOptions(TypedDict):
    """--lake and --config, as the API's keyword arguments."""

    lake: str | None
    config: str | None


class PeriodOptions(TypedDict):
    """--day, --week, --from and --to, as the API's keyword arguments."""

    day: str | None
    week: str | None
    first: str | None
    last: str | None


@dataclass
class Shared:
    """The options that every command has, and where it prints."""

    site: SiteOptions
    source: str | None
    format: formats.Format
    terminal: Terminal = field(default_factory=Terminal)

    def emit(self, columns: Sequence[str], rows: Iterable[formats.Row]) -> None:
        """Prints rows in the format that was asked for."""
        formats.write(sys.stdout, self.format, columns, rows)

    def show(self, result: Table) -> None:
        """Prints a result's rows, then its notes and warnings."""
        self.emit(result.columns, result.rows)
        self.terminal.finish(result)

    def confirmation(self, *, yes: bool) -> Yes:
        """For a function that removes data: prints what would go, and asks unless `yes`."""

        def confirm(removal: Removal) -> bool:
            self.emit(removal.columns, removal.rows)
            if not yes:
                ask(removal.question)
            return True

        return confirm

    def refuse_source(self, what: str) -> None:
        """For a command that cannot be limited to one source."""
        if self.source:
            raise CorehoursError(f"{what} is for the whole lake. Leave out --source.")


class Group(click.Group):
    """Lists its commands in the order of their use."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order in which they were added, not the alphabet's."""
        return list(self.commands)


quiet_option = click.option("--quiet", "-q", is_flag=True, help="Print only what has changed.")
yes_option = click.option("--yes", is_flag=True, help="Do not ask.")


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
        return command(Shared(SiteOptions(lake=lake, config=file), source, style), **rest)

    return wrapper


def period_options(command: Command) -> Command:
    """Gives a command the options that name a period, as its argument `period`."""

    @click.option("--day", metavar="DAY", help="One day, like 2019-04-28.")
    @click.option("--week", metavar="WEEK", help="One ISO week, like 2021W07.")
    @click.option("--from", "first", metavar="DAY", help="The first day.")
    @click.option("--to", "last", metavar="DAY", help="The last day, included.")
    @functools.wraps(command)
    def wrapper(*arguments: Any, day: str, week: str, first: str, last: str, **rest: Any) -> Any:
        period = PeriodOptions(day=day, week=week, first=first, last=last)
        return command(*arguments, period=period, **rest)

    return wrapper
