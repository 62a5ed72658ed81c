"""Sorts a chunk's lines by dialect, since an upgrade changes it part-way through a file."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from corehours.readers.base import Parsed, Problems, Reader, reject
from corehours.readers.chunk import Chunk, decode
from corehours.readers.gridengine import record
from corehours.readers.gridengine.colons import FEWEST_FIELDS, ColonFields, Lines
from corehours.readers.gridengine.fields import POSITION, Fields
from corehours.readers.gridengine.json_lines import JsonFields
from corehours.tables import Mask

Wanted = Sequence[str] | None
"""The further attributes to keep; None if only the times are needed."""


class AccountingReader(Reader):
    kind = "gridengine"

    def parse(self, chunk: Chunk, attributes: Sequence[str] = ()) -> Parsed:
        return self._parse(chunk, attributes)

    def parse_times(self, chunk: Chunk) -> Parsed:
        return self._parse(chunk, None)

    def _parse(self, chunk: Chunk, attributes: Wanted) -> Parsed:
        lines = Lines.of(chunk)
        first_bytes = np.where(lines.ends > lines.starts, chunk.bytes[lines.starts], ord("\n"))
        is_comment, is_json = first_bytes == ord("#"), first_bytes == ord("{")
        has_colons = ~is_comment & ~is_json & (first_bytes != ord("\n"))
        dialects = ((_json, is_json), (_colon_separated, has_colons))
        parsed = Parsed.join(
            [read(chunk, lines.only(these), attributes) for read, these in dialects if these.any()]
        )
        comments = lines.starts[is_comment]
        headers = comments[chunk.has(comments, b"# Versio")]
        parsed.file_starts = [chunk.offset + start for start in headers.tolist()]
        return parsed


def _columns(fields: Fields, problems: Problems, attributes: Wanted) -> dict[str, Any]:
    numbers = record.checked_numbers(fields, problems)
    if attributes is None:
        return record.time_columns(numbers)
    return record.job_columns(fields, numbers, attributes)


def _json(chunk: Chunk, lines: Lines, attributes: Wanted) -> Parsed:
    spans = lines.starts, lines.ends
    fields, problems = JsonFields(decode(chunk.cut(*spans))), Problems(len(lines.starts))
    problems.add(fields.unreadable, "not a whole JSON record")
    return problems.sort_out(_columns(fields, problems, attributes), chunk, spans)


def _colon_separated(chunk: Chunk, lines: Lines, attributes: Wanted) -> Parsed:
    is_reporting = _is_reporting(chunk, lines)
    if is_reporting.any():
        is_wanted = ~is_reporting | _is_final_usage(chunk, lines)
        prefix = 2 * is_reporting
        lines = Lines(
            lines.marks, lines.starts, lines.ends, lines.first + prefix, lines.counts - prefix
        )
        lines = lines.only(is_wanted)
    short, too_few = lines.only(lines.counts < FEWEST_FIELDS), Parsed.join([])
    too_few.rejects = [
        reject(chunk, start, end, f"{count} fields, where a line has at least {FEWEST_FIELDS}")
        for start, end, count in np.column_stack([short.starts, short.ends, short.counts]).tolist()
    ]
    lines = lines.only(lines.counts >= FEWEST_FIELDS)
    groups = [record.WHOLE_NUMBERS, record.FRACTIONS]
    if attributes is not None:
        groups.append([*record.TEXTS, *map(str.lower, attributes)])
    fields = ColonFields(chunk, lines, groups)
    problems = Problems(len(lines.starts))
    fields.check_shape(problems)
    columns = _columns(fields, problems, attributes)
    return Parsed.join([too_few, problems.sort_out(columns, chunk, (lines.starts, lines.ends))])


def _is_reporting(chunk: Chunk, lines: Lines) -> Mask:
    """A `reporting` line opens with `TIME:type:`. A queue's name cannot start with a digit."""
    found: Mask = np.isin(chunk.bytes[lines.starts], list(b"12"))
    if found.any():
        colon = lines.marks[lines.first]
        found &= (lines.counts > 2) & np.isin(colon - lines.starts, (10, 13, 16))
        found &= np.isin(chunk.bytes[colon - 1], list(b"0123456789"))
        found &= chunk.bytes[colon + 1] >= ord("a")
    return found


def _is_final_usage(chunk: Chunk, lines: Lines) -> Mask:
    """Around midnight a running job gets an interim record, with exit status -1, often unsigned."""
    status = lines.marks.take(lines.first + 1 + POSITION["exit_status"], mode="clip")
    interim = (
        chunk.has(status, b":-1:") | chunk.has(status, b":4294967") | chunk.has(status, b":1844674")
    )
    return chunk.has(lines.marks[lines.first], b":acct:") & ~interim
