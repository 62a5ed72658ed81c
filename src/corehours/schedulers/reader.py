"""The base class of all readers, the jobs and rejects that they return, and helpers to build those."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from corehours.core import periods, tables, zones
from corehours.core.errors import CorehoursError
from corehours.core.tables import Floats, Ints, Mask
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.privacy import unless_environment

LATEST_MS = periods.to_ms(datetime(periods.LAST_YEAR, 12, 31, tzinfo=UTC))
_EARLIEST_END_MS = periods.to_ms(datetime(2000, 1, 1, tzinfo=UTC))
"""An earlier end, in a damaged record, is a number that was cut short."""
LARGEST_RECORD = 16 * 2**20
TOO_LARGE = f"larger than the limit of {LARGEST_RECORD >> 20} MiB for one record"
CUT_SHORT = "cut short"
"""Begins the reason of a reject that lacks a part. It might parse alone, so it is never retried."""

Signs = Counter[Any]
"""Whatever a reader counts in each chunk, and is given back as a sum for the whole file."""


class NotHistoryError(CorehoursError):
    """A file is not job history. The message is written to follow the file's name."""


class UnusableError(NotHistoryError):
    """A file is job history, in a form that cannot give true totals. It is never just skipped."""

    is_spoilt: Callable[[pa.Table], Mask] | None = None
    """If it showed only once the file had been read: picks the rows that have to be taken back."""


class NeedsZoneError(UnusableError):
    """A file's times have no offset, and no zone was given."""

    def __init__(self, other_remedy: str) -> None:
        own = zones.of_this_machine()
        super().__init__(
            "has times that do not say their zone. Ingest it first with the zone in which it was "
            f"written, as in `corehours ingest PATH --tz {own}` (this machine's zone), or give that as "
            f"the source's `timezone` in the config; or {other_remedy}"
        )


@dataclass
class Reject:
    """A record that could not be read: its offset in the file, the reason, and the text to store."""

    offset: int
    reason: str
    text: str
    time: float | None = None
    """When its job ended, in epoch milliseconds, if that much can be read."""


@dataclass
class Parsed:
    """Every record of a chunk, as a job or as a reject, in the order of the file."""

    jobs: pa.Table
    rejects: list[Reject] = field(default_factory=list)
    file_starts: list[int] = field(default_factory=list)
    """Where files were concatenated, the offset at which each one starts."""
    written: Floats | None = None
    """When each job's record was written, where that is not simply its `left_queue_time`.

    NaN for a job that may have stayed in the queue for an unknown time after it ended.
    """
    increments: pa.Table | None = None
    """Where a job's usage is spread over several records: a row of INCREMENTS for each of them."""
    signs: Signs = field(default_factory=Counter)
    has_local_times: bool = False
    """Whether the reader's `zone` was needed."""

    @classmethod
    def join(cls, parts: Sequence[Parsed]) -> Parsed:
        """The records of all the parts, in the order of the file."""
        filled = [part for part in parts if part.jobs.num_rows]
        joined = cls(
            pa.concat_tables(part.jobs for part in filled) if filled else NO_JOBS,
            sorted((reject for part in parts for reject in part.rejects), key=lambda r: r.offset),
            sorted(start for part in parts for start in part.file_starts),
        )
        if any(part.written is not None for part in filled):
            joined.written = np.concatenate([part.writing_times() for part in filled])
        if increments := [part.increments for part in parts if part.increments is not None]:
            joined.increments = pa.concat_tables(increments)
        if len(filled) > 1:
            order = np.argsort(joined.jobs["file_offset"].to_numpy(), kind="stable")
            joined.jobs = joined.jobs.take(order)
            joined.written = None if joined.written is None else joined.written[order]
        return joined

    def writing_times(self) -> Floats:
        """When each job's record was written: `written`, or else its `left_queue_time`."""
        return tables.floats(self.jobs["left_queue_time"]) if self.written is None else self.written

    def reject_offsets(self) -> Ints:
        """Where each reject starts in its file."""
        return np.array([reject.offset for reject in self.rejects], np.int64)

    def reject_times(self) -> Floats:
        """When each reject's job ended; NaN where that cannot be read."""
        return np.array([reject.time for reject in self.rejects], float)

    def rejected_bytes(self) -> int:
        """About how much of the input the rejects take up, going by their stored text."""
        return sum(len(reject.text) + 1 for reject in self.rejects)


