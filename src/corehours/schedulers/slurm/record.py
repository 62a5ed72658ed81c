"""From sacct's fields to the job record. Each run of a job is a record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Floats, Ints, first_known, labels, mask
from corehours.schedulers.reader import Problems, attribute_map
from corehours.schedulers.slurm import values
from corehours.schedulers.slurm.fields import Fields
from corehours.schedulers.slurm.layout import JOB_ID
from corehours.schedulers.slurm.privacy import without_exports
from corehours.schedulers.slurm.runs import Runs
from corehours.schedulers.slurm.states import STATES

READ_COLUMNS = frozenset(
    "jobid jobidraw cluster user group account partition qos state exitcode submit start end "
    "elapsed elapsedraw suspended cputime cputimeraw timelimit timelimitraw alloccpus ncpus reqcpus "
    "nnodes ntasks reqmem reqtres alloctres totalcpu usercpu systemcpu maxrss averss tresusageintot "
    "nodelist workdir jobname".split()
)
_KEPT_ATTRIBUTES = ("QOS", "WorkDir")
_MIB = 2**20


@dataclass
class Steps:
    """The steps of some jobs."""

    fields: Fields
    jobs: Ints
    """For each step, the row number of its job."""


def job_columns(
    fields: Fields, runs: Runs, steps: Steps, problems: Problems, attributes: Sequence[str]
) -> dict[str, Any]:
    """The job table's columns. A job with a bad value is added to `problems`."""
    rows, has_started = fields.rows, ~np.isnan(runs.start)
    hours = runs.wall * runs.cores / 3600
    job_id, gracc_id = _ids(fields, problems)
    owner = fields.label("user")
    problems.add(~mask(owner.is_valid()), "User is empty")
    return {
        "scheduler": labels([], "slurm", rows),
        "job_id": job_id,
        "role": labels([], "job", rows),
        "owner": owner,
        "owner_group": fields.label("group"),
        "project": fields.label("account"),
        "queue": fields.label("partition"),
        "host": _first_node(fields.label("nodelist")),
        "command": fields.text("jobname"),
        **_outcome(fields, runs),
        **runs.time_columns(),
        "cores": first_known(np.where(has_started, runs.cores, _asked_cores(fields)), runs.cores),
        "gpus": _from_resources(fields, values.gpus),
        "wall_seconds": runs.wall,
        "cpu_seconds": np.where(has_started, _cpu_seconds(fields, steps), 0),
        "core_hours": hours,
        "allocated_core_hours": hours,
        "requested_seconds": first_known(
            fields.read("timelimitraw", values.counts, repeats=True) * 60,
            fields.read("timelimit", values.durations, repeats=True),
        ),
        "requested_memory_mb": _memory(fields, runs.cores) / _MIB,
        "used_memory_mb": _peak_memory(steps, rows) / _MIB,
        "gracc_id": gracc_id,
        "gracc_resource_type": labels([], "Batch", rows),
        "gracc_skip": labels([(~has_started, "never started")], None, rows),
        "attributes": _attributes(fields, attributes),
    }


def _ids(fields: Fields, problems: Problems) -> tuple[pa.Array, pa.Array]:
    """The id that users know, such as `32_1`; and `slurm:CLUSTER.NUMBER`, with the job's own number."""
    shown, raw = fields.text("jobid"), fields.text("jobidraw")
    shown = shown if fields.has("jobid") else raw
    if not mask(pc.ascii_is_decimal(shown)).all():
        is_an_id = mask(pc.match_substring_regex(shown, f"^{JOB_ID}$"))
        problems.add(~is_an_id, "JobID is not a job's id")
        # Tasks that never started share a row, and each form of dump writes their range otherwise.
        if mask(pc.match_substring(shown, "[")).any():
            shown = pc.replace_substring_regex(shown, r"_\[.*", "")
    cluster = fields.text("cluster").fill_null("")
    return shown, pc.binary_join_element_wise("slurm:", cluster, ".", pc.coalesce(raw, shown), "")


def _first_node(lists: pa.Array) -> pa.Array:
    """From lists such as `node[01-04],gpu1`."""
    first = r"^([^\[,]*)(?:\[(\d+)[^\]]*\]([^\[,]*))?.*"
    nodes = pc.replace_substring_regex(lists.dictionary, first, r"\1\2\3", max_replacements=1)
    return pc.if_else(pc.equal(nodes, "None assigned"), None, nodes).take(lists.indices)


