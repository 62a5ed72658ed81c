"""The `reporting` file, whose `acct` records split a long job's usage at each midnight.

An interim record gives the usage since the one before it, and so does the final record, whose
start_time is the last interim record's end. Only `ru_*` and the peaks are still the whole job's.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core import tables
from corehours.core.tables import Ints, Mask
from corehours.schedulers.gridengine.fields import Fields
from corehours.schedulers.gridengine.record import CLOCK_SLACK_MS, ROUNDING_MS, Numbers
from corehours.schedulers.reader import INCREMENTS, Parsed, attribute_map

RECORD_TYPES = (
    "acct|new_job|job_log|job_done|queue|queue_consumable|host|host_consumable|sharelog|"
    "new_ar|ar_attribute|ar_log|ar_acct"
)
_RECORD = re.compile(
    rf'^\d{{10,16}}:(?:{RECORD_TYPES}):|^\{{"time": ?\d+, ?"type":'.encode(), re.MULTILINE
)
_INCREMENTAL_FIELDS = {"start_time", "cpu", "mem", "io", "iow", "ioops", "wallclock"}


def is_reporting_file(head: bytes) -> bool:
    """Whether a file's first bytes have a record of `reporting`, with colons or as JSON."""
    return bool(_RECORD.search(head))


def run_names(jobs: pa.Table) -> pa.ChunkedArray:
    """A name for each row that all records of its job on one host share. A parallel task has its own."""
    return pc.binary_join_element_wise(jobs["gracc_id"], jobs["pe_task"].fill_null(""), " ")


class AcctRecords:
    """Tells a chunk's interim records from its final ones, and makes the final ones whole jobs."""

    def __init__(
        self, fields: Fields, numbers: Numbers, is_reporting: Mask, *, rounds_run_time: bool
    ) -> None:
        """`rounds_run_time` says that ru_wallclock is cut to seconds, though the times are not."""
        self._fields, self._numbers = fields, numbers
        start, end, failed = numbers["start_time"], numbers["end_time"], numbers["failed"]
        # No exit status is -1, often unsigned.
        no_exit = is_reporting & ((numbers["exit_status"] < 0) | (numbers["exit_status"] > 2**31))
        # Some releases of Open Cluster Scheduler write no times instead, and no increments.
        self._is_interim = (failed == 0) & (no_exit | is_reporting & np.isnan(end))
        is_measured = numbers["ru_wallclock"] > 0
        # The master gave such a run up with no word from its host, and accounts nothing for it.
        self._is_abandoned = no_exit & (failed != 0) & ~is_measured
        has_ended = is_reporting & ~self._is_interim & ~self._is_abandoned & (end >= start)

        self._run = np.where(is_measured, numbers["ru_wallclock"], fields.number("wallclock"))
        started = end - np.round(self._run * 1000)
        submitted = np.nan_to_num(numbers["submission_time"]) - CLOCK_SLACK_MS
        # A job that ran for longer than its record says has had interim records.
        self._is_continued = (
            has_ended
            & (start - started > np.where(is_measured, ROUNDING_MS, CLOCK_SLACK_MS))
            & (started > np.maximum(submitted, 0))
        )
        # A job that was killed with no ru_wallclock may have begun before this record says.
        self._is_final = self._is_continued | has_ended & ~is_measured & (failed != 0)
        self._started_by = np.where(self._is_continued, started, np.nan)
        rounding_ms = 999 if rounds_run_time else 0
        self._started_from = np.where(is_measured, started - rounding_ms, submitted)

    def whole_numbers(self) -> Numbers:
        """The numbers as `accounting` has them. A job with interim records has no CPU time yet."""
        numbers, continued = dict(self._numbers), self._is_continued
        numbers["start_time"] = np.where(continued, self._started_by, numbers["start_time"])
        numbers["run_seconds"] = np.where(continued, self._run, numbers["run_seconds"])
        numbers["cpu"] = np.where(continued, np.nan, numbers["cpu"])
        for name in ("submission_time", "start_time", "end_time"):
            numbers[name] = np.where(self._is_abandoned, np.nan, numbers[name])
        for name in ("run_seconds", "cpu"):
            numbers[name] = np.where(self._is_abandoned, 0, numbers[name])
        return numbers

    def attributes(self, names: Sequence[str]) -> pa.Array:
        """The `attributes` column, without the values that cover only a job's last increment."""
        is_partial = self._is_continued | self._is_abandoned
        values: dict[str, Any] = {name: self._fields.text(name.lower()) for name in names}
        for name in names:
            if name.lower() in _INCREMENTAL_FIELDS:
                values[name] = pc.if_else(is_partial, None, values[name])
        return attribute_map(values, len(is_partial))

    def sort_out(self, parsed: Parsed, offsets: Ints) -> Parsed:
        """Takes the interim records out of the jobs, and lists the increments.

        `offsets` has the offset of every line, rejected or not.
        """
        lines = np.searchsorted(offsets, parsed.jobs["file_offset"].to_numpy())
        is_interim = self._is_interim[lines]
        is_increment = self._is_final[lines] | is_interim & (self._numbers["end_time"][lines] > 0)
        lines = lines[is_increment]
        columns = {
            "run": run_names(parsed.jobs.filter(is_increment)),
            "start_time": self._numbers["start_time"][lines],
            "end_time": self._numbers["end_time"][lines],
            "cpu_seconds": self._numbers["cpu"][lines],
            "is_final": self._is_final[lines],
            "started_from": self._started_from[lines],
            "started_by": self._started_by[lines],
            "file_offset": offsets[lines],
        }
        jobs = tables.select(parsed.jobs, ~is_interim) if is_interim.any() else parsed.jobs
        increments = tables.build(INCREMENTS, columns, len(lines))
        return Parsed(jobs, parsed.rejects, increments=increments)
