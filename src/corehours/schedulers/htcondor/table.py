"""`condor_history -af`: a table with a header, or the trace analysis's 12 columns without one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Mask, mask
from corehours.schedulers import spreadsheet
from corehours.schedulers.chunk import NUMBER, Chunk, decode
from corehours.schedulers.htcondor.ad_reader import AdReader, Ads
from corehours.schedulers.htcondor.attributes import Attributes
from corehours.schedulers.htcondor.cells import MEASURE, RowShape
from corehours.schedulers.privacy import is_environment
from corehours.schedulers.reader import Problems

TRACE_COLUMNS = (
    "clusterid procid qdate jobcurrentstartdate enteredcurrentstatus remotewallclocktime "
    "owner user cmd args jobstatus imagesize"
).split()
_KNOWN_COLUMNS = {*TRACE_COLUMNS, "globaljobid", "completiondate", "jobstartdate", "requestcpus"}
_IDS_AND_TIMES = (
    "id globaljobid clusterid qdate completiondate enteredcurrentstatus jobstartdate "
    "jobcurrentstartdate"
).split()
_ID_PARTS = ("clusterid", "procid")
_JOB_ID = r"^(?P<clusterid>\d+)\.(?P<procid>\d+)$"
"""The column ID, which `-af:j` adds."""
_HAS_TIME = re.compile(r"\d{9}")
# Without a header, a line must show the trace's types: two ids, three times, a number, an owner.
_TRACE_LINE = re.compile(
    r'"?\d+(?:\.0+)?"?([\t;,| ])[ "]*\d+(?:\.0+)?"?\1[ "]*\d{9,10}(?:\.0+)?"?\1'
    r'(?:[ "]*(?:\d{9,10}(?:\.0+)?|0|undefined)?"?\1){2}'
    r'[ "]*(?:-?\d{1,8}(?:[.,]\d+)?(?:[eE][-+]?\d+)?|undefined)?"?\1(?:.*?\1){4}'
)


@dataclass(frozen=True)
class Layout:
    """A table's columns, by their lower-case names, and what separates them."""

    columns: Sequence[str]
    separator: str
    preamble: frozenset[str]
    """The header and any title above it, which a concatenation repeats."""

    @property
    def has_environment(self) -> bool:
        """Whether a column holds job environments."""
        return any(map(is_environment, self.columns))

    @classmethod
    def find(cls, head: bytes) -> Layout | None:
        """The layout of a file that starts with `head`; None if it is no table of jobs."""
        lines = spreadsheet.first_lines(head)
        stripped = [line.strip() for line in lines]
        for header in spreadsheet.possible_headers(lines, is_csv=False):
            line, title = stripped[header.lines_above], frozenset(stripped[: header.lines_above])
            if found := _TRACE_LINE.match(line):
                # A damaged row above is no title: it must become a reject.
                rows = filter(_HAS_TIME.search, title)
                return cls(TRACE_COLUMNS, found[1], title.difference(rows))
            names = [re.sub(r'[\s"]', "", cell).lower() for cell in header.cells]
            has_known_names = len(_KNOWN_COLUMNS.intersection(names)) > 1
            if has_known_names and all(re.fullmatch(r"\w*", name) for name in names):
                return cls(names, header.separator, title | {line})
        return None


class TableAds(Ads):
    """A chunk's rows, each as an ad. Rows of totals, and rows that do not fit, are rejected."""

    def __init__(self, chunk: Chunk, layout: Layout) -> None:
        self.chunk, self._layout = chunk, layout
        starts, ends = chunk.lines
        lines = pc.ascii_trim(decode(chunk.cut(starts, ends)), " \r")
        preamble = pa.array(layout.preamble, pa.string())
        is_row = ~mask(pc.is_in(pc.ascii_trim_whitespace(lines), preamble))
        is_row &= mask(pc.not_equal(pc.ascii_trim(lines, f' \t"{layout.separator}'), ""))
        self.starts, self.ends, lines = starts[is_row], ends[is_row], lines.filter(is_row)
        if layout.separator == " ":
            cells = pc.ascii_split_whitespace(lines)
        else:
            cells = pc.split_pattern(lines, layout.separator)
        width = len(layout.columns)
        awkward = mask(pc.not_equal(pc.list_value_length(cells), width))
        awkward |= mask(pc.match_substring(lines, '"'))
        shape = RowShape(layout.columns, layout.separator)
        if layout.separator == " " and shape.patterns.count(None) > 1:
            awkward[:] = True  # An empty value and one with a space in it would cancel out.
        mended = [shape.split(line) for line in lines.filter(awkward).to_pylist()]
        mended_cells = pa.array([c for row in mended for c in row or [""] * width], pa.string())
        self._cells = pa.concat_arrays([cells.filter(~awkward).flatten(), mended_cells])
        self._rows = np.argsort(np.argsort(awkward, kind="stable")) * width
        self.problems = Problems(len(lines))
        wrong_width = np.zeros(len(lines), bool)
        wrong_width[awkward] = [row is None for row in mended]
        self.problems.add(
            wrong_width, f"does not fit the {width} columns in just one way: use `-af:th`"
        )
        self.problems.add(
            self._adds_up_others(lines), "no job id and no time, like a row of totals"
        )

    def _adds_up_others(self, lines: pa.Array) -> Mask:
        """Which rows are totals: they have no id and no time or, without such columns, a label."""
        names = [name for name in _IDS_AND_TIMES if name in self._layout.columns]
        if not names:
            return spreadsheet.has_total_label(lines)
        totals = np.ones(len(lines), bool)
        for name in names:
            if totals.any():
                totals &= mask(self.written(name).is_null())
        return totals

    def written(self, name: str) -> pa.Array:
        if name not in self._layout.columns:
            if name in _ID_PARTS and "id" in self._layout.columns:
                return pc.struct_field(pc.extract_regex(self.written("id"), _JOB_ID), name)
            return pa.nulls(len(self.starts), pa.string())
        cells = self._cells.take(self._rows + self._layout.columns.index(name))
        cells = pc.ascii_trim_whitespace(cells)
        if MEASURE.search(name):
            cells = spreadsheet.with_decimal_points(cells, self._layout.separator)
        absent = pc.is_in(pc.ascii_lower(cells), pa.array(["undefined", "none", "null", ""]))
        bare = pc.match_substring_regex(cells, f"^(?:{NUMBER}|true|false)$", ignore_case=True)
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '\\"'), '"', "")
        return pc.if_else(absent, None, pc.if_else(bare, cells, quoted))

    def redact(self, rejected: str) -> str:
        return "" if self._layout.has_environment else rejected


class TableReader(AdReader):
    """Reads a table whose layout is known."""

    is_extract = True

    def __init__(self, layout: Layout) -> None:
        super().__init__(has_global_ids="globaljobid" in layout.columns)
        self.layout = layout

    def check_identity(self, values: Attributes, problems: Problems) -> None:
        """Requires only a GlobalJobId, if that is a column: the header shows that rows are jobs."""
        if self.has_global_ids:
            super().check_identity(values, problems)

    def split(self, chunk: Chunk) -> Ads:
        return TableAds(chunk, self.layout)
