"""The week index: which bytes of a file hold each ISO week."""

from collections import Counter
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from corehours.core import periods, spans, tables
from corehours.core.periods import Period
from corehours.core.spans import Span
from corehours.core.tables import Floats, Ints, Mask
from corehours.core.workers import ordered_map
from corehours.coverage.extent import Extent
from corehours.coverage.pauses import Pauses
from corehours.coverage.windows import timeline_for
from corehours.ingestion.files import catalog
from corehours.ingestion.files.chunks import Piece, pieces
from corehours.ingestion.files.content import Content
from corehours.ingestion.files.opening import described
from corehours.ingestion.files.refusal import refuse_if_hopeless
from corehours.ingestion.progress import Progress
from corehours.lake.damage import DamageError
from corehours.lake.documents import from_json
from corehours.lake.layout import Lake
from corehours.schedulers.reader import Parsed, Reader

MARGIN_MS = 3_600_000
"""Records this close to a period are read with it."""
UNDATED = ""
"""The key for records with no time, and for the bytes of those that no dated record precedes."""

_ANY_WEEK = "any"
"""The key for the bytes of rejects with no time of their own."""
_RANGE_SLACK = 1 << 16
"""Ranges this close are one: reading through costs less than another request."""
_SAVE_EVERY = 1 << 30


@dataclass
class WeekIndex:
    """For each week of a file, or of a piece of one, how many jobs it has and which bytes to read."""

    length: int = 0
    """It covers the whole records before this offset."""
    jobs: dict[str, int] = field(default_factory=dict)
    ranges: dict[str, list[Span]] = field(default_factory=dict)
    extent: Extent = field(default_factory=Extent)
    last_week: str = UNDATED
    file_starts: list[int] = field(default_factory=list)
    zone: str = ""
    """The zone in which its times were read, if they have no offset."""

    def extend(self, more: WeekIndex) -> None:
        """Appends the index of the bytes that follow."""
        self.length = more.length
        self.jobs = dict(Counter(self.jobs) + Counter(more.jobs))
        for week, ranges in more.ranges.items():
            known = self.ranges.setdefault(week or self.last_week, [])
            known[-1:] = spans.union([*known[-1:], *ranges], _RANGE_SLACK)
        self.last_week = more.last_week or self.last_week
        self.file_starts += more.file_starts

    def ranges_of(self, period: Period) -> list[Span]:
        """The byte ranges to read for a period, with those of records that have no week."""
        weeks = {UNDATED, _ANY_WEEK, *map(periods.week_name, period.days)}
        return spans.union(span for week in weeks for span in self.ranges.get(week, ()))


def in_period(jobs: pa.Table, period: Period) -> Mask:
    """Which jobs to land for a period: those near it by their own or GRACC's date, and undated ones."""
    start, end = periods.to_ms(period.start) - MARGIN_MS, periods.to_ms(period.end) + MARGIN_MS
    own, in_gracc = tables.record_times(jobs), tables.floats(jobs["gracc_end_time"])
    wanted: Mask = (own >= start) & (own < end) | (in_gracc >= start) & (in_gracc < end)
    return wanted | np.isnan(own)


def update(
    lake: Lake,
    pool: Executor,
    content: Content,
    reader: Reader,
    known: catalog.KnownFile,
    progress: Progress,
    source_pauses: Pauses,
) -> tuple[WeekIndex, WeekIndex | None]:
    """Scans and saves what a file's index lacks.

    Returns the index, and a separate one for a last record that is not closed yet, if there is one.
    """
    file = lake.state_file("weeks", str(known.id))
    unclosed = None

    def save() -> None:
        index.extent = timeline.finish()
        if not content.is_stream:
            catalog.confirm(lake, content, known, index.length)
            with lake.rewriting(file) as draft:
                lake.write_json(draft, file, asdict(index))

    # Of the processes that backfill a file's weeks, one scans it while the others wait.
    with lake.lock(f"index-{known.id % 31}"):
        stored: dict[str, Any] = {}
        with suppress(DamageError):  # It is only a short cut, and is made anew.
            stored = lake.read_json(file)
        if stored.get("zone", "") not in ("", reader.zone):
            stored = {}
        index = from_json(WeekIndex, stored | {"extent": Extent(**stored.get("extent", {}))})
        began = saved = index.length
        rejects = rejected = 0
        timeline = timeline_for(described(index.extent, reader, content.path), source_pauses)
        work = progress.reading(content, pieces(content, reader, index.length))
        for piece, parsed, part in ordered_map(pool, partial(_scan, reader), work):
            if piece.state == "unclosed":
                unclosed = part
            else:
                index.extend(part)
                index.zone = reader.zone if parsed.has_local_times else index.zone
                timeline.add(parsed.jobs, parsed.written, parsed.file_starts)
                rejects += len(parsed.rejects)
                rejected += parsed.rejected_bytes()
                refuse_if_hopeless(
                    content, reader, piece.end, rejects, rejected / (piece.end - began)
                )
            if content.size is not None and index.length - saved > _SAVE_EVERY:
                save()
                saved = index.length
        if index.length > saved:
            save()
    return index, unclosed


