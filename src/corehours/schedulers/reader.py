"""What every reader is, and what it gives back."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from corehours.core import periods, tables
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
"""Starts the reason for a record that would look whole if it were read on its own."""


class NotHistoryError(CorehoursError):
    """A file is no job history. The message goes on from the file's name."""


@dataclass
class Reject:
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
    """The offsets of file headers: in a concatenation, each starts another file."""
    written: Floats | None = None
    """When each job's record was written, where that is not simply its `left_queue_time`.

    NaN for a job that may have stayed in the queue for an unknown time after it ended.
    """
    increments: pa.Table | None = None
    """Where a job's usage is spread over several records: the interim ones, and the final ones."""

    @classmethod
    def join(cls, parts: Sequence[Parsed]) -> Parsed:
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
        """`written`, with what None stands for filled in."""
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

Ending = tuple[str, float]
"""A run's name and its end time, which together tell a rerun or a reused number from the first."""


class Totals(ABC):
    """The usage of the jobs whose final record is among some increments."""

    endings: list[Ending]

    @abstractmethod
    def endings_of(self, jobs: pa.Table) -> list[Ending]:
        """The ending of each row."""

    @abstractmethod
    def own_rows(self, jobs: pa.Table) -> pa.Table:
        """The rows that are among these jobs."""

    @abstractmethod
    def learn_from(self, landed: pa.Table) -> Mask:
        """Finds the rows in the lake that hold a whole job already. Their totals stand."""

    @abstractmethod
    def applied_to(self, jobs: pa.Table) -> pa.Table:
        """The rows with the usage of all their records."""

    @abstractmethod
    def used_up(self) -> list[int]:
        """The row numbers of the increments whose jobs are whole, and which need not be kept."""


class Reader(ABC):
    """Turns the bytes of one format into jobs and rejects, a chunk at a time."""

    kind: str
    """The name of its scheduler in the registry."""
    record_end: ClassVar[re.Pattern[bytes]] = re.compile(rb"\n")
    """What closes a record."""
    closing: ClassVar[bytes] = b"\n"
    """What to write after a record that came on its own, so that `record_end` finds its end."""
    is_extract: ClassVar[bool] = False
    """Whether the file is a query's output, which may leave jobs out."""
    chunk_scale: ClassVar[int] = 1
    """Long records want larger chunks, to spread the fixed cost of each column."""
    waits_for_end: ClassVar[bool] = False
    """Whether a record that is not closed yet must stay unread."""
    resembles_a_new_log: ClassVar[bool] = False
    """Whether the scheduler's log looks like this format until its first record is closed."""

    @abstractmethod
    def parse(self, chunk: Chunk, attributes: Sequence[str] = ()) -> Parsed:
        """`attributes` names further values to keep."""

    def legible_core_hours(self, rejected: str) -> float | None:
        """What can still be made out of a reject's usage."""
        return None

    def parse_times(self, chunk: Chunk) -> Parsed:
        """The same records and rejects, though only their times and offsets need be there."""
        return self.parse(chunk)

    def has_interim_records(self, head: bytes) -> bool:
        """Whether a job's usage may lie anywhere before its end, in a file that starts so."""
        return False

    def record_at(self, chunk: Chunk, start: int) -> bytes:
        """The bytes of the record that starts there."""
        found = self.record_end.search(chunk.bytes.data, start, chunk.size)
        return chunk.raw(start, found.end() if found else chunk.size)


class Problems:
    """The first thing wrong with each of a chunk's records."""

    def __init__(self, records: int) -> None:
        self._codes = np.zeros(records, np.int16)
        self._reasons = [""]

    def add(self, where: Mask, reason: str) -> None:
        if where.any():
            self._codes[where & (self._codes == 0)] = len(self._reasons)
            self._reasons.append(reason)

    def check_time(self, name: str, milliseconds: Floats) -> Floats:
        """A time in range, or NaN: schedulers write 0 for one that never came."""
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
        """The job table from its columns, with each record that has a problem set aside."""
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
        return Parsed(
            tables.select(jobs, ~bad), rejects, written=None if written is None else written[~bad]
        )


def reject(
    chunk: Chunk,
    start: int,
    end: int,
    reason: str,
    redact: Callable[[str], str] = unless_environment,
) -> Reject:
    if end - start > LARGEST_RECORD:
        return Reject(chunk.offset + start, TOO_LARGE, "")
    text = chunk.raw(start, end).decode(errors="replace").replace("\r\n", "\n").rstrip("\r")
    return Reject(chunk.offset + start, reason, redact(text))


def legible_number(damaged: str, name: str) -> float | None:
    """The value that follows a name, as an ad, JSON or XML writes it."""
    value = r"\d{1,15}(?:\.\d{1,20})?(?:E\+\d\d)?"
    found = (
        re.search(rf'\b{name}(?: = |": ?|"><[ri]>)({value})', damaged) if name in damaged else None
    )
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
