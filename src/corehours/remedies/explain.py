"""One job side by side: its record, what the probe should make of it, and GRACC's documents."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from corehours import periods
from corehours.config import Settings, Source
from corehours.errors import CorehoursError
from corehours.gracc.documents import Gracc, Search
from corehours.gracc.opening import open_gracc
from corehours.lake import query, views
from corehours.lake.layout import Lake
from corehours.lake.query import Row
from corehours.lake.sources import checked_name
from corehours.periods import Period
from corehours.reconciliation.comparison import Comparison
from corehours.remedies.originals import originals

MOST_JOBS = 10
ABOUT = ("probe", "site", "vo", "index_name", "document_id", "quarantine")
COMPARED = ("owner", "resource_type", "start_time", "end_time", "wall_seconds", "cores")


@dataclass
class Explanation:
    source: str | None
    job_id: str
    gracc_id: str | None
    local: Row | None
    expected: Row | None
    """What the probe should have sent; None if nothing."""
    not_reported: str | None
    documents: list[Row]
    """Each has `differs`: the fields in which it is not as expected."""
    conclusion: str
    record: str | None = None


def explain(
    settings: Settings, job: str, source: str | None, period: Period | None, location: str
) -> tuple[list[Explanation], int]:
    """The latest few jobs of that name, and how many there are in all."""
    lake = Lake(settings.lake)
    with query.scratch_database() as database, lake.reading():
        views.define_jobs(database, lake, checked_name(lake, source), period)
        places = query.rows(query.run(database, "explain/find", job=job.strip()))
        views.define_all(database, lake, {}, mentioned_in="findings")
        listed = query.run(database, "explain/only_in_gracc", job=job.strip()).fetchall()
    with open_gracc(location, settings.gracc) as gracc:
        found = [_explain(lake, settings, gracc, location, place) for place in places[:MOST_JOBS]]
        if not places and (listed or re.search("#|^SGE:", job)):
            gracc_id = (
                listed[0][0] if listed else re.sub(r"^(?!condor\.|SGE:)", "condor.", job.strip())
            )
            if documents := _documents(gracc, gracc_id, None, ()):
                conclusion = "Your history lacks it."
                found = [Explanation(None, job, gracc_id, None, None, None, documents, conclusion)]
    if not found:
        raise CorehoursError(
            f"The lake has no job {job!r}{f' in {period}' if period else ''}. Give its number "
            "(34.0), or its GlobalJobId, and ingest the history that holds it."
        )
    return found, len(places)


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
        work = Comparison(database, lake, settings, source, Period(day, day))
        work.load(hold_jobs=False)
        given = work.given_probes(())
        work.run(
            "add_probes", probes=list(given or work.state.probes.get(location, [])), is_main=True
        )
        with lake.reading():
            [job, *_] = query.rows(query.run(database, "explain/record", **place))
    gracc_id = None if work.lacks_entrypoint(()) else job["gracc_id"]
    reason = job["skip"] or ("a parallel job's task line" if job["role"] == "task" else None)
    expected = _values(job, "sent_")
    documents = _documents(gracc, gracc_id, expected, given) if gracc_id else []
    record = originals(lake, [place | {"left_ms": job["left_ms"]}]).get(place["gracc_id"])
    return Explanation(
        source.name,
        job["job_id"],
        gracc_id,
        _values(job) | {"file": place["file"], "file_offset": place["file_offset"]},
        expected if gracc_id and not reason else None,
        reason,
        documents,
        " ".join(_conclusions(work, job, reason, documents)),
        record.decode(errors="replace") if record else None,
    )


def _conclusions(
    work: Comparison, job: Row, reason: str | None, documents: Sequence[Row]
) -> Iterator[str]:
    credited = [document for document in documents if not document["quarantine"]]
    if reason:
        yield f"GRACC should not have it: {reason}."
        if credited:
            yield "Yet it has a document with this id."
    elif work.lacks_entrypoint(()):
        yield (
            "GRACC knows it only by its entrypoint's id. "
            "To look it up, set `via` and ingest that history."
        )
    elif job["is_in_later_run"]:
        yield "Its time is reported with the job's last run."
    elif not job["gracc_id"]:
        yield (
            "The entrypoint's history has no ad for it, "
            "so it was lost on the hop from cluster to entrypoint."
        )
    elif not credited:
        where = "It is in GRACC's quarantine" if documents else "GRACC lacks it"
        yield f"{where}, so it earns no credit."
    else:
        yield from _against_documents(work.source, job, credited)


def _against_documents(source: Source, job: Row, credited: Sequence[Row]) -> list[str]:
    is_unique, faults = job["gracc_id"].startswith("condor."), []
    # A Grid Engine id also stands for the job's other runs, and for its task lines.
    if (copies := sum(is_unique or d["end_time"] == credited[0]["end_time"] for d in credited)) > 1:
        faults.append(f"GRACC counts it {copies} times.")
    if differs := credited[0]["differs"]:
        faults.append(f"GRACC differs in {', '.join(differs)}.")
    late = abs((job["timed_wall"] or 0) - (job["sent_wall"] or 0))
    if job["cores"] != job["sent_cores"] or late > source.clock_tolerance_seconds:
        faults.append("The entrypoint has other cores or another wall time than the cluster.")
    return faults or ["GRACC agrees."]


def _documents(
    gracc: Gracc, gracc_id: str, expected: Row | None, probes: Sequence[str]
) -> list[Row]:
    """The few that are nearest to what was expected."""
    found = {
        (row["index_name"], row["document_id"]): row
        for quarantined in (False, True)
        for page in gracc.find(Search(ids=[gracc_id], quarantined=quarantined))
        for row in page.to_pylist()
    }
    end = periods.to_ms(expected["end_time"]) if expected and expected["end_time"] else 0
    documents = []
    for row in sorted(found.values(), key=lambda row: abs((row["end_ms"] or 0) - end))[:5]:
        values = _values(row | {"cores": 1 if row["cores"] is None else row["cores"]})
        differs = [name for name in COMPARED if expected and _differ(values[name], expected[name])]
        if probes and row["probe"] not in probes:
            differs.append("probe")
        documents.append(values | {name: row[name] for name in ABOUT} | {"differs": differs})
    return documents


def _differ(sent: object, expected: object) -> bool:
    if isinstance(sent, float) and isinstance(expected, float):
        return abs(sent - expected) >= 1
    if isinstance(sent, datetime) and isinstance(expected, datetime):
        return abs((sent - expected).total_seconds()) >= 1
    return sent is not None and sent != expected
