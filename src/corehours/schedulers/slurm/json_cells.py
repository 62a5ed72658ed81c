"""The members of a job in `sacct --json`, as the cells that `sacct --parsable2` would print."""

from typing import Any

JOB_COLUMNS = (
    "jobid jobidraw cluster user group account partition qos state exitcode submit start end "
    "elapsedraw timelimitraw reqcpus reqtres alloctres totalcpu nodelist workdir jobname comment"
).split()
STEP_COLUMNS = ["totalcpu", "tresusageintot"]

_NOT_SET = 0xFFFFFFFE
"""Slurm's NO_VAL. One more is its INFINITE."""
_OVERRIDING_STATES = ("RESIZING", "REQUEUED", "REVOKED")

Json = dict[str, Any]


def _number(value: Any) -> int | None:
    """Since Slurm 23.02, a number that may be absent is wrapped in an object."""
    if isinstance(value, dict):
        value = value["number"] if value["set"] and not value["infinite"] else None
    return None if value is None or value in (_NOT_SET, _NOT_SET + 1) else int(value)


def _cell(value: Any) -> str:
    return "" if value is None else str(value)


def _id(job: Json) -> str:
    array, parts = job["array"], job["het"]
    if array["job_id"] and (task := _number(array["task_id"])) is not None:
        return f"{array['job_id']}_{task}"
    if parts["job_id"]:
        return f"{parts['job_id']}+{_number(parts['job_offset']) or 0}"
    return str(array["job_id"] or job["job_id"])


def _state(job: Json) -> str:
    current = job["state"]["current"]
    if isinstance(current, str):
        return current
    return str(next((flag for flag in _OVERRIDING_STATES if flag in current), current[0]))


def _exit_code(outcome: Json) -> str:
    signal = outcome.get("signal") or {}
    number = _number(signal.get("id", signal.get("signal_id"))) or 0
    return f"{0 if number else max(_number(outcome.get('return_code')) or 0, 0)}:{number}"


def _resources(listed: list[Json] | None) -> str:
    return ",".join(
        f"{'/'.join(filter(None, (each['type'], each.get('name'))))}={each['count']}"
        for each in listed or ()
    )


def _microseconds(time: Json) -> int:
    return int(time["total"]["seconds"] * 10**6 + time["total"]["microseconds"])


def _duration(microseconds: int) -> str:
    seconds, milliseconds = divmod(microseconds // 1000, 1000)
    days, seconds = divmod(seconds, 86400)
    return (
        f"{days}-{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{milliseconds:03}"
    )


def job_cells(job: Json) -> list[str]:
    """A cell for each of JOB_COLUMNS."""
    time = job["time"]
    # Slurm 22.05 gives the job itself no CPU time.
    cpu = _microseconds(time) or sum(_microseconds(step["time"]) for step in job["steps"])
    cells = (
        _id(job),
        job["job_id"],
        job["cluster"],
        job["user"],
        job["group"],
        job["account"],
        job["partition"],
        job["qos"],
        _state(job),
        _exit_code(job["exit_code"]),
        _number(time["submission"]) or None,
        _number(time["start"]) or None,
        _number(time["end"]) or "Unknown",
        _number(time["elapsed"]),
        _number(time["limit"]),
        job["required"]["CPUs"],
        _resources(job["tres"]["requested"]),
        _resources(job["tres"]["allocated"]),
        _duration(cpu),
        job["nodes"],
        job["working_directory"],
        job["name"],
        job["comment"]["job"],
    )
    return list(map(_cell, cells))


def step_cells(step: Json) -> list[str]:
    """A cell for each of STEP_COLUMNS. What a step used is listed as `requested`."""
    used = step.get("tres", {}).get("requested", {}).get("total")
    return [_duration(_microseconds(step["time"])), _resources(used)]
