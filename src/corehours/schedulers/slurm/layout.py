"""The columns and delimiter of one `sacct --parsable` dump, and what its rows look like.

sacct escapes nothing, so a row may have more delimiters than its header, or several lines. The
patterns here say what each column can hold. Both Python and Arrow's RE2 understand them.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

FREE_TEXT = frozenset(
    "jobname comment admincomment systemcomment constraints container extra submitline workdir "
    "stdin stdout stderr wckey".split()
)
"""Users write these, so they can hold the delimiter, and line breaks."""

JOB_ID = r"\d+(?:_\d+|_\[[\d,:%.-]*\]?|\+\d+)?"
LONG_JOB_STEP = r"\.\d+0000"
"""A file may be cut before every 10,000th step, so that no job is too large to read."""

_ID = rf"{JOB_ID}(?:\.[\w+]+)?"
_DATE_AND_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d"
_TIME = rf"{_DATE_AND_TIME}(?:Z|[-+]\d\d:?\d\d)?|\d{{9,10}}|0|Unknown|None|N/A|"
_DURATION = r"(?:\d+-)?\d+:\d\d(?::\d\d)?(?:\.\d+)?|INVALID|"
_COUNT = r"\d+(?:\.\d+)?[KM]?|"
# A list of resources is in the order of their names, so `billing` or `cpu` begins the next list.
_RESOURCES = r"(?:bb/[\w=.]+,)?(?:billing=[\w.]+,)?\w+=[\w.]+(?:,[d-z][\w/:.-]*=[\w.]+)*|"
_USAGE = r"[\w/]+=[\w:.-]*(?:,[d-z][\w/:.-]*=[\w:.-]*)*|"
_SHAPES = {
    **dict.fromkeys(("jobid", "jobidraw"), _ID),
    **dict.fromkeys(("submit", "eligible", "start", "end"), _TIME),
    **dict.fromkeys("elapsed suspended cputime totalcpu usercpu systemcpu".split(), _DURATION),
    **dict.fromkeys("elapsedraw cputimeraw alloccpus ncpus reqcpus nnodes ntasks".split(), _COUNT),
    **dict.fromkeys(("uid", "gid", "associd", "dbindex"), r"\d*"),
    **dict.fromkeys(("exitcode", "derivedexitcode"), r"\d+:\d+|"),
    **dict.fromkeys(("reqtres", "alloctres"), _RESOURCES),
    "state": r"[A-Za-z_]+(?: by \d+)?\+?",
    "timelimit": rf"{_DURATION}|[A-Za-z_]+",
    "nodelist": r"None assigned|[\w.\[\],-]*",
    "partition": r"[\w.,+-]*",
    "flags": r"[A-Za-z,]*",
}


@dataclass(frozen=True)
class Layout:
    """How one dump is laid out."""

    columns: tuple[str, ...]
    """In lower case. With `sacct -p`, the last one has no name."""
    delimiter: str
    body_start: int = 0
    """Where the first row is in the file, less any byte-order mark."""
    has_quotes: bool = False
    """Whether it may have been saved again as CSV."""

    @cached_property
    def id_column(self) -> str:
        """The column that tells a job's row from a step's."""
        return "jobid" if "jobid" in self.columns else "jobidraw"

    @cached_property
    def _mark(self) -> str:
        """The character of the delimiter that is least likely to be in a value, for a pattern."""
        unusual = re.sub(r"[\w:.,=/+ -]", "", self.delimiter)
        return _escaped((unusual or self.delimiter)[0])

    def _cell(self, column: str, text: str, group: str = "?:") -> str:
        shape = _USAGE if column.startswith("tresusage") else _SHAPES.get(column)
        pattern = text if column in FREE_TEXT else shape or rf"[^{self._mark}\n]*?"
        pattern = f"/{pattern}|" if column == "workdir" else pattern
        quote = '"?' if self.has_quotes else ""
        return f"{quote}({group}{pattern}){quote}"

    def row_pattern(self, wanted: Collection[str], *, is_greedy: bool = False) -> str:
        """Matches a whole row, with a group for each wanted column.

        Where a row can be read in several ways, `is_greedy` gives the opposite one.
        """
        text = ".*" if is_greedy else ".*?"
        cells = (
            self._cell(name, text, f"?P<{name}>" if name in wanted and first == number else "?:")
            for number, name in enumerate(self.columns)
            for first in [self.columns.index(name)]
        )
        return rf"(?s)^{_escaped(self.delimiter).join(cells)}\r?$"

    def _up_to_the_id(self, id_pattern: str) -> str:
        before = self.columns[: self.columns.index(self.id_column)]
        cells = [self._cell(name, rf"[^{self._mark}\n]*") for name in before]
        delimiter, is_last = _escaped(self.delimiter), len(before) + 1 == len(self.columns)
        return delimiter.join([*cells, f'"?(?:{id_pattern})"?']) + (
            r"\r?(?:\n|$)" if is_last else delimiter
        )

    @cached_property
    def row_start(self) -> re.Pattern[bytes]:
        """Matches a line that begins as a row does."""
        return re.compile(self._up_to_the_id(_ID).encode("latin-1"))

    @cached_property
    def record_end(self) -> re.Pattern[bytes]:
        """Matches the line break before a job's row, so that a job stays with its steps."""
        mark = self._mark
        is_full = rf"(?:[^{mark}\n]*+{mark}){{{len(self.columns) - 1}}}"
        job = self._up_to_the_id(f"{JOB_ID}(?:{LONG_JOB_STEP})?")
        return re.compile(rf"\n(?={is_full})(?={job})".encode("latin-1"))

    @cached_property
    def sign_of_a_row(self) -> re.Pattern[bytes]:
        """Finds a cell that only a row would have: a time, a state, or a list of resources."""
        delimiter = _escaped(self.delimiter)
        states = "COMPLETED|FAILED|CANCELLED|TIMEOUT"
        cell = rf"{_DATE_AND_TIME}|1\d{{9}}|{states}|\d\d:\d\d[:.]\d+|[\w=,]*node=\d+"
        pattern = rf"{delimiter}(?:{cell})|(?:{cell}){delimiter}"
        return re.compile(pattern.encode("latin-1"))


def _escaped(text: str) -> str:
    return "".join(f"\\x{ord(character):02x}" for character in text)
