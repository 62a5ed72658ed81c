"""Finds a run that two dumps give under different keys, so that it does not count twice.

That happens if one was read in the wrong zone, if one has local times in the hour that the clocks
repeat, or if one knows an array's tasks only by their own numbers.
"""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from corehours.core import periods
from corehours.core.schema import PART_BITS
from corehours.ingestion.files import zones
from corehours.ingestion.reading import Reading
from corehours.lake.layout import Lake
from corehours.lake.sources import editing_state, read_state
from corehours.schedulers.reader import UnusableError


def drop_repeats(lake: Lake, source: str, readings: Sequence[Reading]) -> int:
    """Returns how many rows it removed. A file whose zone disagrees with another's is refused."""
    is_inexact = any(each.has_local_times or not each.reader.has_exact_ids for each in readings)
    state = read_state(lake, source)
    if is_inexact and not state.has_inexact_keys:
        with editing_state(lake, source) as stored:
            stored.has_inexact_keys = True
    times = [time for reading in readings for time in reading.times]
    has_others = len(readings) > 1 or any(each.follows_others for each in readings)
    if not (times and has_others and (is_inexact or state.has_inexact_keys)):
        return 0
    from corehours.ingestion.landing import tidying

    first, last = (periods.from_ms(time).date() for time in (min(times), max(times)))
    dropped = 0
    while (found := tidying.same_runs(lake, source, first, last)).num_rows:
        conflicts = found.filter(found["is_in_another_zone"])
        if not (refused := _refuse_one(conflicts, readings)):
            return dropped + tidying.drop_jobs(
                lake, source, found.filter(pc.invert(found["is_in_another_zone"]))
            )
        dropped += zones.drop_rows(lake, source, refused.known.id)
    return dropped


def _refuse_one(conflicts: pa.Table, readings: Sequence[Reading]) -> Reading | None:
    """Refuses one of the files just read that has another's jobs at other times, and returns it.

    A file with local times is refused before one whose times are sure.
    """
    by_file = {
        row[own] >> PART_BITS: row[other]
        for row in conflicts.group_by(["file_id", "other_file_id", "file", "other_file"])
        .aggregate([])
        .to_pylist()
        for own, other in (("file_id", "other_file"), ("other_file_id", "file"))
    }
    suspects = [r for r in readings if r.known.id >> PART_BITS in by_file and not r.refusal]
    if not suspects:
        return None
    refused = max(
        reversed(suspects), key=lambda each: (not each.known.checkpoint, each.has_local_times)
    )
    other, hours = (
        by_file[refused.known.id >> PART_BITS],
        conflicts["shift_seconds"][0].as_py() / 3600,
    )
    refused.refusal = UnusableError(
        f"has the same jobs as {other}, but {hours:g} hours apart, so one of the two is not in the "
        "zone that was given. None of it has landed. Ingest it with the right --tz; or, if the "
        "other was wrong, ingest that with the right --tz and --again"
    )
    return refused
