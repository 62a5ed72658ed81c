"""What `lake prune` and `lake forget` took out stays out, however often it is read again."""

from collections.abc import Callable
from datetime import date
from functools import cache

import numpy as np
import pyarrow as pa

from corehours.core import periods, tables
from corehours.core.tables import Floats, Mask
from corehours.lake import scrubbing
from corehours.lake.description import read_description
from corehours.lake.forgotten import Forgotten
from corehours.lake.layout import Lake
from corehours.lake.sources import kept_since


def latest_times(rejects: pa.Table) -> Floats:
    """The latest that each reject's job may have ended: its own time, or a day after its neighbour's."""
    own, near = (tables.floats(rejects[name]) for name in ("end_time", "near_time"))
    return tables.first_known(own, near + periods.DAY_MS)


class Admission:
    """Keeps pruned days and forgotten people out of the rows that are about to land."""

    def __init__(self, lake: Lake) -> None:
        self._forgotten = Forgotten(read_description(lake).forgotten)
        self._kept_since = cache(lambda source: kept_since(lake, source))

    def jobs(self, source: str, rows: pa.Table) -> pa.Table:
        """The jobs without those of pruned days, and with forgotten people's details replaced."""
        kept = self._unpruned(source, rows, tables.record_times)
        return scrubbing.jobs(self._forgotten, kept)[0]

    def rejects(self, source: str, rows: pa.Table) -> pa.Table:
        """The rejects without those of pruned days, and with forgotten people's details taken out."""
        kept = self._unpruned(source, rows, latest_times)
        return scrubbing.rejects(self._forgotten, kept)

    def refuses_ads(self, source: str, jobs: pa.Table) -> Mask:
        """Which jobs' ads must not be kept: those of pruned days, and those of forgotten people.

        An ad with the person's name replaced would be of no use to the probe.
        """
        _, is_forgotten = scrubbing.jobs(self._forgotten, jobs)
        return is_forgotten | self._is_pruned(source, tables.record_times(jobs))

    def _unpruned(
        self, source: str, rows: pa.Table, times: Callable[[pa.Table], Floats]
    ) -> pa.Table:
        if self._kept_since(source) == date.min:
            return rows
        return rows.filter(~self._is_pruned(source, times(rows)))

    def _is_pruned(self, source: str, times: Floats) -> Mask:
        return np.asarray(times < (self._kept_since(source) - periods.EPOCH).days * periods.DAY_MS)
