"""From accounting fields to the job record, with what OSG's probe made of each line."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.periods import DAY_MS
from corehours.core.tables import Floats, Mask, labels, mask
from corehours.schedulers.gridengine.category import requests
from corehours.schedulers.gridengine.fields import Fields
from corehours.schedulers.reader import Problems, attribute_map

WHOLE_NUMBERS = (
    "job_number submission_time start_time end_time failed exit_status slots task_number"
).split()
FRACTIONS = "ru_wallclock cpu maxvmem".split()
TEXTS = "qname hostname group owner job_name project category pe_taskid".split()

ROUNDING_MS = 2000
"""How far a run time in whole seconds can be from the job's end less its start."""
CLOCK_SLACK_MS = 30_000
"""Allowed between the master's clock and a host's. No interim record comes so soon after a start."""

Numbers = dict[str, Floats]

_KILLED = (37, 100)
_REQUEUED = (24, 25)
_HIGHEST_FAILED_CODE = 999


def checked_numbers(fields: Fields, problems: Problems) -> Numbers:
    """The numeric fields that every record needs. A line with a bad one is rejected.

    Times are in epoch milliseconds, and `run_seconds` is added.
    """
    numbers = {name: fields.number(name) for name in (*WHOLE_NUMBERS, "ru_wallclock", "cpu")}
    for name, values in numbers.items():
        problems.add(np.isnan(values), f"{name} is not a number")
    for name in ("job_number", "task_number", "slots", "failed"):
        values, highest = numbers[name], _HIGHEST_FAILED_CODE if name == "failed" else 2**32
        problems.add((values < 0) | (values > highest), f"{name} is out of range")
        problems.add(values != np.floor(values), f"{name} is not a whole number")
    for name in ("submission_time", "start_time", "end_time"):
        numbers[name] = problems.check_time(name, milliseconds(numbers[name]))
    return numbers | {"run_seconds": _run_seconds(fields, numbers)}


def _run_seconds(fields: Fields, numbers: Numbers) -> Floats:
    """Each job's run time: ru_wallclock, unless that is 0 because its shepherd was killed with it."""
    wall, start = numbers["ru_wallclock"], numbers["start_time"]
    life = numbers["end_time"] - start
    is_lacking = (wall == 0) & (life >= ROUNDING_MS) & (start > DAY_MS)
    if not is_lacking.any():
        return wall
    # Some releases add up `wallclock` over a parallel job's tasks.
    observed = fields.number("wallclock")
    observed = np.where(observed > 0, observed, np.inf)
    return np.where(is_lacking, np.minimum(observed, life / 1000), wall)


def time_columns(numbers: Mapping[str, Floats]) -> dict[str, Any]:
    """The job table's columns of times, from `checked_numbers`."""
    return {
        "submit_time": numbers["submission_time"],
        "start_time": numbers["start_time"],
        **dict.fromkeys(("end_time", "left_queue_time", "gracc_end_time"), numbers["end_time"]),
    }


def job_columns(
    fields: Fields, numbers: Mapping[str, Floats], attributes: Sequence[str]
) -> dict[str, Any]:
    """The job table's columns, from the fields and their `checked_numbers`."""
    start, failed, slots = numbers["start_time"], numbers["failed"], numbers["slots"]
    wall, rows = numbers["run_seconds"], len(slots)
    job, host = _digits(numbers["job_number"]), fields.text("hostname")
    job_and_task = pc.binary_join_element_wise(job, _digits(numbers["task_number"]), ".")
    pe_task = _unless_none(fields.label("pe_taskid"))
    is_task = mask(pe_task.is_valid())
    hours = core_hours(wall, slots, is_task)
    asked = requests(fields.label("category"))
    return {
        "scheduler": labels([], "gridengine", rows),
        "job_id": pc.if_else(numbers["task_number"] > 0, job_and_task, job),
        "role": labels([(is_task, "task")], "job", rows),
        "owner": fields.label("owner"),
        "owner_group": fields.label("group"),
        "project": _unless_none(fields.label("project")),
        "queue": fields.label("qname"),
        "host": host,
        "command": fields.text("job_name"),
        "status": labels(
            [
                (failed == 0, "completed"),
                (np.isin(failed, _KILLED), "removed"),
                (np.isin(failed, _REQUEUED), "requeued"),
            ],
            "failed",
            rows,
        ),
        "exit_code": np.where(np.isnan(start), np.nan, numbers["exit_status"]),
        "failed_code": failed,
        **time_columns(numbers),
        "cores": slots,
        "gpus": asked.gpus,
        "wall_seconds": wall,
        "cpu_seconds": numbers["cpu"],
        "core_hours": hours,
        "allocated_core_hours": hours,
        "requested_seconds": asked.seconds,
        "requested_memory_mb": asked.memory_mb_per_slot * slots,
        "used_memory_mb": fields.number("maxvmem") / 2**20,
        "pe_task": pe_task.dictionary_decode(),
        "gracc_id": pc.binary_join_element_wise("SGE", host, job_and_task, ":"),
        "gracc_resource_type": labels([], "Batch", rows),
        "gracc_skip": labels([(~(start > DAY_MS), "never started")], None, rows),
        "attributes": attribute_map({n: fields.text(n.lower()) for n in attributes}, rows),
    }


def core_hours(wall: Floats, slots: Floats, is_task: Mask) -> Floats:
    """Wall time times slots, in hours. A parallel task gets 0: its job's line counts all the slots."""
    return np.where(is_task, 0, wall * slots / 3600)


def milliseconds(times: Floats) -> Floats:
    """Times as epoch milliseconds. Dialects write s, ms or µs, and an upgrade mixes them in a file."""
    if not (times > 1e11).any():
        return times * 1000
    return np.select([times > 1e14, times > 1e11], [np.floor(times / 1000), times], times * 1000)


def _digits(whole: Floats) -> pa.Array:
    with np.errstate(invalid="ignore"):  # Lines with no such number are rejected.
        return pa.array(whole.astype(np.int64)).cast(pa.string())


def _unless_none(values: pa.Array) -> pa.Array:
    none = pc.index(values.dictionary, "NONE").as_py()
    codes = values.indices.fill_null(none).to_numpy()
    return pa.DictionaryArray.from_arrays(codes, values.dictionary, codes == none, safe=False)
