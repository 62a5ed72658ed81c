"""Writes what would mend a period: per-job files for the probe, and a list for a ticket to OSG."""

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from corehours.core import periods
from corehours.lake import ad_store, query, resends, survey, views
from corehours.lake.damage import Damage
from corehours.lake.layout import Lake
from corehours.lake.writing import writing_to
from corehours.reconciliation.remedies.originals import has_an_ad, originals

TICKET_CAUSES = (
    "duplicate_in_gracc",
    "cores_differ",
    "wall_differs",
    "time_differs",
    "site_differs",
    "vo_differs",
    "no_cores",
    "double_counted",
    "unexpected_in_gracc",
)
TICKET_COLUMNS = (
    "gracc_index document_id gracc_id probe cause gracc_cores local_cores gracc_wall_seconds "
    "local_wall_seconds gracc_end local_end note"
).split()

RECENT = timedelta(days=3)
"""Long enough for someone to hand the files to the probe, over a weekend too."""
WRITTEN, ALREADY = "written", "already written"
_AT_ONCE = 50_000


class Outcome(NamedTuple):
    """What became of a missing job: written to `file`, already written, or the reason why not."""

    source: str
    job_id: str
    outcome: str
    file: str | None = None
    note: str | None = None


def _with_cause(findings: pa.Table, *causes: str) -> pa.Table:
    return findings.filter(pc.is_in(findings["cause"], pa.array(causes)))


def ticket_rows(findings: pa.Table) -> list[query.Row]:
    """A row for each document that only OSG can mend. One that is found on two days is listed once."""
    rows = _with_cause(findings, *TICKET_CAUSES).select(TICKET_COLUMNS).to_pylist()
    by_document = {(row["gracc_index"], row["document_id"] or n): row for n, row in enumerate(rows)}
    return list(by_document.values())


def write_missing(
    lake: Lake, findings: pa.Table, quarantined: Set[str], folder: Path, *, again: bool
) -> Iterator[Outcome]:
    """`findings` must be fresh: resending a job that has since arrived can make a duplicate.

    So can writing one twice, so those that were written recently are left out, unless `again`.
    """
    columns = ["source", "day", "job_id", "gracc_id", "local_end", "note"]
    missing, now = _with_cause(findings, "missing_in_gracc").select(columns), periods.now()
    earlier = {} if again else _recently_written(lake, missing, now)
    names = {name for _, name in earlier.values()}
    files: dict[str, str] = {}
    if earlier:  # A script may go on to empty it, though nothing is written.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    by_day: defaultdict[tuple[str, date], dict[str, str]] = defaultdict(dict)
    try:
        for start in range(0, missing.num_rows, _AT_ONCE):
            jobs = missing.slice(start, _AT_ONCE).to_pylist()
            ads = _ads(
                lake,
                [
                    j["gracc_id"]
                    for j in jobs
                    if has_an_ad(j["gracc_id"]) and j["gracc_id"] not in earlier
                ],
            )
            for job in jobs:
                name, outcome = job["gracc_id"], partial(Outcome, job["source"], job["job_id"])
                if name in earlier:
                    at, file = earlier[name]
                    yield outcome(ALREADY, file, f"at {at:%Y-%m-%d %H:%M} UTC")
                elif name in files:  # It has several runs, or its entrypoint misses it too.
                    by_day[job["source"], job["day"]][name] = files[name]
                elif name in quarantined:
                    yield outcome("in GRACC's quarantine")
                elif reason := _obstacle(job, name in ads):
                    yield outcome(reason)
                else:
                    readable = ads[name].decode(errors="replace").encode()
                    file = _file_name(name, job["job_id"], names)
                    write_private(folder / file, readable)
                    files[name] = by_day[job["source"], job["day"]][name] = file
                    yield outcome(WRITTEN, file, _replacements(ads[name], readable))
    finally:
        if lake.is_writable:
            _record(lake, by_day, now, folder)


def _recently_written(
    lake: Lake, missing: pa.Table, now: datetime
) -> dict[str, tuple[datetime, str]]:
    """Under any source, since an entrypoint and its cluster miss the same ads."""
    days = pc.unique(missing["day"]).drop_null().to_pylist()
    return {
        job: (at, name)
        for source in lake.source_names()
        for day in days
        for job, (at, name) in resends.read(lake, source, day).items()
        if abs(now - at) < RECENT
    }


def _record(
    lake: Lake, by_day: Mapping[tuple[str, date], dict[str, str]], now: datetime, folder: Path
) -> None:
    with writing_to(str(lake.root)), lake.lock("upkeep", shared=True):
        for (source, day), names in by_day.items():
            resends.add(lake, source, day, names, now, str(folder.absolute()))
        for source in {source for source, _ in by_day}:
            survey.commit(lake, source)


def damaged_ads(lake: Lake, findings: pa.Table) -> list[Damage]:
    """The damaged files that may have held the missing jobs' ads."""
    days = set(pc.unique(_with_cause(findings, "missing_in_gracc")["day"]).drop_null().to_pylist())
    return ad_store.damage(lake, ad_store.days_that_may_hold(lake, days))


def _ads(lake: Lake, ids: list[str]) -> dict[str, bytes]:
    if not ids:
        return {}
    with query.scratch_database() as database, lake.reading():
        views.define_undamaged(database, lake, "jobs", lake.source_names())
        database.register("wanted", pa.table({"gracc_id": ids}))
        places = query.rows(query.run(database, "explain/places"))
    return originals(lake, places)


def _obstacle(job: query.Row, is_held: bool) -> str | None:
    if not has_an_ad(job["gracc_id"]):
        return "has no HTCondor ad"
    if job["note"] == "cluster to entrypoint":
        return "its ad has none of its time"
    if job["local_end"] and periods.now() - job["local_end"] > periods.PROBE_LIMIT:
        return f"past the probe's {periods.PROBE_LIMIT.days} days"
    return None if is_held else "no longer held"


def _file_name(gracc_id: str, job_id: str, taken: set[str]) -> str:
    """The probe takes only names that start with `history.CLUSTER.PROC`."""
    own = re.search(r"#(\d+\.\d+)", gracc_id) or re.search(r"(\d+\.\d+)", job_id)
    number = own[1] if own else "0.0"
    name = f"history.{number}"
    if name in taken:
        name = f"{name}.job{len(taken) + 1}"
    taken.add(name)
    return name


def _replacements(ad: bytes, readable: bytes) -> str | None:
    pairs = zip(ad.split(b"\n"), readable.split(b"\n"), strict=True) if ad != readable else ()
    changed = [new.partition(b"=")[0].strip().decode() for old, new in pairs if old != new]
    return f"bytes that are not UTF-8 replaced in {', '.join(changed)}" if changed else None


def write_private(file: Path, data: bytes) -> None:
    """Writes a file for its owner only, whole or not at all, since the probe may be watching."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    handle, draft = tempfile.mkstemp(prefix=".", dir=file.parent)
    with open(handle, "wb") as out:
        out.write(data)
    os.replace(draft, file)
