"""CSV files by column name, as people and spreadsheets save them."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from corehours.core.errors import CorehoursError
from corehours.core.tables import Floats, mask
from corehours.schedulers import spreadsheet
from corehours.schedulers.chunk import numbers

BATSIM_ALIASES = {
    "jobid": "job_id",
    "requested_number_of_processors": "requested_number_of_resources",
    "allocated_processors": "allocated_resources",
}
"""The names that older versions of Batsim gave to its columns, and today's names for them."""

_BLANKS = ["", "na", "n/a", "nan", "null", "none", "-", "inf", "infinity"]


class Sheet:
    """The wanted columns of a CSV file, without its title, blank rows and last row of totals."""

    def __init__(
        self,
        path: str,
        required: Sequence[str],
        optional: Sequence[str] = (),
        aliases: Mapping[str, str] | None = None,
    ) -> None:
        """Reads the file. The first of the `required` columns names the rows."""
        self.path = path
        try:
            # Arrow decompresses by the file's ending. A pipe can be read only once, so it is held.
            source = path if os.path.isfile(path) else pa.py_buffer(Path(path).read_bytes())
            with pa.input_stream(source) as file:
                lines = spreadsheet.first_lines(file.read(spreadsheet.HEAD_BYTES))
            skipped, self._separator, names = self._header(lines, required, aliases or {})
            # Another column of the same name, or of none, must not be taken for a wanted one.
            names = [
                name if names.index(name) == n and name else f"#{n}" for n, name in enumerate(names)
            ]
            wanted = [name for name in names if name in (*required, *optional)]
            self.ignored = [name for name in names if name not in wanted and name[0] != "#"]
            table = pyarrow.csv.read_csv(
                pa.input_stream(source),
                pyarrow.csv.ReadOptions(skip_rows=skipped, column_names=names),
                pyarrow.csv.ParseOptions(
                    delimiter=self._separator, invalid_row_handler=_skip_if_blank
                ),
                pyarrow.csv.ConvertOptions(
                    include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
                ),
            )
        except pa.ArrowInvalid as error:
            raise CorehoursError(
                f"{path} is not a regular table in UTF-8: {error}. Mend that row."
            ) from None
        self._columns = {name: table[name].combine_chunks() for name in wanted}
        filled = np.logical_or.reduce([mask(pc.not_equal(c, "")) for c in self._columns.values()])
        if not filled.all():
            self._columns = {name: column.filter(filled) for name, column in self._columns.items()}
        self.rows = int(filled.sum())
        self._drop_totals(required[0])

    def _header(
        self, lines: list[str], required: Sequence[str], aliases: Mapping[str, str]
    ) -> tuple[int, str, list[str]]:
        """The header's line number, counted from 1, its separator and its column names."""
        nearest = list(required)
        for header in spreadsheet.possible_headers(lines, is_csv=True):
            names = [aliases.get(name, name) for name in map(_column_name, header.cells)]
            lacking = [name for name in required if name not in names]
            if not lacking:
                return header.lines_above + 1, header.separator, names
            nearest = min(nearest, lacking, key=len)
        raise CorehoursError(
            f"{self.path} has no column {', '.join(nearest)}. "
            f"It must be CSV in UTF-8, with a header that has: {', '.join(required)}."
        )

    def _drop_totals(self, name_column: str) -> None:
        """Drops a last row that is named like a total. If it is not the others' sum, that is an error."""
        label = self._columns[name_column][-1].as_py().strip() if self.rows else ""
        if not spreadsheet.is_total_label(label):
            return
        if not any(_ends_with_its_sum(self._plain_numbers(name)) for name in self._columns):
            raise CorehoursError(
                f"{self.path} ends with a row named {label!r}, which is not the sum of the others. "
                "Remove it if it holds totals; otherwise move it up."
            )
        self._columns = {name: column[:-1] for name, column in self._columns.items()}
        self.rows -= 1

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def text(self, name: str) -> pa.Array:
        """A column's cells, without the white space around them."""
        return pc.utf8_trim_whitespace(self._columns[name])

    def number(self, name: str) -> Floats:
        """A column as numbers: NaN for a blank cell or an absent column, and an error for other text."""
        if name not in self:
            return np.full(self.rows, np.nan)
        values = self._plain_numbers(name)
        if len(unread := np.flatnonzero(np.isnan(values))):
            cells = self.text(name).take(unread)
            if (bad := ~mask(pc.is_in(pc.ascii_lower(cells), pa.array(_BLANKS)))).any():
                first = int(bad.argmax())
                raise CorehoursError(
                    f"{self.path}, row {unread[first] + 1}: {name} is {cells[first].as_py()!r}, "
                    "which is not a plain number. Write it like 1234.5."
                )
        return values

    def _plain_numbers(self, name: str) -> Floats:
        """NaN for any cell that is not a number, or that could be either of two."""
        return numbers(spreadsheet.with_decimal_points(self.text(name), self._separator))


def _column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def _ends_with_its_sum(values: Floats) -> bool:
    # Any column of zeros adds up, and a spreadsheet saves its sums rounded.
    return bool(values[-1] > 0 and np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-3))


def _skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
    return "error" if row.text.strip(f' "{spreadsheet.SEPARATORS}') else "skip"