def _scan(reader: Reader, piece: Piece) -> tuple[Piece, Parsed, WeekIndex]:
    parsed = piece.parse(reader, times_only=True)
    return piece, parsed, _index_of(piece, parsed)


def _index_of(piece: Piece, parsed: Parsed) -> WeekIndex:
    jobs = parsed.jobs
    own = tables.record_times(jobs)
    numbers, counts = np.unique(_week_numbers(own), return_counts=True)
    index = WeekIndex(piece.end, file_starts=parsed.file_starts)
    index.jobs = dict(zip(map(_name, numbers.tolist()), counts.tolist(), strict=True))

    starts = np.append(jobs["file_offset"].to_numpy(), parsed.reject_offsets())
    if not len(starts):
        return index
    order = np.argsort(starts, kind="stable")
    starts = starts[order]
    ends = np.append(starts[1:], piece.end)
    own = np.append(own, np.full(len(parsed.rejects), np.nan))[order]
    also = np.append(tables.floats(jobs["gracc_end_time"]), parsed.reject_times())[order]
    is_undated_reject = np.isnan(also) & (order >= jobs.num_rows)
    # An undated record, or a reject, is read with the one before it.
    own = own[np.maximum.accumulate(np.where(np.isnan(own), 0, np.arange(len(own))))]
    index.last_week = _name(int(_week_numbers(own[-1:])[0]))
    index.ranges = _ranges(starts, ends, own, also)
    if len(at := np.flatnonzero(is_undated_reject)):
        # Their ranges take in the records on either side, which date them.
        around = starts[np.maximum(at - 3, 0)], ends[np.minimum(at + 1, len(ends) - 1)]
        index.ranges[_ANY_WEEK] = spans.union(np.column_stack(around).tolist(), _RANGE_SLACK)
    return index


def _ranges(starts: Ints, ends: Ints, own: Floats, also: Floats) -> dict[str, list[Span]]:
    """The byte ranges of each week. A record is in every week within the margin of either time."""
    own_weeks = _week_numbers(own)
    weeks, records = [own_weeks], [np.arange(len(own))]
    for times in (own, tables.first_known(also, own)):
        for margin in (-MARGIN_MS, MARGIN_MS):
            nearby = _week_numbers(times + margin)
            records.append(np.flatnonzero(nearby != own_weeks))
            weeks.append(nearby[records[-1]])
    # Sorted by week and then by record, as one number.
    keys = np.concatenate(weeks) * len(own) + np.concatenate(records)
    week, record = np.divmod(np.sort(keys), len(own))
    breaks = (np.diff(week) != 0) | (starts[record[1:]] - ends[record[:-1]] > _RANGE_SLACK)
    first, last = np.append(True, breaks), np.append(breaks, True)
    found = np.column_stack([week[first], starts[record[first]], ends[record[last]]])
    ranges: dict[str, list[Span]] = {}
    for number, *span in found.tolist():
        ranges.setdefault(_name(number), []).append(span)
    return ranges


def _week_numbers(times: Floats) -> Ints:
    """Weeks since the Monday before 1970 began, or -1."""
    return np.where(np.isnan(times), -1, (tables.day_numbers(times) + 3) // 7)


def _name(number: int) -> str:
    if number < 0:
        return UNDATED
    return periods.week_name(date(1969, 12, 29) + 7 * number * periods.DAY)
