"""`advise`."""

import math
import os
from collections.abc import Iterable

from corehours.api.call import Call
from corehours.api.files import explaining_file_errors
from corehours.api.listener import Listener
from corehours.api.table import Table
from corehours.config import StrPath
from corehours.core.errors import CorehoursError, unknown_name
from corehours.render.text import cell, count


@explaining_file_errors()
def advise(
    *,
    seconds: float = 0,
    files: float = 0,
    files_per_hour: float = 0,
    cores: int = 1,
    memory_mb: float = 0,
    count: int = 1,
    jobs: StrPath | None = None,
    queues: StrPath | None = None,
    policy: str = "star",
    refresh: float = 0,
    why: bool = False,
    source: str | None = None,
    lake: StrPath | None = None,
    config: StrPath | None = None,
    listener: Listener | None = None,
) -> Table:
    """Chooses a queue for each of `count` like jobs, or for each job in the CSV file `jobs`.

    A job's length is `seconds`, or follows from `files` and `files_per_hour`. The queues come from
    the CSV file `queues`, else from the scheduler, else from history alone, and are read anew every
    `refresh` seconds. `policy` is rotation, star or free-cores. `why` adds a column with each
    queue's score, or the reason that the job does not fit it.
    """
    from corehours.lake.layout import NoLakeError
    from corehours.schedulers.queues import Request
    from corehours.scheduling import advice
    from corehours.scheduling.files import length_of, read_jobs
    from corehours.scheduling.policy import POLICIES

    amounts = (seconds, files, files_per_hour, memory_mb)
    if any(map(math.isnan, amounts)) or (files and not files_per_hour):
        raise CorehoursError(
            "Give the job's length as --seconds, or as --files and --files-per-hour."
        )
    if min(amounts) < 0 or min(cores, count) < 1:
        raise CorehoursError("Give cores and count from 1 up, and the other amounts from 0 up.")
    if policy not in POLICIES:
        raise unknown_name("policy", policy, POLICIES)
    request = Request(seconds or length_of(files, files_per_hour), cores, memory_mb)
    if jobs and (request != Request() or count > 1):
        raise CorehoursError(
            "--jobs describes the jobs by itself. Leave out the options for one job."
        )
    call = Call(lake, config, listener)
    requests: Iterable[tuple[str, Request]] = (
        read_jobs(os.fspath(jobs), call.warn)
        if jobs
        else ((str(n + 1), request) for n in range(count))
    )
    try:
        history = advice.queue_history(call.lake, source)
    except NoLakeError:
        history = {}
    live = advice.live_monitor(call.settings, source)
    monitor = advice.queue_reader(os.fspath(queues) if queues else None, live, history, call.warn)
    rows = list(advice.advise(requests, monitor, POLICIES[policy], history, refresh, why=why))
    columns = ["job_id", "queue", "score", "score_after"]
    columns += advice.OBSERVED if history else ()
    columns += ["why"] if why else ()
    result = Table(columns=columns, rows=rows, warnings=call.warnings)
    _add_remarks(result)
    return result


def _add_remarks(result: Table) -> None:
    if nowhere := [cell(row["job_id"]) for row in result.rows if row["queue"] is None]:
        hint = "" if "why" in result.columns else " --why gives the reasons."
        result.warnings.append(
            f"No queue fits {count(len(nowhere), 'job')}: {', '.join(nowhere[:10])}.{hint}"
        )
    if any(row["queue"] and row["score"] is None for row in result.rows):
        result.notes.append("Where no fitting queue has monitoring data, jobs go to each in turn.")
