"""One job side by side: its record, what the probe should make of it, and GRACC's documents."""

from dataclasses import dataclass, field
from datetime import datetime

from corehours import periods
from corehours.config import Settings
from corehours.errors import CorehoursError
from corehours.gracc.documents import Gracc, Search
from corehours.gracc.opening import open_gracc
from corehours.lake import query
from corehours.lake.layout import Lake
from corehours.lake.query import Row
from corehours.lake.sources import checked_name
from corehours.periods import Period
from corehours.reconciliation.workspace import Workspace
from corehours.remedies.originals import originals

MOST_JOBS = 10
COMPARED = ("owner", "resource_type", "start_time", "end_time", "wall_seconds", "cores")


@dataclass
class Explanation:
    source: str
    job_id: str
    gracc_id: str | None
    local: Row
    expected: Row | None
    """What the probe should have sent; None if nothing."""
    not_reported: str | None
    documents: list[Row] = field(default_factory=list)
    """Each has `differs`: the fields in which it is not as expected."""
    record: str | None = None


def explain(
    settings: Settings, job: str, source: str | None, period: Period | None, location: str
) -> tuple[list[Explanation], int]:
    """The latest few jobs of that name, and how many there are in all."""
    lake = Lake(settings.lake)
    with query.scratch_database() as database, lake.reading():
        query.define_jobs(database, lake, checked_name(lake, source), period)
        places = query.rows(query.run(database, "explain/find", job=job.strip()))
    if not places:
        raise CorehoursError(
            f"The lake has no job {job!r}{f' in {period}' if period else ''}. Give its number "
            "(34.0), or its GlobalJobId, and ingest the history that holds it."
        )
    with open_gracc(location, settings.gracc) as gracc:
        return [
            _explain(lake, settings, gracc, location, place) for place in places[:MOST_JOBS]
        ], len(places)


def _moment(milliseconds: int | None) -> datetime | None:
    return None if milliseconds is None else periods.from_ms(milliseconds)


def _values(row: Row, prefix: str = "") -> Row:
    wall, cores = row[f"{prefix}wall"], row[f"{prefix}cores"]
    return {
        "owner": row["owner"],
        "resource_type": row["resource_type"],
        "start_time": _moment(row[f"{prefix}start_ms"]),
        "end_time": _moment(row[f"{prefix}end_ms"]),
        "wall_seconds": wall,
        "cores": None if cores is None else int(cores),
        "core_hours": None if wall is None or cores is None else wall * cores / 3600,
    }


def _explain(
    lake: Lake, settings: Settings, gracc: Gracc, location: str, place: Row
) -> Explanation:
    source, day = settings.source(place["source"]), place["day"] or periods.EPOCH
    with query.scratch_database() as database:
        work = Workspace(database, lake, settings, source, Period(day, day))
        work.load(hold_jobs=False)
        work.run(
            "add_probes",
            probes=list(source.probes or work.state.probes.get(location, [])),
            is_main=True,
        )
        with lake.reading():
            [job, *_] = query.rows(query.run(database, "explain/record", **place))
    reason = job["skip"] or ("a parallel job's task line" if job["role"] == "task" else None)
    reason = reason or (None if job["gracc_id"] else "the entrypoint has no ad for it")
    expected = _values(job, "sent_")
    record = originals(lake, [place | {"left_ms": job["left_ms"]}]).get(place["gracc_id"])
    return Explanation(
        source.name,
        job["job_id"],
        job["gracc_id"],
        _values(job) | {"file": place["file"], "file_offset": place["file_offset"]},
        None if reason else expected,
        reason,
        _documents(gracc, job, expected) if job["gracc_id"] else [],
        record.decode(errors="replace") if record else None,
    )


def _documents(gracc: Gracc, job: Row, expected: Row) -> list[Row]:
    found = {
        (row["index_name"], row["document_id"]): row
        for quarantined in (False, True)
        for page in gracc.find(Search(ids=[job["gracc_id"]], quarantined=quarantined))
        for row in page.to_pylist()
    }
    documents = []
    for row in sorted(
        found.values(), key=lambda row: abs((row["end_ms"] or 0) - (job["sent_end_ms"] or 0))
    )[:5]:
        values = _values(row | {"cores": 1 if row["cores"] is None else row["cores"]})
        about = {
            name: row[name]
            for name in ("probe", "site", "vo", "quarantine", "index_name", "document_id")
        }
        differs = [name for name in COMPARED if _differ(values[name], expected[name])]
        documents.append(values | about | {"differs": differs})
    return documents


def _differ(sent: object, expected: object) -> bool:
    if isinstance(sent, float) and isinstance(expected, float):
        return abs(sent - expected) >= 1
    if isinstance(sent, datetime) and isinstance(expected, datetime):
        return abs((sent - expected).total_seconds()) >= 1
    return sent is not None and sent != expected
