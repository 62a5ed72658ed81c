"""Cuts a file into *pieces*: stretches of whole records that can be parsed on their own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from corehours.ingestion.files.content import Content
from corehours.schedulers.chunk import PADDING, Chunk, new_buffer
from corehours.schedulers.reader import (
    CUT_SHORT,
    LARGEST_RECORD,
    NO_JOBS,
    TOO_LARGE,
    Parsed,
    Reader,
    Reject,
    reject,
)

CHUNK_BYTES = 16 * 2**20
NEVER_FINISHED = f"{CUT_SHORT}: its file was rotated before the record was finished"
_LONGEST_RECORD_END = 4096
_MOST_RECORDS = 80_000
_SAMPLE_BYTES = 1024


@dataclass
class Piece:
    """The bytes from `start` to `end` of an input.

    They are whole records, or a last record whose end is not written yet ("unclosed"), or one
    record over the size limit, whose bytes are not kept.
    """

    start: int
    end: int
    state: Literal["whole", "unclosed", "too large"]
    chunk: Chunk | None = None
    waits: bool = False
    """Whether parsing found the start of a record that is not whole yet."""

    is_in_finished_file: bool = False
    """Whether its file is finished, so that a record which is not whole never will be."""

    @classmethod
    def whole(cls, chunk: Chunk) -> Piece:
        """The piece for a chunk of whole records."""
        return cls(chunk.offset, chunk.offset + chunk.size, "whole", chunk)

    def parse(
        self, reader: Reader, attributes: tuple[str, ...] = (), *, times_only: bool = False
    ) -> Parsed:
        """The piece's jobs and rejects. It can be called only once, since it frees the bytes."""
        chunk, self.chunk = self.chunk, None
        parsed = Parsed(NO_JOBS)
        if self.state == "too large":
            parsed.rejects = [Reject(self.start, TOO_LARGE, "")]
        elif chunk:
            parsed = reader.parse_times(chunk) if times_only else reader.parse(chunk, attributes)
        if self.state != "unclosed" or (chunk and reader.ends_whole(chunk)):
            return parsed
        # Its writer may not have finished, so what cannot be read yet is no reject.
        self.waits = bool(parsed.rejects or (reader.waits_for_end and parsed.jobs.num_rows))
        parsed = Parsed(NO_JOBS) if reader.waits_for_end else replace(parsed, rejects=[])
        if chunk and self.waits and self.is_in_finished_file:
            parsed.rejects = [reject(chunk, 0, chunk.size, NEVER_FINISHED)]
            self.waits = False
        return parsed


def pieces(content: Content, reader: Reader, start: int, end: int | None = None) -> Iterator[Piece]:
    """Yields the pieces from `start` to `end`, or to the file's end. Each must be a record's start."""
    start, carried = max(start, content.start), b""
    limit = content.size if end is None else end
    most = CHUNK_BYTES * reader.chunk_scale
    while True:
        room = most if limit is None else min(most, limit - start - len(carried))
        buffer = new_buffer(len(carried) + max(room, 0))
        view = buffer.data[:-PADDING]
        view[: len(carried)] = carried
        got = content.read_into(start + len(carried), view[len(carried) :])
        size = len(carried) + got
        if got < room and content.size is not None:
            raise EOFError("it was truncated while it was being read")
        at_end = got < room or (limit is not None and start + size >= limit)
        whole = size if at_end and end is not None else _last_end(view, size, reader.record_end)
        carried = bytes(view[whole:size])
        if whole:
            yield from _split_if_crowded(Chunk(buffer, whole, start), reader.record_end)
            start += whole
        if len(carried) > LARGEST_RECORD:
            resume, carried = _next_end(content, start + len(carried), carried, reader.record_end)
            yield Piece(start, resume, "too large")
            start = resume
        elif at_end:
            if carried:
                yield Piece(start, start + len(carried), "unclosed", Chunk.of(carried, start))
            return


def _split_if_crowded(chunk: Chunk, record_end: re.Pattern[bytes]) -> Iterator[Piece]:
    """One piece, or several if the records are tiny: a reject costs far more memory than its bytes."""
    data, start = chunk.bytes.data, 0
    samples = range(0, chunk.size, max(chunk.size // 64, _SAMPLE_BYTES))
    seen = sum(
        len(record_end.findall(data, at, min(at + _SAMPLE_BYTES, chunk.size))) for at in samples
    )
    parts = seen * chunk.size // (len(samples) * _SAMPLE_BYTES * _MOST_RECORDS)
    if parts < 2:
        yield Piece.whole(chunk)
        return
    while start < chunk.size:
        found = record_end.search(data, start + chunk.size // parts, chunk.size)
        end = found.end() if found else chunk.size
        yield Piece.whole(Chunk.of(chunk.raw(start, end), chunk.offset + start))
        start = end


def _last_end(buffer: memoryview, size: int, record_end: re.Pattern[bytes]) -> int:
    """Where the buffer's last whole record ends; 0 if it has none."""
    window = 1 << 12
    while True:
        ends = [found.end() for found in record_end.finditer(buffer, max(size - window, 0), size)]
        if ends:
            return ends[-1]
        if window >= size:
            return 0
        window *= 16


def _next_end(
    content: Content, offset: int, before: bytes, record_end: re.Pattern[bytes]
) -> tuple[int, bytes]:
    """Where the record that is open at `offset` ends, and what was read beyond that."""
    while more := content.read(offset, 1 << 20):
        before, offset = before[-_LONGEST_RECORD_END:] + more, offset + len(more)
        if found := record_end.search(before):
            return offset - len(before) + found.end(), before[found.end() :]
    return offset, b""
