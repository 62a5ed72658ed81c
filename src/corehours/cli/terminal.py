"""Standard error: progress bars, warnings, errors and questions."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import click

from corehours import Listener, Table
from corehours.api.listener import ShowProgress
from corehours.core.errors import CorehoursError
from corehours.render.text import count


def say(message: str) -> None:
    """Prints a remark, apart from the result."""
    click.echo(message, err=True)


def warn(message: str) -> None:
    """Prints a warning."""
    say(f"{click.style('Warning:', fg='yellow')} {message}")


def complain(error: object) -> None:
    """Prints an error."""
    say(f"{click.style('Error:', fg='red')} {error}")


def ask(question: str) -> None:
    """Asks whether to go ahead. Anything but a yes at a terminal is an error."""
    if not sys.stdin.isatty():
        raise CorehoursError(
            "Nothing was changed: there is no terminal to ask at. To go ahead, add --yes."
        )
    with suppress(click.Abort):
        if click.confirm(question, err=True):
            return
    raise CorehoursError("Nothing was changed.")


class Terminal(Listener):
    """Prints what a function tells while it runs, and afterwards whatever it has not told yet."""

    def __init__(self, *, quiet: bool = False) -> None:
        self._is_quiet = quiet
        self._printed: set[str | Exception] = set()

    @contextmanager
    def progress(self, label: str, unit: str) -> Iterator[ShowProgress | None]:
        """Draws a bar, if standard error is a terminal."""
        if not sys.stderr.isatty():
            yield None
            return
        from tqdm import tqdm

        with tqdm(desc=label, unit=unit, unit_scale=unit == "B", leave=False, delay=0.5) as bar:

            def show(done: int, expected: int) -> None:
                bar.total = expected
                bar.update(done - bar.n)

            yield show

    def ingested(self, source: str, new_records: int) -> None:
        """Says how many records were new, unless it is quiet."""
        if not self._is_quiet:
            say(f"Ingested {count(new_records, 'new record')} into {source}.")

    def warning(self, text: str) -> None:
        """Prints a warning at once."""
        self._printed.add(text)
        warn(text)

    def error(self, error: Exception) -> None:
        """Prints an error at once."""
        self._printed.add(error)
        complain(error)

    def problems(self, warnings: Sequence[str], errors: Sequence[Exception] = ()) -> None:
        """Prints those that have not been printed yet."""
        for warning in [each for each in warnings if each not in self._printed]:
            self.warning(warning)
        for error in [each for each in errors if each not in self._printed]:
            self.error(error)

    def finish(self, result: Table, notes: Sequence[str] | None = None) -> None:
        """Prints all of a result but its rows, and raises its failure. `notes` replace its own."""
        for note in result.notes if notes is None else notes:
            say(note)
        for file in result.files:
            say(f"Wrote {file}.")
        self.problems(result.warnings, result.errors)
        if result.failure:
            raise result.failure
