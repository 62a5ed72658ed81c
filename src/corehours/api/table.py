"""The table that the API's functions return."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from corehours.api.files import explaining_file_errors
from corehours.core.errors import CorehoursError

if TYPE_CHECKING:
    import pandas as pd

Row = Mapping[str, Any]

_SHOWN_ROWS = 60


@dataclass(repr=False, kw_only=True)
class Table:
    """A function's result. It shows itself in a notebook and in a terminal."""

    columns: Sequence[str]
    rows: Sequence[Row]
    """A dict for each row, by the names in `columns`."""
    notes: list[str] = field(default_factory=list)
    """What the command says below the table."""
    warnings: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    """The files that were asked for and written, such as a page."""
    errors: list[Exception] = field(default_factory=list)
    """With `raise_errors=False`: why an input or a source is missing from the rows."""
    failure: CorehoursError | None = None
    """With `raise_errors=False`: what went wrong once the rows were known, or is wrong with the lake."""

    def to_pandas(self) -> pd.DataFrame:
        """The rows as a data frame. Exact decimals become floats."""
        import pandas as pd

        cells = [[_as_float(row[name]) for name in self.columns] for row in self.rows]
        return pd.DataFrame(cells, columns=list(self.columns))

    @contextmanager
    def keeping_failure(self) -> Iterator[None]:
        """Keeps an error of the block as `failure`, so that the rows are not lost with it."""
        try:
            with explaining_file_errors():
                yield
        except CorehoursError as error:
            self.failure = error

    def checked(self, raise_errors: bool) -> Self:
        """Raises the first error, if there is one and `raise_errors`; else returns the table."""
        if raise_errors and (error := self.errors[0] if self.errors else self.failure):
            raise error
        return self

    def __repr__(self) -> str:
        from corehours.render import text

        cells = [[row[name] for name in self.columns] for row in self.rows[:_SHOWN_ROWS]]
        return "\n".join([text.table(self.columns, cells), *map(text.printable, self._remarks())])

    def _repr_html_(self) -> str:
        from corehours.render import html

        return html.page(
            "notebook", columns=self.columns, rows=self.rows[:_SHOWN_ROWS], remarks=self._remarks()
        )

    def _remarks(self) -> list[str]:
        more = len(self.rows) - _SHOWN_ROWS
        return [
            *([f"And {more:,} more; .to_pandas() has every row."] if more > 0 else []),
            *self.notes,
            *(f"Wrote {file}." for file in self.files),
            *(f"Warning: {warning}" for warning in self.warnings),
            *(f"Error: {error}" for error in (*self.errors, self.failure) if error),
        ]


@dataclass(repr=False, kw_only=True)
class TableAsText(Table):
    """A table whose rows are too nested for a grid, so it shows itself as the command prints it."""

    text: str

    def __repr__(self) -> str:
        import click

        from corehours.render.text import printable

        return "\n".join([click.unstyle(self.text), *map(printable, self._remarks())])

    def _repr_html_(self) -> str:
        from html import escape

        return f"<pre>{escape(repr(self))}</pre>"


def _as_float(value: object) -> object:
    return float(value) if isinstance(value, Decimal) else value
