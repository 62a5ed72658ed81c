"""Takes back the rows of a dump that would count a run twice, beside another dump's.

That happens if one was read in the wrong zone, if one has local times in the hour that the clocks
repeat, or if one knows an array's tasks only by their own numbers.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.core.schema import PART_BITS
from corehours.core.tables import Mask
from corehours.ingestion.files import zones
from corehours.ingestion.files.opening import shown
from corehours.ingestion.reading import Reading
from corehours.ingestion.report import IngestResult
from corehours.lake.coverage_store import editing_ledgers
from corehours.lake.layout import Lake
from corehours.lake.sources import editing_state, read_state
from corehours.schedulers.reader import UnusableError

if TYPE_CHECKING:  # Every ingest imports this, and DuckDB is slow to load.
    from corehours.lake.query import Row


def drop_spoilt(lake: Lake, source: str, readings: Sequence[Reading]) -> int:
    """Refuses the files whose signs give a reason, and returns how many of their rows it removed."""
    dropped = 0
    for reading in readings:
        if not reading.refusal and (error := reading.reader.objection(reading.signs)):
            reading.refusal = error
            dropped += zones.drop_rows(lake, source, reading.known.id, error.is_spoilt)
    return dropped


def drop_repeats(
    lake: Lake,
    source: str,
    readings: Sequence[Reading],
    result: IngestResult,
    *,
    is_insisted_on: bool,
) -> int:
    """Returns how many rows it removed. With `is_insisted_on`, these readings' zone is the right one."""
    _note_forms(lake, source, readings)
    state, times = read_state(lake, source), [time for each in readings for time in each.times]
    has_others = len(readings) > 1 or any(each.follows_others for each in readings)
    if not (times and has_others and (state.zones or state.has_inexact_ids)):
        return 0
    from corehours.ingestion.landing import tidying

    first, last = (periods.from_ms(time).date() for time in (min(times), max(times)))
    spare, conflicts = _sorted_out(tidying.same_runs(lake, source, first, last), state.zones)
    dropped, read = tidying.drop_jobs(lake, source, spare), {str(r.known.id): r for r in readings}

    def doubt(file: str) -> tuple[bool, bool, int]:
        """Of two files, the one to doubt has local times, and is the newer unless that is insisted on."""
        place = [*read].index(file) if file in read else -1
        return file in state.zones, (file in read) != is_insisted_on, place

    for (file, other), rows in conflicts.items():
        is_settled = any(each in read and read[each].refusal for each in (file, other))
        if is_settled or doubt(file) <= doubt(other) or not read.keys() & {file, other}:
            continue
        hours = abs(rows[0]["shift_seconds"]) / 3600
        found = f"has the same jobs as {shown(rows[0]['other_file'])}, but {hours:g} hours apart"
        if file in read:
            read[file].refusal = UnusableError(
                f"{found}, so none of it has landed. Ingest it with the right --tz; or, if that was "
                "right and the other's wrong, add --again"
            )
            dropped += zones.drop_rows(lake, source, int(file), partial(_are_new, read[file]))
        else:
            dropped += _give_way(lake, source, rows)
            said = (
                f"{shown(rows[0]['file'])} {found}, so its zone was wrong. Those jobs now count "
                "once. For any others, ingest it with the right --tz and --again."
            )
            if is_insisted_on:
                result.warnings.append(said)
            else:
                result.fail(source, CorehoursError(said))
    return dropped


def _are_new(reading: Reading, rows: pa.Table) -> Mask:
    """Leaves out what a file gave before it grew, with the last record that it had then."""
    return np.asarray(rows["file_offset"].to_numpy() > (reading.known.checkpoint or -1))


def _note_forms(lake: Lake, source: str, readings: Sequence[Reading]) -> None:
    local = {str(each.known.id): each.reader.zone for each in readings if each.has_local_times}
    is_inexact = not all(each.reader.has_exact_ids for each in readings)
    if local or is_inexact:
        with editing_state(lake, source) as state:
            state.zones |= local
            state.has_inexact_ids |= is_inexact


def _sorted_out(
    rows: Sequence[Row], zone_of: Mapping[str, str]
) -> tuple[list[Row], dict[tuple[str, str], list[Row]]]:
    """The rows that are simply spare; and by pair of files, those that show a wrong zone."""
    spare, conflicts = [], defaultdict(list)
    for row in rows:
        if not (shift := row["shift_seconds"]):
            spare.append(row)
            continue
        file, other = (str(row[n] >> PART_BITS << PART_BITS) for n in ("file_id", "other_file_id"))
        earlier, later = sorted((row["ended"], row["ended"] + shift))
        # A job that lies wholly in the repeated hour is read as in its first pass.
        zone = zone_of.get(file if shift > 0 else other)
        if zone and _on_the_clock(earlier, zone) == _on_the_clock(later, zone):
            spare += [row] if shift > 0 else []
        elif zone_of.keys() & {file, other}:
            conflicts[file, other].append(row)
    return spare, conflicts


def _on_the_clock(seconds: int, zone: str) -> str:
    return f"{datetime.fromtimestamp(seconds, ZoneInfo(zone)):%F %T}"


def _give_way(lake: Lake, source: str, rows: Sequence[Row]) -> int:
    """Removes an earlier file's copies of these runs. A stream's time also becomes unknown again."""
    from corehours.ingestion.landing import tidying

    if rows[0]["file_id"] < 0:
        ends = [row["ended"] * 1000 for row in rows]
        with editing_ledgers(lake, source) as ledgers:
            for ledger in ledgers.values():
                ledger.withdraw([(min(ends), max(ends) + 1)])
    return tidying.drop_jobs(lake, source, rows)
