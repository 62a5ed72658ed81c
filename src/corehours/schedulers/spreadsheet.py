"""Numbers as a spreadsheet saves them where the comma is decimal."""

import pyarrow as pa
import pyarrow.compute as pc


def with_decimal_points(cells: pa.Array, separator: str) -> pa.Array:
    """A cell whose mark might set off thousands instead is made no number at all."""
    if separator in ", ":
        return cells
    marks = "[,.]" if separator == ";" else ","
    is_ambiguous = pc.match_substring_regex(cells, rf"^-?[1-9]\d{{0,2}}{marks}\d{{3}}$")
    return pc.if_else(is_ambiguous, "ambiguous", pc.replace_substring(cells, ",", "."))
