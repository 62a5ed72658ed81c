"""Batsim's files: its `_jobs.csv` of any version, and its workloads."""

import re
from heapq import heappop, heappush
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from corehours.core.tables import Floats
from corehours.scheduling.sheets import BATSIM_ALIASES, Sheet
from corehours.scheduling.workload import Workload

_SHORTEST_DELAY = 0.001
"""In seconds. Batsim refuses a workload with a delay of 0."""


def read_workload(path: str) -> Workload:
    """The jobs of a schedule, on one queue as large as the highest resource that it names."""
    needed = ("job_id", "submission_time", "requested_number_of_resources", "execution_time")
    sheet = Sheet(
        path, needed, ("starting_time", "requested_time", "allocated_resources"), BATSIM_ALIASES
    )
    limit = sheet.number("requested_time")
    workload = Workload.of(
        sheet.text("job_id"),
        pa.repeat("all", sheet.rows),
        submit=sheet.number("submission_time"),
        start=sheet.number("starting_time"),
        run=sheet.number("execution_time"),
        cores=sheet.number("requested_number_of_resources"),
        requested_seconds=np.where(limit > 0, limit, np.nan),
        memory_mb=np.full(sheet.rows, np.nan),
    )
    if "allocated_resources" in sheet:
        ranges = " ".join(pc.unique(sheet.text("allocated_resources")).to_pylist())
        workload.cpus = max(map(int, re.findall(r"\d+", ranges)), default=-1) + 1
    return workload


def _walltimes(workload: Workload) -> Floats:
    """Batsim kills a job whose walltime equals its run time. -1 is no limit."""
    longest: Floats = np.maximum(workload.requested_seconds, workload.run + 1)
    return np.nan_to_num(longest, nan=-1)


def write_workload(file: Path, workload: Workload) -> None:
    """Writes the jobs as a workload for Batsim, each with a delay profile of its run time."""
    delays = np.maximum(workload.run, _SHORTEST_DELAY)
    columns = (workload.submit, workload.cores, _walltimes(workload), delays)
    jobs = [
        {"id": name, "subtime": submit, "res": cores, "profile": f"{run:.10g}"}
        | ({"walltime": limit} if limit > 0 else {})
        for name, submit, cores, limit, run in zip(
            workload.ids.to_pylist(), *(c.tolist() for c in columns), strict=True
        )
    ]
    profiles = {
        f"{run:.10g}": {"type": "delay", "delay": run} for run in np.unique(delays).tolist()
    }
    file.write_bytes(
        orjson.dumps({"nb_res": workload.peak_cores(), "jobs": jobs, "profiles": profiles})
    )


def write_jobs(file: Path, workload: Workload, start: Floats) -> None:
    """Writes a schedule as the `_jobs.csv` of Batsim 3 to 5. An unplaced job has empty times."""
    ran, rows = ~np.isnan(start), len(start)
    run, finish = np.where(ran, workload.run, np.nan), start + workload.run
    turnaround = finish - workload.submit
    columns = {
        "job_id": workload.ids,
        "workload_name": pa.repeat("w0", rows),
        "profile": workload.run,
        "submission_time": workload.submit,
        "requested_number_of_resources": workload.cores,
        "requested_time": _walltimes(workload),
        "success": ran.astype(np.int8),
        "final_state": pc.if_else(ran, "COMPLETED_SUCCESSFULLY", "REJECTED"),
        "starting_time": start,
        "execution_time": run,
        "finish_time": finish,
        "waiting_time": start - workload.submit,
        "turnaround_time": turnaround,
        "stretch": turnaround / np.where(run > 0, run, np.nan),
        "allocated_resources": _allocations(workload, start),
        "consumed_energy": np.full(rows, -1),
        "metadata": pa.nulls(rows, pa.string()),
    }
    table = pa.table(
        {
            name: pa.array(c, from_pandas=True) if isinstance(c, np.ndarray) else c
            for name, c in columns.items()
        }
    )
    pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(quoting_header="none"))


def _allocations(workload: Workload, start: Floats) -> pa.Array:
    """History does not say which cores a job had, so each gets some that were free."""
    starts, runs, widths = start.tolist(), workload.run.tolist(), workload.cores.tolist()
    named: list[str | None] = [None] * len(starts)
    free = [(0, 2**62)]
    held: list[tuple[float, list[tuple[int, int]]]] = []
    for job in np.lexsort((workload.run, start))[: np.count_nonzero(~np.isnan(start))].tolist():
        while held and held[0][0] <= starts[job]:
            for span in heappop(held)[1]:
                heappush(free, span)
        taken: list[tuple[int, int]] = []
        needed = widths[job]
        while needed:
            first, end = heappop(free)
            if end - first > needed:
                heappush(free, (first + needed, end))
                end = first + needed
            needed -= end - first
            if taken and taken[-1][1] == first:  # Adjacent ranges are written as one.
                first = taken.pop()[0]
            taken.append((first, end))
        heappush(held, (starts[job] + runs[job], taken))
        named[job] = " ".join(
            str(first) if end - first == 1 else f"{first}-{end - 1}" for first, end in taken
        )
    return pa.array(named, pa.string())
