"""Tables as people and spreadsheets save them: the header, rows of totals, and decimal commas."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Mask, mask
from corehours.schedulers.chunk import text_start

SEPARATORS = ",;\t|"
HEAD_BYTES = 1 << 16
"""How much of a file is searched for its header."""

_HEAD_LINES = 20
_TOTAL = r"(?:grand |sub-?)?totals? ?:?"


class Header(NamedTuple):
    """One way to read a line as a table's header."""

    lines_above: int
    separator: str
    cells: list[str]


def first_lines(head: bytes) -> list[str]:
    """The lines at a file's start, among which its header must be. A title may come first."""
    lines = head[text_start(head) : HEAD_BYTES].splitlines()[:_HEAD_LINES]
    return [line.decode(errors="replace") for line in lines]


def possible_headers(lines: Sequence[str], *, is_csv: bool) -> Iterator[Header]:
    """Each line cut at each separator, from the top. The caller takes the first with its columns.

    In CSV, quotes keep a cell together. Other tables are cut at every separator, and may also be
    set apart by spaces.
    """
    for number, line in enumerate(lines):
        for separator in SEPARATORS:
            cells = _csv_cells(line, separator) if is_csv else line.split(separator)
            yield Header(number, separator, cells)
        if not is_csv:
            yield Header(number, " ", line.split())


def _csv_cells(line: str, separator: str) -> list[str]:
    reader = csv.reader([line.replace("\0", "")], delimiter=separator, skipinitialspace=True)
    return next(reader, [])


def is_total_label(name: str) -> bool:
    """Whether a row's name is one that spreadsheets give to a row of totals."""
    return bool(re.fullmatch(f"{_TOTAL}|sum ?:?", name, re.IGNORECASE))


def has_total_label(lines: pa.Array) -> Mask:
    """Which lines have such a label in any cell. "Sum" is left out here: it is also a command."""
    border = f"[{SEPARATORS} ]"
    cell = f'(?:^|{border})"?{_TOTAL}"?(?:$|{border})'
    return mask(pc.match_substring_regex(lines, cell, ignore_case=True))


def with_decimal_points(cells: pa.Array, separator: str) -> pa.Array:
    """The cells with decimal commas made points, unless commas or spaces separate the cells.

    A cell such as `3,600`, whose mark might set off thousands instead, is made no number at all.
    """
    if separator in ", ":
        return cells
    marks = "[,.]" if separator == ";" else ","
    is_ambiguous = pc.match_substring_regex(cells, rf"^-?[1-9]\d{{0,2}}{marks}\d{{3}}$")
    return pc.if_else(is_ambiguous, "ambiguous", pc.replace_substring(cells, ",", "."))
