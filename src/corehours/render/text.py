"""Values and tables for a terminal."""

import math
import re
import shutil
import textwrap
from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, TypeGuard

# A job's name could otherwise move the cursor, or retitle the window.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text with its control characters written as escapes."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def wrapped(sentence: str, indent: str = "") -> str:
    """A sentence in lines of 80 columns. `indent`, such as "- ", starts the first."""
    return textwrap.fill(
        printable(sentence), 80, initial_indent=indent, subsequent_indent=" " * len(indent),
        break_on_hyphens=False, break_long_words=False,
    )  # fmt: skip


def number(value: float, *, signed: bool = False) -> str:
    """An amount with two decimals, or four if it is small."""
    if not value:
        return "0.00"
    decimals = 2 if abs(value) >= 0.1 or value == round(value, 2) else 4
    sign = "+" if signed else ""
    return f"{value:{sign},.{decimals}f}"


def words(column: str) -> str:
    """A column's name as a heading."""
    spelt = {"percent": "%", "cpu": "CPU", "gpu": "GPU", "vo": "VO"}
    heading = " ".join(spelt.get(word, word) for word in column.split("_"))
    return heading[:1].upper() + heading[1:]


def count(how_many: float, noun: str) -> str:
    """A number with its noun: "1 job", "2,000 jobs"."""
    return f"{how_many:,.0f} {noun}{'' if how_many == 1 else 's'}"


def size(bytes_: float) -> str:
    """A number of bytes in the unit that suits it: "1.5 MB"."""
    for unit in ("B", "kB", "MB", "GB"):
        if bytes_ < 999.5:
            return f"{bytes_:.3g} {unit}"
        bytes_ /= 1000
    return f"{bytes_:,.1f} TB"


def cell(value: object) -> str:
    """Any value as the text of a table's cell. An unknown one is "-"."""
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float() | Decimal():
            return number(float(value))
        case datetime():
            return f"{value:%Y-%m-%d %H:%M:%S}"
        case list() | tuple():
            return ", ".join(map(cell, value))
        case _:
            return printable(str(value))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal)


def table(
    headers: Sequence[str], rows: Sequence[Sequence[object]], align: str = "", *, fold: bool = False
) -> str:
    """A plain table. `align` has an l or an r for each column; by default, numbers go right."""
    import tabulate

    tabulate.MIN_PADDING = 0  # Reports have to fit 80 columns.
    numeric = [any(_is_number(row[n]) for row in rows) for n in range(len(headers))]
    sides = [side == "r" for side in align] or numeric
    return tabulate.tabulate(
        [[cell(value) for value in row] for row in rows],
        [printable(header).replace("_", "\n" if fold else "_") for header in headers],
        disable_numparse=True,
        colalign=["right" if right else "left" for right in sides] if rows else None,
    )


def usage(finding: Mapping[str, Any], side: str) -> str | None:
    """A finding's cores and wall time on one side, "local" or "gracc": "8 x 3,600 s"."""
    cores, wall = finding[f"{side}_cores"], finding[f"{side}_wall_seconds"]
    return None if wall is None else f"{'?' if cores is None else cores} x {wall:,.0f} s"


def key_count(rows: Sequence[Sequence[object]]) -> int:
    """How many columns come before the first number."""
    return min((n for row in rows for n, value in enumerate(row) if _is_number(value)), default=0)


def evenly_rounded(column: Sequence[object]) -> list[object]:
    """Rounds a column's floats alike: to no decimals if one reaches 1,000, two if 1, else four."""

    def is_finite(value: object) -> TypeGuard[float]:
        return isinstance(value, float) and math.isfinite(value)

    largest = max((abs(value) for value in column if is_finite(value)), default=0)
    digits = None if largest >= 1000 else 2 if largest >= 1 else 4
    # A sum's last bits vary with the order of its terms, and must not tip a half either way.
    return [round(round(v, 7), digits) if is_finite(v) else v for v in column]


def fitted(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """A table with its headers folded; if still too wide, in parts that repeat the key columns."""
    keys, room = key_count(rows), shutil.get_terminal_size().columns
    rows = list(zip(*map(evenly_rounded, zip(*rows, strict=True)), strict=True))
    widths = [
        max(*map(len, header.split("_")), *(len(cell(row[n])) for row in rows), 0) + 2
        for n, header in enumerate(headers)
    ]
    parts = [list(range(keys))]
    for column in range(keys, len(headers)):
        if parts[-1][keys:] and sum(widths[n] for n in (*parts[-1], column)) - 2 > room:
            parts.append(list(range(keys)))
        parts[-1].append(column)
    return "\n\n".join(
        table([headers[n] for n in part], [[row[n] for n in part] for row in rows], fold=True)
        for part in parts
    )
