"""When each run was, how long, and on how many cores: all that core-hours rest on."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Floats, Ints, Mask, first_known, mask
from corehours.schedulers.reader import NeedsZoneError, Problems
from corehours.schedulers.slurm import times, values
from corehours.schedulers.slurm.command import COMMAND, refusal
from corehours.schedulers.slurm.fields import Fields
from corehours.schedulers.slurm.states import UNFINISHED

_MOST_CORES = 2**31


@dataclass
class Runs:
    """The rows of jobs, as arrays. Times are epoch seconds, and NaN is never."""

    submit: Floats
    start: Floats
    end: Floats
    wall: Floats
    cores: Floats
    states: list[str]
    """The distinct states, without any `by UID`."""
    state_places: Ints
    has_local_times: bool
    resized_twice: int = 0
    """How many rows repeated the time before their resize."""

    def is_in(self, *states: str) -> Mask:
        """Which rows have one of these states."""
        return _are_among(states, self.states, self.state_places)

    def time_columns(self) -> dict[str, Any]:
        """The job table's columns of times."""
        ends = dict.fromkeys(("end_time", "left_queue_time", "gracc_end_time"), self.end * 1000)
        return {"submit_time": self.submit * 1000, "start_time": self.start * 1000, **ends}


def _are_among(wanted: Collection[str], states: list[str], places: Ints) -> Mask:
    return np.asarray(np.array([state in wanted for state in states], bool)[places])


def has_ended(fields: Fields) -> Mask:
    """Which rows are not those of a job that still waits or runs."""
    states, places = _states(fields)
    is_unfinished = _are_among(UNFINISHED, states, places)
    lacks_end = mask(pc.equal(fields.cells("end"), b"Unknown"))
    return ~(is_unfinished | lacks_end)


def _states(fields: Fields) -> tuple[list[str], Ints]:
    encoded = fields.cells("state").dictionary_encode()
    texts = (cell.decode(errors="replace") for cell in encoded.dictionary.to_pylist())
    return [text.partition(" ")[0].upper() for text in texts], encoded.indices.to_numpy()


def read_runs(fields: Fields, zone: str, problems: Problems) -> Runs:
    """Reads rows that have ended. `zone` is that of any times without an offset."""
    cores = _cores(fields)
    wall = _elapsed(fields, cores)
    suspended = np.nan_to_num(fields.read("suspended", values.durations, repeats=True))
    (submit, start, end), has_local_times = _times(fields, zone, wall + suspended, problems)
    if not any(map(fields.has, ("elapsedraw", "elapsed", "cputimeraw", "cputime"))):
        wall = np.where(np.isnan(start), 0, end - start - suspended)
    start = np.where(_never_started(fields, wall), np.nan, start)
    problems.add(np.isnan(end), "End is not a time")
    problems.add(~(wall >= 0), "Elapsed is not a duration")
    problems.add(~(cores < _MOST_CORES), "AllocCPUS is not a number of CPUs")
    problems.add(np.isnan(start) & (wall > 0), "it has an Elapsed but no Start")
    runs = Runs(submit, start, end, wall, cores, *_states(fields), has_local_times)
    problems.add(runs.is_in(""), "State is empty")
    _count_resizes_once(fields, runs)
    return runs


def _elapsed(fields: Fields, cores: Floats) -> Floats:
    """The wall time, which leaves out any suspension."""
    if fields.has("elapsedraw"):
        return fields.read("elapsedraw", values.counts)
    if fields.has("elapsed"):
        return fields.read("elapsed", values.durations)
    held = fields.read("cputimeraw", values.counts), fields.read("cputime", values.durations)
    return first_known(*held) / np.maximum(cores, 1)


def _cores(fields: Fields) -> Floats:
    def listed(lists: pa.Array) -> Floats:
        return np.where(values.lengths(lists), values.counts(values.resource(lists, "cpu")), 0)

    for name in ("alloccpus", "ncpus"):
        if fields.has(name):
            return fields.read(name, values.counts, repeats=True)
    return fields.read("alloctres", listed, repeats=True)


def _never_started(fields: Fields, wall: Floats) -> Mask:
    """Old versions, and --truncate, give such a job a Start that is equal to its End."""
    is_idle, rows = np.zeros(fields.rows, bool), np.flatnonzero(wall == 0)
    for name, nothing in (("nodelist", b"None assigned"), ("alloctres", b""), ("alloccpus", b"0")):
        if fields.has(name):
            is_idle[rows] |= mask(pc.equal(fields.of_rows(rows).cells(name), nothing))
    return is_idle


def _times(
    fields: Fields, zone: str, lasted: Floats, problems: Problems
) -> tuple[list[Floats], bool]:
    """Each run's submission, start and end; and whether any needed the zone.

    `lasted` is how far apart the start and the end should be.
    """
    choices, has_local_times = [], False
    for name in ("Submit", "Start", "End"):
        cells = fields.cells(name.lower()) if fields.has(name.lower()) else None
        read = times.read(pa.repeat(b"", fields.rows) if cells is None else cells)
        if name == "End" and fields.rows > 2 and read.is_unreadable.all():
            example = fields.cells("end")[0].as_py().decode(errors="replace")[:40]
            raise refusal(f"has times such as {example!r}, which do not give the date in full")
        problems.add(read.is_unreadable, f"{name} is not a time")
        seconds = problems.check_time(name, read.seconds * 1000) / 1000
        read = read._replace(seconds=seconds, is_local=read.is_local & (seconds < 2**32))
        has_local_times |= bool(read.is_local.any())
        if not read.is_local.any():
            choices.append((seconds, seconds))
        elif zone:
            choices.append(before_and_after := times.readings(read, ZoneInfo(zone)))
            is_skipped = np.greater(*before_and_after)
            problems.add(is_skipped, f"{name} is a time that the clocks skipped in {zone}")
        else:
            raise NeedsZoneError(f"dump it with `{COMMAND}`")
    return times.settled(choices, lasted), has_local_times


def _count_resizes_once(fields: Fields, runs: Runs) -> None:
    """On Slurm 22.05 the row after a resize keeps the first Start, and so repeats that time.

    Its Submit is the moment of the resize, as is the End of the row before.
    """
    resized = runs.submit.copy()
    if not fields.has("submit") and (earlier := np.flatnonzero(runs.is_in("RESIZING"))).size:
        ids = fields.cells("jobid" if fields.has("jobid") else "jobidraw").dictionary_encode()
        jobs = ids.indices.to_numpy()
        for row in earlier.tolist():
            follows = (jobs == jobs[row]) & (runs.start == runs.start[row])
            follows &= runs.end > runs.end[row]
            resized[follows] = np.fmax(resized[follows], runs.end[row])
    repeats = (runs.start < resized) & (resized <= runs.end)
    runs.wall = np.where(repeats, np.maximum(runs.wall - (resized - runs.start), 0), runs.wall)
    runs.start = np.where(repeats, resized, runs.start)
    runs.resized_twice = int(repeats.sum())
