"""Moves records from one source to another, such that no reader sees one twice and a crash loses none.

A journal says what is being done. While it is there, readers wait, and the next writer finishes it.
"""

from collections.abc import Collection, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.config import Source
from corehours.core import schema, tables
from corehours.core.tables import Mask
from corehours.core.workers import thread_pool
from corehours.coverage.ledger import Ledger
from corehours.lake import manifest, renaming, survey
from corehours.lake.commit import drop, rows_at
from corehours.lake.coverage_store import Ledgers, editing_ledgers, read_ledgers
from corehours.lake.layout import Lake
from corehours.lake.places import RECORDS
from corehours.lake.sources import editing_state, read_state
from corehours.lake.stage import Stage

_PROVENANCE = pa.schema([tables.JOBS.field(name) for name in schema.PROVENANCE])


def move(lake: Lake, origin: str, target: Source, file_ids: Collection[int] = ()) -> None:
    """Gives `target` the rows of `origin` that came from its paths, or from these files."""
    _carry_out(lake, origin=origin, target=target.name, paths=target.path, ids=list(file_ids))


def rename(lake: Lake, old: str, new: str, *, is_configured: bool = False) -> None:
    """Gives a source a name that no other has. No other writer may be running.

    `is_configured` says that the config still has the old name.
    """
    _carry_out(lake, origin=old, target=new, is_renaming=True, is_configured=is_configured)


def remove(lake: Lake, source: str) -> None:
    """Deletes a source, with its records, checks and state."""
    _carry_out(lake, origin=source, target=None)


def _carry_out(lake: Lake, **plan: object) -> None:
    """Finishes any interrupted move, then writes this plan to the journal and carries it out."""
    with _moving(lake):
        _resume(lake)
        with lake.editing(lake.move_journal) as stored:
            stored.update(plan)
        _resume(lake)


def finish_interrupted(lake: Lake) -> None:
    """Finishes the move, rename or removal that a killed process left in the journal, if any."""
    with _moving(lake):
        _resume(lake)


@contextmanager
def _moving(lake: Lake) -> Iterator[None]:
    with lake.lock("moves"):
        lake.is_moving = True
        try:
            yield
        finally:
            lake.is_moving = False


def _resume(lake: Lake) -> None:
    """Does what the journal says, if there is one, and then deletes it."""
    if not (plan := lake.read_json(lake.move_journal)):
        return
    if plan.get("is_renaming"):
        renaming.rename(lake, plan["origin"], plan["target"], is_configured=plan["is_configured"])
    elif not plan["target"]:
        renaming.erase(lake, plan["origin"])
    elif plan["origin"] in lake.source_names():
        _move_rows(lake, plan)
    lake.remove(lake.move_journal)


def _move_rows(lake: Lake, plan: dict[str, Any]) -> None:
    origin, target = plan["origin"], Source(plan["target"], path=tuple(plan["paths"]))
    was = read_state(lake, origin)
    with editing_state(lake, target.name) as state:
        state.kind, state.named = state.kind or was.kind, True
        state.widen(was.times)
        state.pruned_before = max(state.pruned_before, was.pruned_before)
        state.thin_files = sorted({*state.thin_files, *was.thin_files})

    def is_moving(rows: pa.Table) -> Mask:
        paths = rows["file"].cast(pa.string())
        held = [path for path in pc.unique(paths).to_pylist() if target.holds(path)]
        files = rows["file_id"].to_numpy() >> schema.PART_BITS << schema.PART_BITS
        is_at_its_paths = tables.mask(pc.is_in(paths, pa.array(held, pa.string())))
        return is_at_its_paths | np.isin(files, plan["ids"])

    with thread_pool() as pool:
        _put_back_held(lake, pool, plan, was.kind)
        for table in RECORDS:
            places = [
                place
                for place in lake.places(table, origin)
                if any(is_moving(rows).any() for rows in rows_at(lake, place, _PROVENANCE))
            ]
            stage = Stage(lake, pool, table, target.name, was.kind)
            for place in places:
                for rows in rows_at(lake, place):
                    stage.add(rows.filter(is_moving(rows)))
            stage.finish()
            survey.commit(lake, target.name)
            for place in places:
                drop(lake, place, is_moving)
    _hand_over(lake, origin, target)


def _put_back_held(lake: Lake, pool: Executor, plan: dict[str, Any], kind: str) -> None:
    """Lands again the file that a killed move of format 1 had taken out of the lake, if any."""
    if (held := lake.move_journal.with_name("held")).exists():
        from corehours.lake import format_1

        table = plan["held"].partition("/")[0]
        stage = Stage(lake, pool, table, plan["origin"], kind)
        for rows in format_1.read(held, table):
            stage.add(rows)
        stage.finish()
        survey.commit(lake, plan["origin"])
        held.unlink()


def _hand_over(lake: Lake, origin: str, target: Source) -> None:
    """Gives `target` its share of the coverage. If `origin` has no record left, it gets everything."""
    with editing_state(lake, origin) as was:
        was.was_split = True
        was.roots = [root for root in was.roots if not target.holds(root)]
    had = read_ledgers(lake, origin)
    if any(manifest.read(lake, origin).files.values()):
        _divide_coverage(lake, origin, target.name, Ledger.joined(had.values()).looked)
    else:
        _add_coverage(lake, target.name, had)
        renaming.merge_checks(lake, origin, target.name)
        # A half-erased source cannot be moved again, so after a crash only the erasing goes on.
        with lake.editing(lake.move_journal) as plan:
            plan["target"] = None
        renaming.erase(lake, origin)


def _add_coverage(lake: Lake, source: str, more: Ledgers) -> None:
    with editing_ledgers(lake, source) as ledgers:
        for schedd, ledger in more.items():
            ledgers[schedd] = Ledger.joined([ledgers[schedd], ledger])


def _divide_coverage(lake: Lake, origin: str, target: str, looked: int) -> None:
    """Gives each source the coverage that its rows prove, as no ledger says which file covered what."""
    from corehours.lake import proven

    _add_coverage(lake, target, proven.ledgers(proven.extents(lake, target), looked))
    left = proven.ledgers(proven.extents(lake, origin), looked)
    with editing_ledgers(lake, origin) as ledgers:
        for schedd in left.keys() & ledgers.keys():
            left[schedd].lost = ledgers[schedd].lost
        ledgers.clear()
        ledgers.update(left)