def _outcome(fields: Fields, runs: Runs) -> dict[str, Any]:
    def part(number: int) -> Callable[[pa.Array], Floats]:
        def read(codes: pa.Array) -> Floats:
            found = pc.extract_regex(codes, r"^(?P<code>\d+):(?P<signal>\d+)$")
            return values.counts(pc.struct_field(found, number).fill_null(b""))

        return read

    code, signal = (fields.read("exitcode", part(number), repeats=True) for number in (0, 1))
    # Without a code or a signal, the job's own program was not what failed.
    has_exited = runs.is_in("COMPLETED") | runs.is_in("FAILED") & ((code > 0) | (signal > 0))
    known = [STATES.get(state, STATES["FAILED"]) for state in runs.states]
    statuses = pa.array([*(state.status for state in known), "completed"], pa.string())
    places = np.where(has_exited, len(known), runs.state_places)
    return {
        "status": statuses.take(places),
        "exit_code": np.where(has_exited & ~(signal > 0), code, np.nan),
        "exit_signal": np.where(signal > 0, signal, np.nan),
        "failed_code": np.array([*(state.code for state in known), 0], float)[places],
    }


def _from_resources(fields: Fields, read: Callable[[pa.Array], Floats]) -> Floats:
    """A value from what each job was given or, if it never started, from what it asked for."""
    given = fields.read("alloctres", read, repeats=True)
    if not np.isnan(given).any():
        return given
    return first_known(given, fields.read("reqtres", read, repeats=True))


def _asked_cores(fields: Fields) -> Floats:
    def cpus(lists: pa.Array) -> Floats:
        return values.counts(values.resource(lists, "cpu"))

    asked = fields.read("reqcpus", values.counts, repeats=True)
    return asked if fields.has("reqcpus") else fields.read("reqtres", cpus, repeats=True)


def _memory(fields: Fields, cores: Floats) -> Floats:
    """The whole job's, in bytes, as `seff` takes it."""
    listed = _from_resources(
        fields, lambda lists: values.sizes(values.resource(lists, "mem"), _MIB)
    )
    if not (fields.has("reqmem") and np.isnan(listed).any()):
        return listed
    # Before Slurm 21.08, it ends in `c` for each CPU or `n` for each node.
    cells = fields.cells("reqmem")
    asked = values.sizes(pc.ascii_rtrim(cells.view(pa.string()), "cn").view(pa.binary()), _MIB)
    times = np.select(
        [mask(pc.ends_with(cells, "c")), mask(pc.ends_with(cells, "n"))],
        [cores, fields.read("nnodes", values.sizes)],
        1,
    )
    return first_known(listed, np.where(asked > 0, asked * times, np.nan))


def _cpu_seconds(fields: Fields, steps: Steps) -> Floats:
    """A job's row has the sum of its steps, but 0 if sacct was told to leave those out."""

    def total(of: Fields) -> Floats:
        if of.has("totalcpu"):
            return of.read("totalcpu", values.durations)
        return of.read("usercpu", values.durations) + of.read("systemcpu", values.durations)

    own = total(fields)
    is_lacking = ~(own > 0)
    asked = np.flatnonzero(is_lacking[steps.jobs])
    of_steps = total(steps.fields.of_rows(asked))
    jobs, of_steps = steps.jobs[asked][of_steps >= 0], of_steps[of_steps >= 0]
    summed = np.bincount(jobs, of_steps, fields.rows).round(3)
    # Nothing runs on no CPU time at all: it was not measured, as after a node's failure.
    return np.where(is_lacking, np.where(summed > 0, summed, np.nan), own)


def _peak_memory(steps: Steps, jobs: int) -> Floats:
    """The most that any step's tasks held together, in bytes, as far as the dump's columns say."""
    fields = steps.fields
    used = fields.read("tresusageintot", lambda lists: values.sizes(values.resource(lists, "mem")))
    if np.isnan(used).any():
        tasks = fields.read("ntasks", values.sizes)
        largest = fields.read("maxrss", values.sizes)
        used = first_known(
            used, fields.read("averss", values.sizes) * tasks, largest * tasks, largest
        )
    peak = np.zeros(jobs)
    np.fmax.at(peak, steps.jobs, used)
    return np.where(peak > 0, peak, np.nan)  # A short step ends before it is first measured.


def _attributes(fields: Fields, asked: Sequence[str]) -> pa.Array:
    kept = {name: fields.text(name.lower()) for name in (*_KEPT_ATTRIBUTES, *asked)}
    kept = {name: column for name, column in kept.items() if fields.has(name.lower())}
    for name in kept:
        if name.lower() == "submitline":
            lines = (line and without_exports(line) for line in kept[name].to_pylist())
            kept[name] = pa.array(lines, pa.string())
    return attribute_map(kept, fields.rows)
