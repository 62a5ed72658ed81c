"""Slurm's times, as epoch seconds. By default sacct prints local time and does not say the zone."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import product
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Floats, Mask, floats, mask
from corehours.schedulers.slurm.values import counts, lengths, where_given

_NEVER = pa.array([b"", b"0", b"Unknown", b"None", b"N/A"])
_LOCAL_LENGTH = len("2027-01-04T15:02:53")
_EPOCH_LENGTHS = (9, 10)
_QUARTER_HOUR = 900
"""Every zone changes its offset at a multiple of this."""


class Times(NamedTuple):
    """One column of times."""

    seconds: Floats
    """Since 1970, or for a local time, as if that were UTC. NaN if there is none."""
    is_local: Mask
    is_unreadable: Mask


def read(cells: pa.Array) -> Times:
    """Reads epoch seconds, and ISO 8601 with or without an offset."""
    length = lengths(cells)
    is_local, is_epoch = length == _LOCAL_LENGTH, np.isin(length, _EPOCH_LENGTHS)
    seconds = where_given(cells, is_epoch, counts)
    for given, zone in ((is_local, None), (length > _LOCAL_LENGTH, "UTC")):
        if given.any():
            seconds[given] = _from_iso(cells if given.all() else cells.filter(given), zone)
    is_unreadable = np.isnan(seconds)
    is_unreadable[is_unreadable] = ~mask(pc.is_in(cells.filter(is_unreadable), _NEVER))
    return Times(seconds, is_local & ~np.isnan(seconds), is_unreadable)


def _from_iso(cells: pa.Array, zone: str | None) -> Floats:
    with suppress(pa.ArrowInvalid):
        return floats(cells.view(pa.string()).cast(pa.timestamp("s", zone)).cast(pa.int64()))
    seconds = np.full(len(cells), np.nan)
    for row, cell in enumerate(cells.to_pylist()):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(cell.decode())
            if bool(moment.tzinfo) == bool(zone):
                seconds[row] = (moment if zone else moment.replace(tzinfo=UTC)).timestamp()
    return seconds


def readings(times: Times, zone: ZoneInfo) -> tuple[Floats, Floats]:
    """Each time by the offset before a change of the clocks, and by the offset after it.

    They differ only in the repeated hour, where the first is earlier, and in the skipped hour.
    """
    quarters, places = np.unique(
        times.seconds[times.is_local] // _QUARTER_HOUR, return_inverse=True
    )
    clocks = [datetime.fromtimestamp(q * _QUARTER_HOUR, UTC) for q in quarters.tolist()]
    before, after = times.seconds.copy(), times.seconds.copy()
    for fold, seconds in enumerate((before, after)):
        offsets = (
            clock.replace(tzinfo=zone, fold=fold).utcoffset() or timedelta() for clock in clocks
        )
        seconds[times.is_local] -= np.array([offset.total_seconds() for offset in offsets])[places]
    return before, after


def settled(choices: list[tuple[Floats, Floats]], lasted: Floats) -> list[Floats]:
    """Chooses among the `readings` of each job's submission, start and end.

    The right ones are in that order, and have start and end `lasted` apart. If all three are in the
    repeated hour, the first pass of it is taken.
    """
    chosen = [before for before, _ in choices]
    rows = np.flatnonzero(np.logical_or.reduce([before < after for before, after in choices]))
    if not len(rows):
        return chosen
    options = np.array(list(product(*([each[rows] for each in pair] for pair in choices))))
    submit, start, end = options[:, 0], options[:, 1], options[:, 2]
    disorder = (submit > start) * 1 + (start > end) + (submit > end)
    misfit = np.nan_to_num(np.abs(end - start - lasted[rows]))
    best = np.argmin(misfit + 600 * disorder, axis=0)
    for column, times in enumerate(chosen):
        times[rows] = options[best, column, np.arange(len(rows))]
    return chosen