NO_JOBS = tables.JOBS.empty_table()

INCREMENTS = pa.schema(
    [
        ("run", pa.string()),
        ("start_time", tables.TIME),
        ("end_time", tables.TIME),
        ("cpu_seconds", pa.float64()),
        ("is_final", pa.bool_()),
        # Between these the job really started. The second is null if a final record cannot say.
        ("started_from", tables.TIME),
        ("started_by", tables.TIME),
        ("file_offset", pa.int64()),
    ]
)
"""An *increment* is one record's share of a job's usage: an interim record's, or the final one's."""

Ending = tuple[str, float]
"""A run's name and its end time. The time tells a rerun, or a reused job number, from the first."""


class Totals(ABC):
    """Adds up increments, for each job whose final record is among them."""

    endings: list[Ending]
    """Identifies those jobs."""

    @abstractmethod
    def endings_of(self, jobs: pa.Table) -> list[Ending]:
        """The ending of each row of a job table."""

    @abstractmethod
    def own_rows(self, jobs: pa.Table) -> pa.Table:
        """The rows of a job table that are among these jobs."""

    @abstractmethod
    def learn_from(self, landed: pa.Table) -> Mask:
        """Returns which of the lake's rows hold a whole job's usage already, and adopts their totals."""

    @abstractmethod
    def applied_to(self, jobs: pa.Table) -> pa.Table:
        """The same rows, each with the usage of all its job's records."""

    @abstractmethod
    def used_up(self) -> list[int]:
        """The row numbers of the increments whose jobs are whole, and which need not be kept."""


class Reader(ABC):
    """Turns the bytes of one format into jobs and rejects, a chunk at a time."""

    kind: str
    """The name of its scheduler in the registry."""
    record_end: re.Pattern[bytes] = re.compile(rb"\n")
    """Matches the end of a record."""
    body_start: int = 0
    """Where the first record is, if a header that many files share comes before it."""
    zone: str = ""
    """The zone of times that have no offset. Without one, `parse` raises NeedsZoneError for them."""
    has_exact_ids: bool = True
    """False if another form of the same history can give a job another `job_id`."""
    closing: ClassVar[bytes] = b"\n"
    """What to write after a record that came on its own, so that `record_end` finds its end."""
    is_extract: ClassVar[bool] = False
    """Whether the file is a query's output, which may leave jobs out."""
    chunk_scale: ClassVar[int] = 1
    """Multiplies the size of a chunk. Long records need more bytes to repay each column's fixed cost."""
    waits_for_end: ClassVar[bool] = False
    """Whether a record that is not closed yet must stay unread."""
    resembles_a_new_log: ClassVar[bool] = False
    """Whether the scheduler's log looks like this format until its first record is closed."""

    @abstractmethod
    def parse(self, chunk: Chunk, attributes: Sequence[str] = ()) -> Parsed:
        """The chunk's jobs and rejects. `attributes` names further values to keep with each job."""

    def in_zone(self, zone: str) -> Self:
        """A copy with that `zone`."""
        reader = copy(self)
        reader.zone = zone
        return reader

    def clusters_in(self, head: bytes) -> set[str]:
        """The clusters that a new file's first bytes name. Raises UnusableError if they show cause."""
        return set()

    def objection(self, found: Signs) -> UnusableError | None:
        """Why to refuse a file that has been read, if its signs give a reason."""
        return None

    def warnings(self, found: Signs) -> Iterable[str]:
        """What to say of a file with these signs. Each follows the file's name."""
        return ()

    def ends_whole(self, chunk: Chunk) -> bool:
        """Whether a file's last record is finished, where only a next one would match `record_end`."""
        return False

    def legible_core_hours(self, rejected: str) -> float | None:
        """The core-hours that can still be read from a reject's text; None if there are none."""
        return None

    def parse_times(self, chunk: Chunk) -> Parsed:
        """Like `parse`, but only times and offsets need be filled in, which can be quicker."""
        return self.parse(chunk)

    def has_interim_records(self, head: bytes) -> bool:
        """Whether a file that starts with `head` can spread one job's usage over several records."""
        return False

    def record_at(self, chunk: Chunk, start: int) -> bytes:
        """The bytes of the record that begins at `start`."""
        found = self.record_end.search(chunk.bytes.data, start, chunk.size)
        return chunk.raw(start, found.end() if found else chunk.size)


