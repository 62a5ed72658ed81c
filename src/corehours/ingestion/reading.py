"""One input being read: which of its bytes are wanted, and the rows that they give."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from corehours import schema, tables
from corehours.config import Source
from corehours.ingestion.catalog import KnownFile
from corehours.ingestion.chunks import Piece
from corehours.ingestion.weeks import time_span
from corehours.readers.base import Parsed, Reader
from corehours.tables import Ints


@dataclass
class Members:
    """The small files that were joined into one piece, and where each starts in it."""

    paths: Sequence[str]
    ids: Ints
    starts: Ints


@dataclass
class Reading:
    path: str
    source: Source
    reader: Reader
    known: KnownFile
    stamp: str = ""
    members: Members | None = None
    reached: int = 0
    """The end of the last whole record that was staged."""
    unclosed_bytes: int = 0
    opening_time: int | None = None
    times: list[int] = field(default_factory=list)
    file_starts: set[int] = field(default_factory=set)
    confirmed: bool = False
    """Whether the bytes that were read are known to be this file's, so that they need no rereading."""
    finished: bool = False

    def note(self, piece: Piece, parsed: Parsed) -> None:
        """Takes in each piece, in order."""
        if piece.state == "unclosed":
            self.unclosed_bytes = piece.end - piece.start if piece.waits else 0
        else:
            self.reached = piece.end
        self.file_starts.update(parsed.file_starts)
        if span := time_span(parsed.jobs["left_queue_time"]):
            if not self.times:
                # Not the earliest: a job can leave the queue long after the time in its record.
                self.opening_time = time_span(parsed.jobs["left_queue_time"].drop_null()[:1])[0]
            self.times = [min(span + self.times), max(span + self.times)]

    def is_thin(self, piece: Piece, jobs: pa.Table) -> bool:
        """Whether these ads may lack what keys or dates a job: cut short, or a choice of attributes."""
        if self.reader.kind != "htcondor" or not self.reader.is_extract or not jobs.num_rows:
            return False
        always_there = ("submit_time", "end_time", "queue", "runs")
        return piece.state == "unclosed" or any(jobs[name].null_count for name in always_there)

    def jobs(self, parsed: Parsed) -> pa.Table:
        jobs = parsed.jobs
        for name, values in self._provenance(jobs["file_offset"].to_numpy()).items():
            jobs = jobs.set_column(tables.JOBS.get_field_index(name), name, values)
        return jobs

    def rejects(self, parsed: Parsed) -> pa.Table:
        offsets = np.array([reject.offset for reject in parsed.rejects], np.int64)
        times = tables.floats(parsed.jobs["end_time"])
        dated = parsed.jobs["file_offset"].to_numpy()[~np.isnan(times)]
        before = np.maximum(np.searchsorted(dated, offsets) - 1, 0)
        # With no neighbour in this piece, the file's latest record so far is the nearest.
        latest = max(self.times + self.known.times, default=np.nan)
        columns = {
            "reason": pa.array([reject.reason for reject in parsed.rejects], pa.string()),
            "text": pa.array([reject.text for reject in parsed.rejects], pa.string()),
            "near_time": np.append(times[~np.isnan(times)], latest)[before],
            **self._provenance(offsets),
        }
        return tables.build(tables.REJECTS, columns, len(offsets))

    def _provenance(self, offsets: Ints) -> dict[str, pa.Array]:
        paths: Sequence[str] = [self.path]
        member = np.zeros(len(offsets), np.int32)
        if self.members:
            paths = self.members.paths
            member = (np.searchsorted(self.members.starts, offsets, "right") - 1).astype(np.int32)
            ids, offsets = self.members.ids[member], offsets - self.members.starts[member]
        else:
            parts = np.searchsorted(sorted(self.file_starts), offsets, "right")
            ids = self.known.id + parts % 2**schema.PART_BITS
        names = [path.encode(errors="replace").decode() for path in paths]
        return {
            "file": pa.DictionaryArray.from_arrays(member, names, safe=False),
            "file_id": pa.array(ids, pa.int64()),
            "file_offset": pa.array(offsets, pa.int64()),
        }
