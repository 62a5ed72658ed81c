"""Fits a table's row to its columns where a plain split does not: `-af` quotes nothing."""

import re
from collections.abc import Sequence
from itertools import pairwise

from corehours.schedulers.chunk import NUMBER
from corehours.schedulers.privacy import is_environment

MEASURE = re.compile(r"(?:time|date|size|memory(?:usage)?|cpus?)0?$")
"""Columns that hold an amount, by their lower-case names."""
_COUNT = re.compile(
    r"^(?:id|clusterid|procid|num\w+|request(?:gpus|disk)|m(?:in|ax)hosts)$"
    r"|(?:status|code|universe|usage|count|duration|provisioned|signal|prio|_raw)$"
)
_WORDS = (
    "globaljobid owner user acctgroup acctgroupuser accountinggroup lastremotehost "
    "x509userproxyvoname"
).split()
_NUMBER_CELL = rf"{NUMBER}|-?[\d.]+,\d+|(?i:undefined|error|none|null|true|false)"
_MOST_CELLS = 2000


class RowShape:
    """What each column can hold. Only free text can hold the separator, or be missing altogether."""

    def __init__(self, columns: Sequence[str], separator: str) -> None:
        self._columns, self._separator = list(columns), separator
        self.patterns = [self._pattern(name) for name in columns]
        """For each column, what its cell must match; None for free text."""
        # No cell tells a command with a space from one with more arguments, and the first is rare.
        if {("cmd", "args"), ("cmd", "arguments")}.intersection(pairwise(columns)):
            self.patterns[self._columns.index("cmd")] = ".*"
        self._has_environment = any(map(is_environment, columns))
        between = re.escape(separator)
        padding = " \t".replace(separator, "")
        self._opening_quote = re.compile(rf'(?:^|{between})[{padding}]*"')
        self._quoted_cell = re.compile(
            rf'[ {padding}]*(?:"((?:[^"]|"")*)"[{padding}]*|([^{between}]*))(?:{between}|\Z)'
        )

    def _pattern(self, name: str) -> str | None:
        if not name:
            return ""
        if name in _WORDS:
            return r'[^\s"]*'
        return f"(?:{_NUMBER_CELL})?" if MEASURE.search(name) or _COUNT.search(name) else None

    def split(self, line: str) -> list[str] | None:
        """A cell for each column; None unless the row fits the columns in exactly one way."""
        width = len(self._columns)
        if self._opening_quote.search(line):
            # A spreadsheet doubles a quote; `-af:V` puts a backslash before it.
            for doubled in (line, line.replace('\\"', '""')):
                cells = self._unquoted(doubled)
                if len(cells) >= width and not any(cells[width:]):
                    return cells[:width]
        cells = line.split(None if self._separator == " " else self._separator)
        if len(cells) == width and self._separator != " ":
            return cells
        # Spreadsheets pad rows with empty cells, but one may be the last column's, after a surplus.
        if self.patterns[-1] is not None or self.patterns.count(None) == 1:
            while len(cells) > width and not cells[-1].strip():
                cells.pop()
        if len(cells) > _MOST_CELLS or (self._has_environment and len(cells) != width):
            return None
        return self._only_fit(cells)

    def _unquoted(self, line: str) -> list[str]:
        """The cells of a line with quotes, without those; no cells if a quote is left open."""
        cells = []
        for found in self._quoted_cell.finditer(line):
            quoted, bare = found.groups()
            if quoted is None and bare.startswith('"'):
                return []
            cells.append(bare.strip() if quoted is None else quoted.replace('""', '"'))
            if found.end() == len(line) and not found[0].endswith(self._separator):
                break
        return cells

    def _only_fit(self, cells: list[str]) -> list[str] | None:
        """Joins the cells into one value for each column; None unless just one way fits the types."""
        # The key is how many cells the columns so far use up. The value is where each of those
        # columns ends, or None if there are several ways.
        fits: dict[int, tuple[int, ...] | None] = {0: ()}
        for name, pattern in zip(self._columns, self.patterns, strict=True):
            further: dict[int, tuple[int, ...] | None] = {}
            for start, ends in fits.items():
                for end in self._ends(name, pattern, cells, start):
                    further[end] = None if end in further or ends is None else (*ends, end)
            fits = further
        if (ends := fits.get(len(cells))) is None:
            return None
        return [self._separator.join(cells[a:b]) for a, b in pairwise((0, *ends))]

    def _ends(self, name: str, pattern: str | None, cells: list[str], start: int) -> range:
        """Where a column's value can end, if it starts at this cell."""
        cell = cells[start].strip() if start < len(cells) else None
        if pattern is None and name != "cmd":
            fewest = 0 if self._separator == " " else 1  # Between spaces, empty text is no cell.
            return range(start + fewest, len(cells) + 1)
        if cell is None or (pattern is not None and not re.fullmatch(pattern, cell)):
            return range(0)
        # A number there is the rest of the one before, which had a comma in it.
        if name == "cmd" and re.fullmatch(NUMBER, cell):
            return range(0)
        return range(start + 1, len(cells) + 1 if pattern is None else start + 2)
