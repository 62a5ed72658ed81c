"""An extent is the time that one history file holds. It is stored beside the file's checkpoint."""

from dataclasses import dataclass, field
from typing import Literal

from corehours.core.spans import Span
from corehours.coverage.pauses import Pauses

Form = Literal["log", "extract", "window", "per-job"]
"""A scheduler's own file, which only grows (log); a query's output, by when jobs ended (extract) or
by when they were in the system (window); or one file a job."""


@dataclass
class Extent:
    """The stretches of time that a file's records cover, and what it takes to read on from there."""

    form: Form = "log"
    spans: list[Span] = field(default_factory=list)
    """The time from first record to last. A concatenation has a span for each file in it."""
    idle: list[Span] = field(default_factory=list)
    """Long silences that a query may have made, or the joining of two files."""
    unconfirmed: list[Span] = field(default_factory=list)
    """The time between the bulk of the records and a few at either end, whose dates are in doubt.

    It counts as known only if a neighbouring file bears them out.
    """
    pauses: Pauses = field(default_factory=dict)
    """The longest pause between its records on each day."""
    schedd: str | None = None
    """The schedd in its job ids; empty if they name none or several, and None until one is read."""
    has_removed_jobs: bool = False
    """Whether an extract has a removed job, and so was not made of completed jobs only."""
    is_original: bool = True
    """Whether it has the name that its scheduler gave it."""

    # Where reading stopped, so that a log can be read on as if in one pass.
    opening: list[int] = field(default_factory=list)
    """The times of the first few records."""
    closing: list[int] = field(default_factory=list)
    """The times of the last few records."""
    reached: int = 0
    """The latest time that three records in a row have reached."""
    runs: list[list[int]] = field(default_factory=list)
    """The runs of records up to that time, each a `runs.Run` as a list."""
    sure_from: int = 0
    """The time of the first record that cannot have lingered in the queue; 0 until there is one."""

    @property
    def first(self) -> int:
        """The first moment that the file covers. It must have a span."""
        return self.spans[0][0]

    @property
    def last(self) -> int:
        """The last moment that the file covers. It must have a span."""
        return self.spans[-1][1] - 1
