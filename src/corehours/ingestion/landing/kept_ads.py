"""Which ads the lake keeps whole, and for how long."""

import math
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core import periods, tables
from corehours.core.tables import Mask
from corehours.lake import ad_store, description
from corehours.lake.ad_frames import Frame
from corehours.lake.coverage_store import read_schedds
from corehours.lake.layout import Lake
from corehours.lake.sources import read_state
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.reader import Parsed, Reader
from corehours.schedulers.registry import ENTRYPOINT


def wanted_since(keep_days: float) -> float:
    """The time, in epoch milliseconds, from which ads are kept; infinity if none are."""
    return periods.now_ms() - keep_days * periods.DAY_MS if keep_days else math.inf


def keep(lake: Lake, reader: Reader, chunk: Chunk, parsed: Parsed, wanted: Mask) -> None:
    """Stores the ads of a chunk's `wanted` jobs, if its format has whole ads."""
    if (form := ENTRYPOINT.whole_ads().form_of(reader)) and wanted.any():
        left = tables.floats(parsed.jobs["left_queue_time"])[wanted]
        first, last = (periods.from_ms(float(time)).date() for time in (left.min(), left.max()))
        ads = ENTRYPOINT.whole_ads().pack(reader, chunk, parsed, wanted)
        ad_store.keep(lake, last, Frame.of(form, first.toordinal(), ads))


def expire(lake: Lake, keep_days: float) -> None:
    """Removes the ads that are older than `keep_days`.

    Their age counts up to now, but no further than a day past the newest record or the last change
    of the lake's settings. So a clock that is ahead deletes none.
    """
    if not ad_store.index(lake):
        return
    times = [time for source in lake.source_names() for time in read_state(lake, source).times]
    with suppress(FileNotFoundError):
        times.append(description.file_of(lake).stat().st_mtime_ns // 10**6)
    age_at = min(periods.now(), periods.from_ms(max(times, default=0)) + periods.DAY)
    oldest = age_at.date() - timedelta(days=min(keep_days, 700_000))
    ad_store.forget_before(lake, oldest if keep_days else date.max)


def parsed_frame(frame: Frame, attributes: Sequence[str] = ()) -> tuple[Reader, Chunk, Parsed]:
    """Parses a frame of kept ads. Returns the reader and the chunk too, for fetching single ads."""
    reader, chunk = ENTRYPOINT.whole_ads().reader_of(frame.form), Chunk.of(frame.ads)
    return reader, chunk, reader.parse(chunk, attributes)


def own_schedds(lake: Lake, source: str) -> set[str]:
    """The schedds that only this source has. Ads are kept for the whole lake, and told apart by these."""
    others = (read_schedds(lake, name) for name in lake.source_names() if name != source)
    return read_schedds(lake, source).difference(*others)


def are_from(schedds: Set[str], jobs: pa.Table) -> Mask:
    """Which jobs have the ids of these schedds."""
    ids = ENTRYPOINT.ids
    origins = pc.list_element(pc.split_pattern(jobs["gracc_id"], ids.separator, max_splits=1), 0)
    wanted = pa.array([ids.prefix + schedd for schedd in schedds], pa.string())
    return tables.mask(pc.is_in(origins, wanted))


def drop(lake: Lake, unwanted: Callable[[pa.Table], Mask], since: date = date.min) -> None:
    """Removes kept ads from the day `since` on. `unwanted` is given them as jobs, and says which."""

    def without(frames: Iterator[Frame]) -> Iterator[Frame]:
        for frame in frames:
            reader, chunk, parsed = parsed_frame(frame)
            gone = unwanted(parsed.jobs)
            if not gone.any():
                yield frame
            elif not gone.all():
                rest = ENTRYPOINT.whole_ads().pack(reader, chunk, parsed, ~gone)
                yield Frame.of(frame.form, frame.first_day, rest)

    ad_store.rewrite_all(lake, without, since)


def drop_repeats(lake: Lake, since: date) -> None:
    """Removes the copies of kept ads that reading history again has added, from the day `since` on."""
    seen: set[int] = set()

    def is_repeat(jobs: pa.Table) -> Mask:
        # The number of values is in the key, so that a partial ad never displaces the whole one.
        filled = np.sum([tables.mask(column.is_valid()) for column in jobs.columns], axis=0)
        ids, left = jobs["gracc_id"].to_pylist(), tables.floats(jobs["left_queue_time"]).tolist()
        repeats = []
        for key in map(hash, zip(ids, left, filled.tolist(), strict=True)):
            repeats.append(key in seen)
            seen.add(key)
        return np.array(repeats, bool)

    drop(lake, is_repeat, since)
