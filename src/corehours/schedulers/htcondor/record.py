"""From job ads to the job record, with what OSG's probe would make of each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.periods import DAY_MS
from corehours.core.tables import Floats, Mask, first_known, labels, mask
from corehours.schedulers.htcondor.attributes import Attributes
from corehours.schedulers.reader import LATEST_MS, Problems, attribute_map

_REMOVED, _COMPLETED = 3, 4
_SCHEDULER, _GRID, _PARALLEL, _LOCAL = 7, 9, 11, 12
_UNIVERSES = {
    1: "standard",
    5: "vanilla",
    _SCHEDULER: "scheduler",
    8: "mpi",
    _GRID: "grid",
    10: "java",
    _PARALLEL: "parallel",
    _LOCAL: "local",
    13: "vm",
}
_PROBE_CORES = ("MachineAttrCpus0", "MATCH_EXP_JOB_GLIDEIN_Cpus", "CpusProvisioned", "RequestCpus")
_VO_NAMES = ("x509UserProxyVOName", "x509UserProxyFirstFQAN", "orig_AuthTokenIssuer")
_PILOT_SITES = ("MachineAttrGLIDEIN_ResourceName0", "MATCH_EXP_JOBGLIDEIN_ResourceName")


def job_columns(ads: Attributes, problems: Problems, attributes: Sequence[str]) -> dict[str, Any]:
    """The job table's columns for these ads. An ad with a bad value is added to `problems`."""

    def checked(name: str) -> Floats:
        """A number that accounting needs: if absent it is NaN, but if unreadable it rejects the ad."""
        values = ads.number(name)
        if (unread := np.isnan(values) & ads.present(name)).any():
            undefined = mask(pc.equal(pc.ascii_lower(ads.written(name)), "undefined"))
            problems.add(unread & ~undefined, f"{name} is not a number")
        return values

    def moment(name: str) -> Floats:
        return problems.check_time(name, np.floor(checked(name)) * 1000)

    status, universe = checked("JobStatus"), ads.number("JobUniverse")
    problems.add(
        ~np.isnan(status) & (status != _REMOVED) & (status != _COMPLETED),
        "the job has not left the queue (JobStatus is neither 3 nor 4)",
    )
    wall = checked("RemoteWallClockTime")
    start = moment("JobStartDate")
    if np.isnan(start).any():
        start = first_known(start, moment("JobCurrentStartDate"))
    completion, last_change = moment("CompletionDate"), moment("EnteredCurrentStatus")
    cores, command = _cores(ads, wall), ads.text("Cmd")
    is_source, is_routed = ads.present("RoutedToJobId"), ads.present("RoutedFromJobId")
    is_local = (universe == _SCHEDULER) | (universe == _LOCAL)
    core_seconds = np.where(is_source, 0, wall * cores)
    held = np.where(is_local | is_source, 0, _held(ads, core_seconds, cores, universe))
    site = ads.first_filled(*_PILOT_SITES)
    by_signal, global_id = ads.flag("ExitBySignal"), ads.text("GlobalJobId")
    # Without a CompletionDate the probe sends no end, and GRACC makes one up.
    gracc_end = first_known(completion, np.clip(start + np.floor(wall) * 1000, 0, LATEST_MS))
    is_dagman = mask(pc.ends_with(command, "/condor_dagman"))
    is_dagman |= mask(pc.equal(command, "condor_dagman"))
    # A whole ad with wall time has a start. A table may only have left that column out.
    lacks_its_start = (
        (wall > 0) & (universe != _GRID) & ~ads.present("JobStartDate") & np.isnan(start)
    )
    skips = [
        (is_dagman, "DAGMan"),
        (is_source, "routed job's source"),
        (is_local, "local universe"),
        (_is_local_origin(ads, site), "local job"),
        (np.isnan(completion) & ~(start > DAY_MS) & ~lacks_its_start, "never started"),
    ]
    return {
        "scheduler": labels([], "htcondor", ads.count),
        "job_id": _job_id(ads, problems, global_id),
        "role": labels([(is_source, "routed_source")], "job", ads.count),
        "owner": ads.text("Owner"),
        "owner_group": ads.first_text("AcctGroup", "AccountingGroup"),
        "project": ads.text("ProjectName"),
        "vo": ads.first_filled(*_VO_NAMES),
        "queue": pa.array(_UNIVERSES.values()).take(
            pc.index_in(universe, pa.array(_UNIVERSES, pa.float64()))
        ),
        "host": _after_last_at(ads.text("LastRemoteHost")),
        "command": command,
        "arguments": ads.first_text("Arguments", "Args"),
        "status": labels(
            [(status == _REMOVED, "removed"), (status == _COMPLETED, "completed")], None, ads.count
        ),
        # Either can be left over from an earlier run.
        "exit_code": np.where(by_signal, np.nan, ads.number("ExitCode")),
        "exit_signal": np.where(by_signal, ads.number("ExitSignal"), np.nan),
        "submit_time": moment("QDate"),
        "start_time": start,
        "end_time": first_known(completion, last_change),
        "left_queue_time": np.fmax(completion, last_change),
        "cores": cores,
        "gpus": ads.number("RequestGpus"),
        "runs": ads.number("NumJobStarts"),
        "wall_seconds": wall,
        # CommittedTime stays 0 for a job that takes no slot, even when it succeeds.
        "evicted_seconds": np.where(
            is_local | is_source | (universe == _GRID),
            np.nan,
            np.maximum(wall - ads.number("CommittedTime"), 0),
        ),
        "cpu_seconds": _cpu_seconds(ads),
        "core_hours": core_seconds / 3600,
        "allocated_core_hours": held / 3600,
        "requested_seconds": first_known(
            ads.number("BatchRuntime"), ads.number("AllowedJobDuration")
        ),
        "requested_memory_mb": ads.number("RequestMemory"),
        "used_memory_mb": ads.number("MemoryUsage"),
        "routed": pa.array(is_routed),
        "grid_job_id": ads.text("GridJobId"),
        "gracc_id": pc.binary_join_element_wise("condor.", global_id, ""),
        "gracc_end_time": gracc_end,
        "gracc_resource_type": labels(
            [
                (ads.flag("GridMonitorJob"), "GridMonitor"),
                (mask(site.is_valid()), "Payload"),
            ],
            "Batch",
            ads.count,
        ),
        "gracc_skip": labels(skips, None, ads.count),
        "attributes": _attributes(ads, attributes, is_routed & (universe == _GRID)),
    }


