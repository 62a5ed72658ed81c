"""A run is a stretch of records with no long pause in it. Short runs at a file's end are suspect."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from corehours.core.periods import DAY_MS
from corehours.core.tables import Ints

_FEWEST_APART, _MOST_APART = 2, 20
"""How many records at a file's end may be taken for odd ones; more where the days are busy."""


class Run(NamedTuple):
    """The times of a run's first and last record, and how many records it has."""

    first: int
    last: int
    records: int


def of(times: Ints, longest_pause: float, earlier: Sequence[Sequence[int]] = ()) -> list[Run]:
    """Divides sorted times into runs at each longer pause, and joins them with `earlier` runs."""
    starts = np.flatnonzero(np.append(True, np.diff(times) > longest_pause))[: len(times)]
    stops = np.append(starts[1:], len(times))[: len(times)]
    found = np.column_stack([times[starts], times[stops - 1], stops - starts]).tolist()
    joined: list[Run] = []
    for run in sorted(Run(*each) for each in (*earlier, *found)):
        if joined and run.first - joined[-1].last <= longest_pause:
            first, last, records = joined.pop()
            run = Run(first, max(last, run.last), records + run.records)
        joined.append(run)
    return joined


def most_apart(runs: Sequence[Run]) -> int:
    """How many records at a file's end may have odd dates: a third of a busy day's, from 2 to 20."""
    busiest = max(run.records / (1 + (run.last - run.first) // DAY_MS) for run in runs)
    return max(_FEWEST_APART, min(int(busiest / 3), _MOST_APART))


def without_strays(runs: Sequence[Run]) -> list[Run]:
    """The runs, less the few records that stand apart at either end. One run is always left."""
    kept, most = list(runs), most_apart(runs)
    for end in (0, -1):
        dropped = 0
        while len(kept) > 1 and dropped + kept[end].records <= most:
            if end == 0 and all(run.records < kept[0].records for run in kept[1:]):
                break  # The first run is the largest, so it is the others that stand apart.
            dropped += kept.pop(end).records
    return kept
