"""`replay` and `distance`."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from corehours.api.call import Call, Day, Names, Paths, listed_names, listed_paths
from corehours.api.files import explaining_file_errors, safe_to_write, write_page
from corehours.api.listener import Listener
from corehours.api.table import Table
from corehours.config import StrPath
from corehours.core import periods
from corehours.core.errors import unknown_name
from corehours.render.text import count

if TYPE_CHECKING:
    from corehours.scheduling.workload import Workload

POLICY_NAMES = ("rotation", "star", "free-cores")
REPLAYED_POLICIES = ("recorded", *POLICY_NAMES)
SCHEDULERS = ("fcfs", "easy")
_FIELDS = ("submission_time", "starting_time", "finish_time")


@explaining_file_errors()
def replay(
    paths: Paths = (),
    *,
    queues: StrPath | None = None,
    policies: Names = (),
    scheduler: str = "easy",
    refresh: float = 60,
    out: StrPath | None = None,
    html: StrPath | None = None,
    source: str | None = None,
    day: Day = None,
    week: str | None = None,
    first: Day = None,
    last: Day = None,
    lake: StrPath | None = None,
    config: StrPath | None = None,
    raise_errors: bool = True,
    listener: Listener | None = None,
) -> Table:
    """Simulates a period under each queue policy, and gives a row of waits and utilisation for each.

    A path is an SWF file, a Batsim `_jobs.csv`, or history to ingest; without one, the lake is
    replayed. `queues` is a CSV file of queues. `policies` are among recorded, rotation, star and
    free-cores; they see the queues every `refresh` seconds. Each queue starts its jobs by
    `scheduler`: fcfs or easy. `out` is a folder for the schedules, and `html` a page to write.

    A large replay starts processes, so a script must call it under `if __name__ == "__main__"`.
    """
    from corehours.render import replay as rendering
    from corehours.scheduling import batsim, files
    from corehours.scheduling import replay as replaying

    period = periods.parse_period(day, week, first, last)
    chosen = _known("policy", policies, REPLAYED_POLICIES) or REPLAYED_POLICIES
    _known("scheduler", scheduler, SCHEDULERS)
    call, paths = Call(lake, config, listener), listed_paths(paths)
    jobs = _workload(call, paths, source, period)
    if not queues:
        jobs.fit_to_machine()
    sized = files.read_queues(os.fspath(queues), call.warn) if queues else jobs.observed_queues()
    schedules = replaying.replay(
        jobs, sized, chosen, backfills=scheduler == "easy", refresh_seconds=refresh
    )
    cpus = sum(queue.cpus for queue in sized)
    rows = [replaying.measures(jobs, schedule, cpus) for schedule in schedules]
    notes = rendering.notes(jobs, sized, rows, are_observed=not queues) + jobs.remarks
    result = Table(columns=list(rows[0]), rows=rows, notes=notes, warnings=call.warnings)
    with result.keeping_failure():
        inputs = [*paths, queues]
        if out:
            Path(out).mkdir(parents=True, exist_ok=True)
            for schedule in schedules:
                file = safe_to_write(
                    call.settings, Path(out, f"{schedule.policy}_jobs.csv"), inputs
                )
                batsim.write_jobs(file, jobs, schedule.start)
                result.files.append(file)
        if html:
            page = rendering.page(jobs, schedules, rows, cpus, notes)
            result.files.append(write_page(call.settings, html, page, inputs))
    return result.checked(raise_errors)


def _workload(
    call: Call, paths: Sequence[StrPath], source: str | None, period: periods.Period | None
) -> Workload:
    from corehours.reports.exporting import choose_for_replay
    from corehours.reports.selection import chosen_jobs
    from corehours.scheduling.workload import from_lake
    from corehours.scheduling.workload_file import read_workload

    is_one_file = len(paths) == 1 and os.path.isfile(paths[0])
    if is_one_file and (jobs := read_workload(os.fspath(paths[0]), period)):
        return jobs
    with (
        call.lake_with(paths, source) as (settings, source),
        chosen_jobs(settings, source, period) as database,
    ):
        choose_for_replay(database)
        return from_lake(database)


@explaining_file_errors()
def distance(
    a: StrPath, b: StrPath, *, types: Names = (), fields: Names = (), everything: bool = False
) -> Table:
    """Measures how far apart two schedules are: a row for each field, a column for each type.

    `a` and `b` are Batsim `_jobs.csv` files of the same jobs. `types` are among euclidean (the
    default), lateness (b minus a), normalized_euclidean and mean_lateness. `fields` are among
    submission_time, starting_time and finish_time (the default). `everything` takes all of both.
    """
    from corehours.scheduling.distance import MEASURES, distances

    types = _known("type", types, MEASURES) or ["euclidean"]
    fields = _known("field", fields, _FIELDS) or ["finish_time"]
    if everything:
        types, fields = list(MEASURES), list(_FIELDS)
    found, left_out = distances((os.fspath(a), os.fspath(b)), fields, types)
    reasons = {
        "in only one file": left_out.in_one,
        "in neither file (killed, failed or rejected)": left_out.in_neither,
    }
    return Table(
        columns=["field", *types],
        rows=[{"field": field, **values} for field, values in found.items()],
        warnings=[
            f"Left out {count(jobs, 'job')} that succeeded {why}."
            for why, jobs in reasons.items()
            if jobs
        ],
    )


def _known(what: str, names: Names, valid: Collection[str]) -> list[str]:
    """The names, each once. One that is not among `valid` is an error."""
    names = list(dict.fromkeys(listed_names(names)))
    for name in names:
        if name not in valid:
            raise unknown_name(what, name, valid)
    return names
