"""Which of an entrypoint's ads each line, or record, of its cluster belongs to."""

from collections.abc import Sequence
from itertools import groupby

import pyarrow as pa

from corehours.lake import query
from corehours.lake.sources import read_state
from corehours.reconciliation.workspace import Workspace
from corehours.schedulers import registry
from corehours.schedulers.scheduler import Scheduler


def link_lines_to_ads(work: Workspace, clusters: Sequence[str]) -> None:
    """Fills the table `links`: by job number, by directory, and failing both by what is left."""
    # A cluster that has not been read yet could have any scheduler.
    kinds = {read_state(work.lake, name).kind for name in clusters}
    schedulers = [s for s in registry.every() if s.blahp_name and (s.name in kinds or "" in kinds)]
    query.run(work.database, "lake/forwarding")
    work.run(
        "links",
        batch_systems=list(map(_traits, schedulers)),
        blahp_names=[each.blahp_name for each in schedulers],
        work_dir_attribute=registry.ENTRYPOINT.work_dir_attribute,
    )
    chosen = _one_to_one(work.table("numberless_candidates"))
    work.database.from_arrow(chosen).insert_into("links")
    runs = work.table("further_runs")
    chosen = runs.take(pa.array(_adding_up(runs, work.source.clock_tolerance_seconds), pa.int64()))
    work.database.from_arrow(chosen.drop_columns("lacking_seconds")).insert_into("links")


def _traits(scheduler: Scheduler) -> dict[str, str]:
    return {
        "scheduler": scheduler.name,
        "blahp_name": scheduler.blahp_name,
        "work_dir_attribute": scheduler.work_dir_attribute,
        "id_prefix": scheduler.ids.prefix,
        "id_separator": scheduler.ids.separator,
    }


def _adding_up(runs: pa.Table, tolerance: float) -> list[int]:
    """For each ad, runs that follow one another, if they make up just the wall time that it lacks."""
    taken: set[object] = set()
    chosen: list[int] = []
    for _, own in groupby(enumerate(runs.to_pylist()), lambda each: each[1]["ad_row"]):
        lines, wall, free_from = {}, 0, 0
        for number, run in own:
            line, lacking = (run["file_id"], run["file_offset"]), run["lacking_seconds"]
            fits = wall + run["line_wall"] <= lacking + tolerance
            if line not in taken and fits and (run["line_start"] or 0) >= free_from:
                lines[line], wall, free_from = number, wall + run["line_wall"], run["line_end"]
        if abs(wall - lacking) <= tolerance:
            taken.update(lines)
            chosen += lines.values()
    return chosen


def _one_to_one(candidates: pa.Table) -> pa.Table:
    """Takes each pair in turn, unless its ad or its line is in one that was taken before."""
    lines = zip(*(candidates[name].to_pylist() for name in ("file_id", "file_offset")), strict=True)
    taken: set[object] = set()
    chosen = []
    for number, (ad, line) in enumerate(zip(candidates["ad_row"].to_pylist(), lines, strict=True)):
        if ad not in taken and line not in taken:
            taken |= {ad, line}
            chosen.append(number)
    return candidates.take(pa.array(chosen, pa.int64()))
