"""What the lake knows of each source, beside its rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import date

from corehours.core.errors import unknown_name
from corehours.lake import manifest
from corehours.lake.description import read_description
from corehours.lake.documents import from_json
from corehours.lake.layout import Lake
from corehours.schedulers import registry
from corehours.schedulers.scheduler import Scheduler


@dataclass
class SourceState:
    """What is stored of one source. Times are epoch milliseconds."""

    kind: str = ""
    """The name, in the registry of schedulers, of the kind of records that it holds."""
    named: bool = False
    """False while it has a default name, which its rows give up once their path is configured."""
    roots: list[str] = field(default_factory=list)
    """The PATHs that it was read from."""
    times: list[int] = field(default_factory=list)
    """When its first and its newest record left the queue. Alerts read this, to save a query."""
    thin_files: list[int] = field(default_factory=list)
    """The ids of its thin files: those with incomplete ads, whose rows give way to whole ones."""
    zones: dict[str, str] = field(default_factory=dict)
    """By file id, the zone of each file whose times have no offset."""
    has_inexact_ids: bool = False
    """Whether any of its files knows jobs by other ids than the usual ones."""
    clusters: list[str] = field(default_factory=list)
    """The clusters that its files name, if they do."""
    probes: dict[str, list[str]] = field(default_factory=dict)
    """For each GRACC, the probes that were found to report this source."""
    is_retired: bool = False
    """It keeps its records, but is not read or checked any more, and raises no alert."""
    pruned_before: str = ""
    """The first of its days that `lake prune` kept; empty if it was never pruned."""
    was_split: bool = False
    """Whether some of its files have gone to another source, though their checkpoints may not say so."""
    former_names: list[str] = field(default_factory=list)
    """Its names before it was renamed. A backup may have it under one of these."""

    @property
    def scheduler(self) -> Scheduler:
        """The scheduler whose records the source holds."""
        return registry.of(self.kind)

    def overlaps(self, other: SourceState) -> bool:
        """Whether two sources are of the same kind and their times overlap, so may share records."""
        both = self.kind == other.kind and bool(self.times and other.times)
        return both and self.times[0] <= other.times[-1] and other.times[0] <= self.times[-1]

    def widen(self, times: Sequence[int]) -> None:
        """Extends the source's first and newest time to take in these times."""
        if both := [*times, *self.times]:
            self.times = [min(both), max(both)]


def read_state(lake: Lake, source: str) -> SourceState:
    """What is stored of a source; the defaults if the lake has no such source."""
    return from_json(SourceState, lake.read_json(lake.state_file("sources", source)))


def kept_since(lake: Lake, source: str) -> date:
    """The first day of a source that has not been pruned; `date.min` if none has been."""
    days = (read_description(lake).pruned_before, read_state(lake, source).pruned_before)
    return date.fromisoformat(max(days)) if any(days) else date.min


def chosen_names(lake: Lake, source: str | None) -> list[str]:
    """The name of the source that was asked for, or else all names. An unknown one is an error."""
    names = lake.source_names()
    if source and source not in names:
        raise unknown_name("source", source, names)
    return [source] if source else names


@contextmanager
def editing_state(lake: Lake, source: str) -> Iterator[SourceState]:
    """Yields a source's state to change in place, and then stores it. A new name makes a source."""
    with lake.editing(lake.state_file("sources", source)) as document:
        if not document:
            manifest.begin(lake, source)
        state = from_json(SourceState, document)
        yield state
        document.update(asdict(state))
