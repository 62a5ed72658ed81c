"""What to say of a replay, and its page."""

from collections.abc import Sequence

import numpy as np

from corehours.lake.query import Row
from corehours.render.text import count
from corehours.schedulers.queues import Queue
from corehours.scheduling.replay import ACTUAL, RECORDED, Schedule, over_time
from corehours.scheduling.workload import Workload


def notes(
    workload: Workload, queues: Sequence[Queue], rows: Sequence[Row], *, are_observed: bool
) -> list[str]:
    """The lines below a replay's table: the queues' sizes, how far to trust it, and what is left out."""
    sizes = ", ".join(f"{queue.name} {queue.cpus:,}" for queue in queues)
    origin = " Sizes and limits come from the workload; --queues sets them." if are_observed else ""
    said = [f"CPUs: {sizes}.{origin}"]
    by_policy = {row["policy"]: row for row in rows}
    if RECORDED in by_policy and (error := by_policy[RECORDED]["start_error_seconds"]) is not None:
        simulated, real = (by_policy[name]["mean_wait_seconds"] for name in (RECORDED, ACTUAL))
        said.append(
            f"In their recorded queues, simulated jobs start {error:,.0f} s from their real starts "
            f"on average, and wait {simulated:,.0f} s where they really waited {real:,.0f} s. "
            "Trust a difference between policies only if it is well above that."
        )
    if workload.left_out:
        said.append(f"Left out {count(workload.left_out, 'job')} with no run time or no cores.")
    return said


def page(
    workload: Workload,
    schedules: Sequence[Schedule],
    rows: Sequence[Row],
    cpus: int,
    said: Sequence[str],
) -> str:
    """A page with the table, and charts of the waiting jobs and the utilisation under each policy."""
    from corehours.render import charts, html

    end = max(np.nanmax(schedule.start + workload.run, initial=1) for schedule in schedules)
    moments = np.linspace(workload.submit[0], end, 400)
    levels = {schedule.policy: over_time(workload, schedule, moments) for schedule in schedules}
    hours = (moments / 3600).tolist()
    drawn = {
        "Jobs waiting, by hours from the start": charts.lines(
            hours, {n: w.tolist() for n, (w, _) in levels.items()}, "jobs"
        ),
        "Utilisation, by hours from the start": charts.lines(
            hours,
            {n: (100 * used / max(cpus, 1)).tolist() for n, (_, used) in levels.items()},
            "percent of CPUs",
        ),
    }
    table = {"title": None, "columns": list(rows[0]), "rows": rows, "more": 0}
    section = {"title": None, "charts": drawn, "tables": [table], "footer": said, "is_empty": False}
    about = f"{count(len(workload.run), 'job')} under each policy."
    return html.page("report", title="Replay", about=about, headline=None, sections=[section])
