"""One input being read: how far, the time that it covers, and the rows that it gives."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from corehours.config import Source
from corehours.core import schema, tables
from corehours.core.tables import Floats, Ints
from corehours.coverage.extent import Extent
from corehours.coverage.timeline import Timeline, is_plausible
from corehours.ingestion.files.catalog import KnownFile
from corehours.ingestion.files.chunks import Piece
from corehours.ingestion.landing.repeats import Arrivals
from corehours.schedulers import registry
from corehours.schedulers.reader import Parsed, Reader, Signs, UnusableError, with_columns
from corehours.schedulers.scheduler import Scheduler


def stored_path(path: str) -> str:
    """A path as the `file` column has it, with `?` for each byte that is not UTF-8."""
    return path.encode(errors="replace").decode()


@dataclass
class Members:
    """The per-job files that were joined into one piece: their paths, ids and starts in it."""

    paths: Sequence[str]
    ids: Ints
    starts: Ints


@dataclass(eq=False)
class Reading:
    """What one ingest has read of one file, one batch of per-job files, or one live server."""

    path: str
    source: Source
    reader: Reader
    known: KnownFile
    timeline: Timeline
    stamp: str = ""
    members: Members | None = None
    indexed: Extent | None = None
    """What the week index knows of a file of which only some bytes are read."""
    earlier_time: int = 0
    """When the last record before this input was written, if that is known."""
    time_of_other_files: Callable[[], int] = int
    """Gives the newest time in the PATH's other files, to date rejects in a file with no dated job."""
    reached: int = 0
    """The end of the last whole record that was staged."""
    unclosed_bytes: int = 0
    ends_in_a_reject: bool = False
    readable: int = 0
    """How many jobs it has given or, with a week index, the file holds."""
    rejected: int = 0
    bytes_read: int = 0
    bytes_rejected: int = 0
    times: list[int] = field(default_factory=list)
    """The earliest and the latest plausible time at which one of its jobs left the queue."""
    file_starts: set[int] = field(default_factory=set)
    arrivals: Arrivals = field(default_factory=Arrivals)
    signs: Signs = field(default_factory=Counter)
    has_local_times: bool = False
    follows_others: bool = True
    """Whether its source may have had jobs before."""
    refusal: UnusableError | None = None
    """Why the rest of it did not land, if that showed only after its start had been read."""
    confirmed: bool = False
    """Whether the bytes that were read are known to be this file's, so that they need no rereading."""
    finished: bool = False
    """Whether reading came to its end, without being stopped or failing."""

    @property
    def scheduler(self) -> Scheduler:
        """The scheduler whose records the input holds."""
        return registry.of(self.reader.kind)

    @cached_property
    def extent(self) -> Extent:
        """The time that the input covers. Ask only when all its pieces have been noted."""
        return self.indexed or self.timeline.finish()

    def note(self, piece: Piece, parsed: Parsed) -> None:
        """Adds a parsed piece to the counts and times. Pieces must come in the order of the input."""
        if piece.state == "unclosed":
            self.unclosed_bytes = piece.end - piece.start if piece.waits else 0
            self.ends_in_a_reject = bool(parsed.rejects)
        else:
            self.reached = piece.end
        self.readable += parsed.jobs.num_rows
        self.rejected += len(parsed.rejects)
        self.bytes_read += piece.end - piece.start
        self.bytes_rejected += parsed.rejected_bytes()
        self.file_starts.update(parsed.file_starts)
        self.signs += parsed.signs
        self.has_local_times |= parsed.has_local_times
        if not self.indexed:
            self.timeline.add(parsed.jobs, parsed.written, parsed.file_starts)
        self.earlier_time = max([self.earlier_time, *self.times]) if self.is_log else 0
        left = tables.floats(parsed.jobs["left_queue_time"])
        if len(left := left[is_plausible(left)]):
            ends = [int(left.min()), int(left.max()), *self.times]
            self.times = [min(ends), max(ends)]
        if self.scheduler.key.spans_days and parsed.jobs.num_rows:
            self.arrivals.note(parsed.jobs)
            self.arrivals.partial_files.update(self._partial_files(piece, parsed.jobs))

    @property
    def is_log(self) -> bool:
        """Whether its records come in the order in which they were written."""
        return not self.reader.is_extract

    def _partial_files(self, piece: Piece, jobs: pa.Table) -> list[int]:
        """The ids of the files whose ads may be partial: cut short, or with only some attributes."""
        if self.members:
            times = (tables.floats(jobs[name]) for name in ("submit_time", "end_time"))
            is_partial = ~np.logical_and(*map(is_plausible, times))
            ids = self._provenance(jobs["file_offset"].to_numpy()[is_partial])["file_id"]
            return list(ids.to_pylist())
        always_there = ("submit_time", "end_time", "queue", "runs")
        lacks = piece.state == "unclosed" or any(jobs[name].null_count for name in always_there)
        return [self.known.id] if self.reader.is_extract and lacks else []

    def jobs(self, parsed: Parsed) -> pa.Table:
        """A piece's jobs as rows for the lake, with the file that each came from."""
        return with_columns(parsed.jobs, self._provenance(parsed.jobs["file_offset"].to_numpy()))

    def rejects(self, parsed: Parsed) -> pa.Table:
        """A piece's rejects as rows for the lake, with what is known of their time and hours."""
        offsets, own_times = parsed.reject_offsets(), parsed.reject_times()
        columns = {
            "reason": pa.array([reject.reason for reject in parsed.rejects], pa.string()),
            "text": pa.array([reject.text for reject in parsed.rejects], pa.string()),
            "end_time": np.where(is_plausible(own_times), own_times, np.nan),
            "core_hours": np.array(
                [self.reader.legible_core_hours(r.text) for r in parsed.rejects], float
            ),
            "near_time": self._times_before(parsed.jobs, offsets),
            **self._provenance(offsets),
        }
        return tables.build(tables.REJECTS, columns, len(offsets))

    def _times_before(self, jobs: pa.Table, offsets: Ints) -> Floats:
        """For each offset, the end of the job written before it, or else just short of the next's."""
        times = tables.floats(jobs["end_time"])
        is_dated = is_plausible(times)
        position = np.searchsorted(jobs["file_offset"].to_numpy()[is_dated], offsets)
        if not (self.earlier_time or is_dated.any()):
            return np.full(len(offsets), self.time_of_other_files() or np.nan)
        earlier = np.append(self.earlier_time or np.nan, times[is_dated])
        later = np.append(times[is_dated], np.nan)[position]
        if not self.is_log:  # An extract may have the newest first.
            return np.asarray(np.fmax(earlier[position], later) - 1)
        # The record just before may be one that stayed in the queue.
        last_few = [earlier[np.maximum(position - back, 0)] for back in range(3)]
        return tables.first_known(np.fmax.reduce(last_few), later - 1)

    def _provenance(self, offsets: Ints) -> dict[str, pa.Array]:
        """The columns `file`, `file_id` and `file_offset` for the records at these offsets."""
        paths: Sequence[str] = [self.path]
        member = np.zeros(len(offsets), np.int32)
        if self.members:
            paths = self.members.paths
            member = (np.searchsorted(self.members.starts, offsets, "right") - 1).astype(np.int32)
            ids, offsets = self.members.ids[member], offsets - self.members.starts[member]
        else:
            parts = np.searchsorted(sorted(self.file_starts), offsets, "right")
            ids = self.known.id + parts % 2**schema.PART_BITS
        names = list(map(stored_path, paths))
        return {
            "file": pa.DictionaryArray.from_arrays(member, names, safe=False),
            "file_id": pa.array(ids, pa.int64()),
            "file_offset": pa.array(offsets, pa.int64()),
        }