class Problems:
    """Collects the reason to reject each of a chunk's records. The first one given is kept."""

    def __init__(self, records: int) -> None:
        self._codes = np.zeros(records, np.int16)
        self._reasons = [""]

    def add(self, where: Mask, reason: str) -> None:
        """Gives this reason to the records in `where` that have none yet."""
        if where.any():
            self._codes[where & (self._codes == 0)] = len(self._reasons)
            self._reasons.append(reason)

    def check_time(self, name: str, milliseconds: Floats) -> Floats:
        """Rejects times that are out of range. Returns the times, with NaN for 0, which means never."""
        self.add((milliseconds < 0) | (milliseconds > LATEST_MS), f"{name} is not a time")
        return np.where(milliseconds > 0, milliseconds, np.nan)

    def sort_out(
        self,
        columns: Mapping[str, Any],
        chunk: Chunk,
        spans: tuple[Ints, Ints],
        redact: Callable[[str], str] = unless_environment,
        written: Floats | None = None,
    ) -> Parsed:
        """Builds the job table from its columns, and makes a reject of each record with a problem."""
        starts, ends = spans
        offsets = starts + np.int64(chunk.offset)
        jobs = tables.build(tables.JOBS, {**columns, "file_offset": offsets}, len(offsets))
        bad = (self._codes > 0) | (ends - starts > LARGEST_RECORD)
        rejects = [
            reject(chunk, start, end, self._reasons[code], redact)
            for start, end, code in np.column_stack([starts, ends, self._codes])[bad].tolist()
        ]
        if not rejects:
            return Parsed(jobs, written=written)
        for each, end in zip(rejects, tables.floats(jobs["end_time"])[bad].tolist(), strict=True):
            each.time = end if _EARLIEST_END_MS <= end <= LATEST_MS else None
        if written is not None:
            written = written[~bad]
        return Parsed(tables.select(jobs, ~bad), rejects, written=written)


def reject(
    chunk: Chunk,
    start: int,
    end: int,
    reason: str,
    redact: Callable[[str], str] = unless_environment,
) -> Reject:
    """The reject for a span of the chunk. `redact` takes secrets out of its text."""
    if end - start > LARGEST_RECORD:
        return Reject(chunk.offset + start, TOO_LARGE, "")
    text = chunk.raw(start, end).decode(errors="replace").replace("\r\n", "\n").rstrip("\r")
    return Reject(chunk.offset + start, reason, redact(text))


def legible_number(damaged: str, name: str) -> float | None:
    """The number that follows `name` in a damaged ad, JSON or XML; None if there is none."""
    if name not in damaged:
        return None
    value = r"\d{1,15}(?:\.\d{1,20})?(?:E\+\d\d)?"
    found = re.search(rf'\b{name}(?: = |": ?|"><[ri]>)({value})', damaged)
    return float(found[1]) if found else None


def with_columns(jobs: pa.Table, columns: Mapping[str, Any]) -> pa.Table:
    """The job table with these columns replaced."""
    for name, values in columns.items():
        jobs = jobs.set_column(tables.JOBS.get_field_index(name), name, values)
    return jobs


def attribute_map(values: Mapping[str, pa.Array], rows: int) -> pa.Array:
    """The `attributes` column, from one text column per name. Absent values are left out."""
    layout = tables.JOBS.field("attributes").type
    if not values:
        return pa.nulls(rows, layout)
    present = np.column_stack([tables.mask(column.is_valid()) for column in values.values()])
    row, name = np.nonzero(present)
    return pa.MapArray.from_arrays(
        np.concatenate([[0], np.cumsum(present.sum(axis=1))]).astype(np.int32),
        pa.array(list(values)).take(name),
        pa.concat_arrays(list(values.values())).take(name * rows + row),
        layout,
    )
