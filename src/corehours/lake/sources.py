"""What the lake knows of each source, beside its rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field

from corehours import spans
from corehours.errors import unknown_name
from corehours.lake.layout import Lake
from corehours.spans import Span


@dataclass
class SourceState:
    """Times are epoch milliseconds."""

    kind: str = ""
    named: bool = False
    """False while it has a default name, which its rows give up once their path is configured."""
    roots: list[str] = field(default_factory=list)
    """The PATHs that it was read from."""
    whole_history: bool = False
    """False while it holds only extracts, which may leave jobs out."""
    times: list[int] = field(default_factory=list)
    """When its first and its newest record left the queue. Alerts read this, to spare a query."""
    gaps: list[Span] = field(default_factory=list)
    """When history was lost before it could be read."""
    partly_read: dict[str, dict[str, list[Span]]] = field(default_factory=dict)
    """For each file read only by week, the time that it `holds` and the time that has `landed`."""
    thin_files: list[int] = field(default_factory=list)
    """The ids of files with incomplete ads, whose rows give way to whole ones."""
    probes: dict[str, list[str]] = field(default_factory=dict)
    """For each GRACC, the probes that were found to report this source."""

    def overlaps(self, other: "SourceState") -> bool:
        both = self.kind == other.kind and bool(self.times and other.times)
        return both and self.times[0] <= other.times[-1] and other.times[0] <= self.times[-1]

    def widen(self, times: Sequence[int]) -> None:
        if both := [*times, *self.times]:
            self.times = [min(both), max(both)]

    @property
    def unread(self) -> list[Span]:
        return spans.union(
            span
            for file in self.partly_read.values()
            for span in spans.subtract(file["holds"], file["landed"])
        )


def read_state(lake: Lake, source: str) -> SourceState:
    return SourceState(**(lake.read_json(lake.state_file("sources", source)) or {}))


def checked_name(lake: Lake, source: str | None) -> str:
    """The source that was asked for, or * for all."""
    if source and source not in lake.source_names():
        raise unknown_name("source", source, lake.source_names())
    return source or "*"


@contextmanager
def editing_state(lake: Lake, source: str) -> Iterator[SourceState]:
    with lake.editing(lake.state_file("sources", source)) as document:
        state = SourceState(**document)
        yield state
        document.update(asdict(state))
