"""The time that one file holds, in a form that is stored beside its checkpoint."""

from dataclasses import dataclass, field
from typing import Literal

from corehours.core.spans import Span
from corehours.coverage.pauses import Pauses

Form = Literal["log", "extract", "per-job"]
"""A scheduler's own file, which only grows; a query's output; or a folder of one file a job."""


@dataclass
class Extent:
    form: Form = "log"
    spans: list[Span] = field(default_factory=list)
    """From first record to last. A concatenation has one for each file in it."""
    idle: list[Span] = field(default_factory=list)
    """Long silences that a query may have made, or the joining of two files."""
    unconfirmed: list[Span] = field(default_factory=list)
    """From the records that are believed to a few at either end, which another file may bear out."""
    pauses: Pauses = field(default_factory=dict)
    schedd: str | None = None
    """The schedd in its job ids; empty for Grid Engine, or where there are several."""
    has_removed_jobs: bool = False
    is_original: bool = True
    """Whether it has the name that its scheduler gave it."""

    # Where reading stopped, so that a log can be read on as if in one pass.
    opening: list[int] = field(default_factory=list)
    """The times of the first few records."""
    closing: list[int] = field(default_factory=list)
    """The times of the last few."""
    reached: int = 0
    """The latest time that three records in a row have reached."""
    runs: list[list[int]] = field(default_factory=list)
    """The runs of records up to that time."""
    sure_from: int = 0
    """The first record that cannot have stayed in the queue after its time; 0 until there is one."""

    @property
    def first(self) -> int:
        return self.spans[0][0]

    @property
    def last(self) -> int:
        return self.spans[-1][1] - 1
