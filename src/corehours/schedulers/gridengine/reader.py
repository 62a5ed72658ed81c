"""Reads Grid Engine's files. Each line's dialect is found anew, since an upgrade can change it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from corehours.core.tables import Mask, mask
from corehours.schedulers.chunk import Chunk, decode
from corehours.schedulers.gridengine import record, torn
from corehours.schedulers.gridengine.colons import FEWEST_FIELDS, ColonFields, Lines
from corehours.schedulers.gridengine.fields import Fields
from corehours.schedulers.gridengine.json_lines import JsonFields, is_other_type, read_records
from corehours.schedulers.gridengine.reporting import RECORD_TYPES, AcctRecords, is_reporting_file
from corehours.schedulers.reader import NO_JOBS, Parsed, Problems, Reader

Wanted = Sequence[str] | None
"""The further attributes to keep; None if only the times are needed."""


class AccountingReader(Reader):
    """Reads `accounting` and `reporting`, with colons or as JSON lines."""

    kind = "gridengine"

    def parse(self, chunk: Chunk, attributes: Sequence[str] = ()) -> Parsed:
        return self._parse(chunk, attributes)

    def parse_times(self, chunk: Chunk) -> Parsed:
        return self._parse(chunk, None)

    def legible_core_hours(self, rejected: str) -> float | None:
        return torn.core_hours(rejected)

    def has_interim_records(self, head: bytes) -> bool:
        return is_reporting_file(head)

    def _parse(self, chunk: Chunk, attributes: Wanted) -> Parsed:
        lines = Lines.of(chunk)
        first_bytes = np.where(lines.ends > lines.starts, chunk.bytes[lines.starts], ord("\n"))
        is_comment, is_json = first_bytes == ord("#"), first_bytes == ord("{")
        has_colons = ~is_comment & ~is_json & (first_bytes != ord("\n"))
        parts: list[Parsed] = []
        if is_json.any():
            parts += _json(chunk, lines.only(is_json), attributes)
        if has_colons.any():
            parts += _colon_separated(chunk, lines.only(has_colons), attributes)
        parsed = Parsed.join(parts)
        comments = lines.starts[is_comment]
        headers = comments[chunk.has(comments, b"# Versio")]
        parsed.file_starts = [chunk.offset + start for start in headers.tolist()]
        return parsed


def _records(
    chunk: Chunk,
    lines: Lines,
    fields: Fields,
    problems: Problems,
    is_reporting: Mask,
    attributes: Wanted,
) -> Parsed:
    """The jobs, rejects and increments of lines that are all in one dialect."""
    numbers, acct = record.checked_numbers(fields, problems), None
    if is_reporting.any():
        is_json = isinstance(fields, JsonFields)
        acct = AcctRecords(fields, numbers, is_reporting, rounds_run_time=is_json)
        numbers = acct.whole_numbers()
    if attributes is None:
        columns = record.time_columns(numbers)
    else:
        columns = record.job_columns(fields, numbers, attributes)
        if acct and attributes:
            columns["attributes"] = acct.attributes(attributes)
    parsed = problems.sort_out(columns, chunk, (lines.starts, lines.ends))
    return acct.sort_out(parsed, lines.starts + np.int64(chunk.offset)) if acct else parsed


def _rejected(chunk: Chunk, lines: Lines, reason: str) -> Parsed:
    """Rejects all these lines. `{fields}` in the reason becomes each line's number of fields."""
    rejects = [
        torn.dated_reject(chunk, start, end, reason.format(fields=count))
        for start, end, count in np.column_stack([lines.starts, lines.ends, lines.counts]).tolist()
    ]
    return Parsed(NO_JOBS, rejects)


def _json(chunk: Chunk, lines: Lines, attributes: Wanted) -> list[Parsed]:
    records = read_records(decode(chunk.cut(lines.starts, lines.ends)))
    is_broken = np.array([not each for each in records], bool)
    is_wanted = ~is_broken & np.array([not is_other_type(each) for each in records])
    records = [each for each, wanted in zip(records, is_wanted, strict=True) if wanted]
    is_reporting = np.array(["type" in each for each in records], bool)
    fields, problems = JsonFields(records), Problems(len(records))
    return [
        _rejected(chunk, lines.only(is_broken), "not a whole JSON record"),
        _records(chunk, lines.only(is_wanted), fields, problems, is_reporting, attributes),
    ]


def _colon_separated(chunk: Chunk, lines: Lines, attributes: Wanted) -> list[Parsed]:
    is_reporting, parts = _is_reporting(chunk, lines), []
    if is_reporting.any():
        is_acct = is_reporting & chunk.has(lines.marks[lines.first], b":acct:")
        may_hold_a_job = chunk.has(lines.marks[lines.first], b":a") | (lines.counts > FEWEST_FIELDS)
        is_joined = _holds_another(chunk, lines, is_reporting & may_hold_a_job)
        parts.append(_rejected(chunk, lines.only(is_joined), torn.RUN_TOGETHER))
        is_wanted = (~is_reporting | is_acct) & ~is_joined
        prefix = 2 * is_reporting  # The fields TIME and type come before those of `accounting`.
        lines = replace(lines, first=lines.first + prefix, counts=lines.counts - prefix)
        lines, is_reporting = lines.only(is_wanted), is_reporting[is_wanted]
    is_short = lines.counts < FEWEST_FIELDS
    too_few = f"{{fields}} fields, where a line has at least {FEWEST_FIELDS}"
    parts.append(_rejected(chunk, lines.only(is_short), too_few))
    lines, is_reporting = lines.only(~is_short), is_reporting[~is_short]
    texts = ["qname"] if attributes is None else [*record.TEXTS, *map(str.lower, attributes)]
    groups = [record.WHOLE_NUMBERS, record.FRACTIONS, ["wallclock"], texts]
    fields, problems = ColonFields(chunk, lines, groups), Problems(len(lines.starts))
    fields.check_shape(problems)
    problems.add(torn.has_torn_queue(fields.label("qname")) & ~is_reporting, torn.TORN_QUEUE)
    return [*parts, _records(chunk, lines, fields, problems, is_reporting, attributes)]


def _is_reporting(chunk: Chunk, lines: Lines) -> Mask:
    """Which lines open with `TIME:type:`, as `reporting`'s do. No queue's name starts with a digit."""
    found: Mask = np.isin(chunk.bytes[lines.starts], list(b"12"))
    if found.any():
        colon = lines.marks[lines.first]
        found &= (lines.counts > 2) & np.isin(colon - lines.starts, (10, 13, 16))
        found &= np.isin(chunk.bytes[colon - 1], list(b"0123456789"))
        found &= chunk.bytes[colon + 1] >= ord("a")
    return found


def _holds_another(chunk: Chunk, lines: Lines, suspects: Mask) -> Mask:
    """Which of these `reporting` lines were torn, and have the next record on them."""
    rest = chunk.cut(lines.marks[lines.first[suspects]], lines.ends[suspects])
    found = suspects.copy()
    found[suspects] = mask(pc.match_substring_regex(rest, rf"\d{{10}}:(?:{RECORD_TYPES}):"))
    return found
