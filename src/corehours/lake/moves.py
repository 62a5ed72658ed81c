"""Moves rows from one source to another, such that no reader sees one twice and a crash loses none."""

import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corehours import schema, tables
from corehours.config import Source
from corehours.coverage.ledger import Ledger
from corehours.lake import coverage_store
from corehours.lake.commit import land, read_batches
from corehours.lake.coverage_store import Ledgers, editing_ledgers, read_ledgers
from corehours.lake.layout import Lake
from corehours.lake.sources import editing_state, read_state
from corehours.tables import Mask


def move(lake: Lake, origin: str, target: Source, file_ids: Collection[int] = ()) -> None:
    """Gives `target` the rows of `origin` that came from its paths, or from these files."""
    with lake.lock("moves"):
        _resume(lake)
        with lake.editing(_journal(lake)) as plan:
            plan.update(origin=origin, target=target.name, paths=target.path, ids=list(file_ids))
        _resume(lake)


def finish_interrupted(lake: Lake) -> None:
    if _journal(lake).exists():
        with lake.lock("moves"):
            _resume(lake)


def _journal(lake: Lake) -> Path:
    return lake.state_file("moves", "plan")


def _resume(lake: Lake) -> None:
    plan = lake.read_json(_journal(lake))
    if not plan:
        return
    origin, target = plan["origin"], Source(plan["target"], path=tuple(plan["paths"]))
    was = read_state(lake, origin)
    with editing_state(lake, target.name) as state:
        state.kind, state.named = state.kind or was.kind, True
        state.widen(was.times)
        state.thin_files = sorted({*state.thin_files, *was.thin_files})
    if "held" in plan:
        _divide(lake, plan, plan["held"], target, was.kind)
    for file in [*lake.job_files(origin), lake.rejects_file(origin)]:
        provenance = pa.schema([tables.JOBS.field(name) for name in schema.PROVENANCE])
        if any(_moving(rows, plan, target).any() for rows in read_batches(file, provenance)):
            name = str(file.relative_to(lake.root))
            with lake.editing(_journal(lake)) as stored:
                stored["held"] = name
            with lake.rewriting(file), lake.lock("swap"):
                file.replace(_journal(lake).with_name("held"))
            _divide(lake, plan, name, target, was.kind)
    hand_over(lake, origin, target)
    _journal(lake).unlink()


def _moving(rows: pa.Table, plan: dict[str, Any], target: Source) -> Mask:
    paths = rows["file"].cast(pa.string())
    held = [path for path in pc.unique(paths).to_pylist() if target.holds(path)]
    files = rows["file_id"].to_numpy() >> schema.PART_BITS << schema.PART_BITS
    return tables.mask(pc.is_in(paths, pa.array(held, pa.string()))) | np.isin(files, plan["ids"])


def _divide(lake: Lake, plan: dict[str, Any], name: str, target: Source, kind: str) -> None:
    """Lands each row of the file that was taken out of the lake, in one source or the other."""
    held = _journal(lake).with_name("held")
    if not held.exists():
        return
    is_jobs = name.startswith("jobs/")
    layout = tables.JOBS if is_jobs else tables.REJECTS
    key = schema.KEYS[kind] if is_jobs else schema.REJECT_KEY
    for source, wanted in ((plan["origin"], False), (target.name, True)):
        file = lake.root / name.replace(f"source={plan['origin']}/", f"source={source}/")
        rows = (t.filter(_moving(t, plan, target) == wanted) for t in read_batches(held, layout))
        land(lake, file, layout, key, rows, pq.read_metadata(held).num_rows)
    held.unlink()


def hand_over(lake: Lake, origin: str, target: Source) -> None:
    """If nothing is left of `origin`, what was known of it now describes `target`."""
    with editing_state(lake, origin) as was:
        was.roots = [root for root in was.roots if not target.holds(root)]
    had = read_ledgers(lake, origin)
    if lake.job_files(origin) or lake.rejects_file(origin).exists():
        _divide_coverage(lake, origin, target.name, Ledger.joined(had.values()).looked)
        return
    _add_coverage(lake, target.name, had)
    coverage_store.file_of(lake, origin).unlink(missing_ok=True)
    with lake.lock("swap"):
        for table in ("jobs", "rejects", "findings", "verdicts", "accepted"):
            shutil.rmtree(lake.root / table / f"source={origin}", ignore_errors=True)
    lake.state_file("sources", origin).unlink()


def _add_coverage(lake: Lake, source: str, more: Ledgers) -> None:
    with editing_ledgers(lake, source) as ledgers:
        for schedd, ledger in more.items():
            ledgers[schedd] = Ledger.joined([ledgers[schedd], ledger])


def _divide_coverage(lake: Lake, origin: str, target: str, looked: int) -> None:
    """A ledger does not say which file covered what, so each source gets what its rows prove."""
    from corehours.lake import proven

    _add_coverage(lake, target, proven.ledgers(proven.extents(lake, target), looked))
    left = proven.ledgers(proven.extents(lake, origin), looked)
    with editing_ledgers(lake, origin) as ledgers:
        for schedd in left.keys() & ledgers.keys():
            left[schedd].lost = ledgers[schedd].lost
        ledgers.clear()
        ledgers.update(left)