def _attributes(ads: Attributes, asked: Sequence[str], is_forwarded: Mask) -> pa.Array:
    """Those asked for; and for a job that went to a cluster, the directory that both sides name."""
    kept = {name: ads.as_given(name) for name in asked}
    if not is_forwarded.any():
        return attribute_map(kept, ads.count)
    kept = {"Iwd": pc.if_else(is_forwarded, ads.text("Iwd"), None)} | kept
    # The other ads get what they would in a chunk of their own.
    rows = pa.array(np.arange(ads.count), mask=None if asked else ~is_forwarded)
    return attribute_map(kept, ads.count).take(rows)


def _whole_number(ads: Attributes, problems: Problems, name: str) -> pa.Array:
    written = ads.written(name)
    if not pc.ascii_is_decimal(written).false_count:
        return written
    values = ads.number(name)
    is_whole = (np.abs(values) < 2**53) & (values == np.floor(values))
    problems.add(ads.present(name) & ~is_whole, f"{name} is not a whole number")
    whole = np.where(is_whole, values, 0).astype(np.int64)
    return pa.array(whole, mask=~is_whole).cast(pa.string())


def _job_id(ads: Attributes, problems: Problems, global_id: pa.Array) -> pa.Array:
    cluster, proc = (_whole_number(ads, problems, name) for name in ("ClusterId", "ProcId"))
    job_id = pc.binary_join_element_wise(cluster, proc, ".")
    if job_id.null_count:
        within = pc.struct_field(pc.extract_regex(global_id, r"#(?P<id>\d+\.\d+)"), 0)
        return pc.coalesce(job_id, within, cluster)
    return job_id


def _after_last_at(slots: pa.Array) -> pa.Array:
    distinct = pc.dictionary_encode(slots)
    parts = pc.split_pattern(distinct.dictionary, "@", max_splits=1, reverse=True)
    return parts.values.take(pc.subtract(parts.offsets[1:], 1)).take(distinct.indices)


def _cores(ads: Attributes, wall: Floats) -> Floats:
    """The cores that the probe would report; where that is 0, the best that the ad still offers."""
    cores = np.full(ads.count, np.nan)
    for name in _PROBE_CORES:
        if np.isnan(cores).any():
            cores = first_known(cores, ads.integer(name))
    if (~(cores > 0)).any():
        slot_weight = np.round(ads.number("CumulativeSlotTime") / np.where(wall > 0, wall, np.nan))
        for offer in (ads.number("RequestCpus"), slot_weight, ads.number("OriginalCpus")):
            cores = np.where(~(cores > 0) & (offer >= 1), np.trunc(offer), cores)
    return cores


def _held(ads: Attributes, core_seconds: Floats, cores: Floats, universe: Floats) -> Floats:
    """The core-seconds of the slots that each job held, on all its hosts."""
    # Slot time follows a job that was resized, but is in cores only if the slot weight is.
    slot_time = ads.number("CumulativeSlotTime")
    in_cores = (slot_time > 0) & (ads.number("MachineAttrSlotWeight0") == cores)
    held = np.where(in_cores, slot_time, core_seconds)
    if (is_parallel := universe == _PARALLEL).any():
        held = held * np.where(is_parallel, np.fmax(ads.number("MinHosts"), 1), 1)
    return held


def _cpu_seconds(ads: Attributes) -> Floats:
    """User and system time: over all runs, like the wall time, where the ad is new enough to say."""
    user, system = (
        ads.first_number(f"CumulativeRemote{kind}Cpu", f"Remote{kind}Cpu")
        for kind in ("User", "Sys")
    )
    return first_known(user + system, user, system)


def _is_local_origin(ads: Attributes, pilot_site: pa.Array) -> Mask:
    """Which jobs the probe takes for the site's own, and does not send."""
    not_grid = mask(pc.not_equal(ads.text("GratiaJobOrigin"), "GRAM"))
    on_campus = mask(pc.ends_with(pilot_site, "-CF")) | mask(pc.ends_with(pilot_site, "-Flock"))
    return (not_grid & ~on_campus) | mask(pc.equal(pilot_site, "Local Job"))
