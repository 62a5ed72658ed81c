"""Records, once their rows have landed, how far files were read and what time that covers."""

from collections.abc import Sequence

from corehours import periods, spans
from corehours.ingestion import catalog
from corehours.ingestion.reading import Reading
from corehours.lake.layout import Lake
from corehours.lake.sources import editing_state
from corehours.periods import Period
from corehours.spans import Span

_BETWEEN_FILES_MS = 600_000
"""When lost files turn up, a gap this short beside them is just the pause between two jobs."""


def advance(lake: Lake, reading: Reading) -> None:
    """After a read from the checkpoint on."""
    with catalog.editing(lake, reading.known) as stored:
        stored.source = reading.source.name
        stored.checkpoint = max(stored.checkpoint, reading.reached)
        stored.file_starts = sorted(reading.file_starts.union(stored.file_starts))
        if reading.opening_time is not None:
            first, last = stored.times or (reading.opening_time, 0)
            stored.times = [first, max(last, reading.times[-1])]
    reading.known = stored


def close_gaps(lake: Lake, source: str, readings: Sequence[Reading]) -> None:
    """Files that were read in full fill what was lost, or left unread, in their time."""
    if source not in lake.source_names():  # All its rows have gone to a configured source.
        return
    with editing_state(lake, source) as state:
        for reading in readings:
            state.partly_read.pop(str(reading.known.id), None)
        read = [r.known.times for r in readings if r.known.times and not r.reader.is_extract]
        state.gaps = [part for gap in state.gaps for part in _left_of(gap, read)]


def _left_of(gap: Span, read: Sequence[Span]) -> list[Span]:
    within = [span for span in read if span[0] < gap[1] and span[1] >= gap[0]]
    generous = [(start - _BETWEEN_FILES_MS, end + _BETWEEN_FILES_MS) for start, end in within]
    return spans.subtract([gap], generous) and spans.subtract([gap], within)


def add_gap(lake: Lake, source: str, gap: Span) -> str:
    """Returns the warning to show."""
    with editing_state(lake, source) as state:
        state.gaps = spans.union([*state.gaps, gap])
    start, end = (f"{periods.from_ms(moment):%Y-%m-%d %H:%M:%S}" for moment in gap)
    return (
        f"History of {source} from {start} to {end} UTC was gone before it could be read, so that "
        "time cannot be checked. Ingest more often, or ingest the lost files from a backup."
    )


def note_period(lake: Lake, reading: Reading, holds: Sequence[int], period: Period) -> None:
    """After a read of one period. The checkpoint stays, and the file's other days count as unread."""
    with catalog.editing(lake, reading.known) as stored:
        stored.source = reading.source.name
    if not holds or stored.checkpoint >= stored.length:
        return
    first, last = min(holds), max(holds) + 1
    landed: list[Span] = [(periods.to_ms(period.start), min(periods.to_ms(period.end), last))]
    if stored.times:
        landed.append((first, stored.times[-1]))
    with editing_state(lake, reading.source.name) as state:
        state.widen([first, last - 1])
        file = state.partly_read.setdefault(str(stored.id), {"holds": [], "landed": []})
        file["holds"] = spans.union([*file["holds"], (first, last)])
        file["landed"] = spans.union([*file["landed"], *landed])
