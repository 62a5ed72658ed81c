"""The `--jobs` and `--queues` files."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from difflib import get_close_matches

import numpy as np

from corehours.core.errors import CorehoursError, unknown_name
from corehours.core.tables import Floats
from corehours.schedulers.queues import Queue, Request
from corehours.scheduling.sheets import Sheet

Warn = Callable[[str], object]

_JOB_COLUMNS = ("seconds", "files", "files_per_hour", "cores", "memory_mb")
_LIMITS = ("max_seconds", "max_memory_mb", "max_cores")
_MONITORED = (
    "waiting_jobs",
    "mean_run_seconds",
    "estimated_wait_seconds",
    "free_cores",
    "waiting_cores",
)


def _sheet(path: str, required: Sequence[str], optional: Sequence[str], warn: Warn) -> Sheet:
    """A misnamed column would otherwise be a limit that silently does not apply."""
    sheet = Sheet(path, required, optional)
    for name in sheet.ignored:
        if get_close_matches(name, [each for each in optional if each not in sheet], cutoff=0.85):
            raise unknown_name(f"column in {path}:", name, optional)
    if sheet.ignored:
        warn(f"Ignoring {', '.join(sheet.ignored)} in {path}. It can have: {', '.join(optional)}.")
    return sheet


def read_queues(path: str, warn: Warn) -> list[Queue]:
    """Reads a CSV file of queues. A blank or negative figure means no data, or no limit."""
    sheet = _sheet(path, ("queue", "cpus"), (*_LIMITS, *_MONITORED), warn)
    names = sheet.text("queue").to_pylist()
    if repeated := [name for name, count in Counter(names).items() if count > 1 or not name]:
        raise CorehoursError(
            f"{path} lists queue {repeated[0]!r} twice, or without a name. Give each one row."
        )
    if not names:
        raise CorehoursError(f"{path} lists no queue. Add a row for each.")
    queues = [
        Queue(name, int(cpus) if cpus > 0 else 0)
        for name, cpus in zip(names, sheet.number("cpus"), strict=True)
    ]
    for column in (*_LIMITS, *_MONITORED):
        for queue, value in zip(queues, sheet.number(column).tolist(), strict=True):
            if value >= 0:
                setattr(queue, column, value)
    return queues


def length_of(files: float, files_per_hour: float) -> float:
    """A job's seconds, from its files (at least one) and its rate. 0, for unknown, without a rate."""
    if not 0 < files_per_hour < math.inf:
        return 0
    return 3600 * (files if files > 0 else 1) / files_per_hour


def read_jobs(path: str, warn: Warn) -> list[tuple[str, Request]]:
    """Reads a CSV file of jobs: each one's id, and what it asks for."""
    sheet = _sheet(path, ("job_id",), _JOB_COLUMNS, warn)

    def column(name: str) -> Floats:
        if ((values := sheet.number(name)) < 0).any():
            raise CorehoursError(
                f"{path}, row {(values < 0).argmax() + 1}: {name} is negative. "
                "Leave it blank if unknown."
            )
        return np.nan_to_num(values)

    rows = zip(
        sheet.text("job_id").to_pylist(),
        *(column(name).tolist() for name in _JOB_COLUMNS),
        strict=True,
    )
    return [
        (name, Request(seconds or length_of(files, rate), max(math.ceil(cores), 1), memory))
        for name, seconds, files, rate, cores, memory in rows
    ]
