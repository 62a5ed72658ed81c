"""One job side by side: its record, what the probe should make of it, and GRACC's documents."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from corehours import periods
from corehours.config import Settings, Source
from corehours.errors import CorehoursError
from corehours.gracc.documents import Gracc
from corehours.gracc.opening import open_gracc
from corehours.lake import query, views
from corehours.lake.layout import Lake
from corehours.lake.query import Row
from corehours.lake.sources import checked_name
from corehours.periods import Period
from corehours.reconciliation.comparison import Comparison
from corehours.remedies.documents import NEAR, compared, documents_of, values_of, without_kin
from corehours.remedies.originals import originals

MOST_JOBS = 10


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
        views.define_jobs(database, lake, checked_name(lake, source), period and _around(period))
        days = {"first_day": period and period.first, "last_day": period and period.last}
        places = query.rows(
            query.run(database, "explain/find", job=job.strip(), most=MOST_JOBS, **days)
        )
        views.define_all(database, lake, {}, mentioned_in="findings")
        listed = query.run(database, "explain/only_in_gracc", job=job.strip()).fetchall()
    with open_gracc(location, settings.gracc) as gracc:
        found = [_explain(lake, settings, gracc, location, place) for place in places]
        if not places and (listed or re.search("#|^SGE:", job)):
            gracc_id = (
                listed[0][0] if listed else re.sub(r"^(?!condor\.|SGE:)", "condor.", job.strip())
            )
            if documents := compared(documents_of(gracc, [gracc_id]), None, ()):
                conclusion = "Your history lacks it."
                found = [Explanation(None, job, gracc_id, None, None, None, documents, conclusion)]
    if not found:
        raise CorehoursError(
            f"The lake has no job {job!r}{f' in {period}' if period else ''}. Give its number "
            "(34.0), or its GlobalJobId, and ingest the history that holds it."
        )
    return found, places[0]["total"] if places else 0


def _around(period: Period) -> Period:
    """With the days on which a record may have a document that could be taken for the period's."""
    return Period(max(period.first - 2 * NEAR, periods.EPOCH), period.last + 2 * NEAR)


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
    expected = values_of(job, "sent_")
    kin = [] if job["is_via"] else place["kin"] or []
    task_ids = (other["gracc_id"] for other in kin if other["is_own_task"])
    found = documents_of(gracc, sorted({gracc_id, *task_ids})) if gracc_id else []
    own, counted_tasks = without_kin(found, expected | {"gracc_id": gracc_id}, kin)
    documents = compared(own, expected, given)
    conclusions = list(_conclusions(work, job, reason, documents))
    if counted_tasks:
        conclusions.append(
            f"But it also counts {counted_tasks} of the job's task lines, each with its full slots."
        )
    record = originals(lake, [place | {"left_ms": job["left_ms"]}]).get(place["gracc_id"])
    return Explanation(
        source.name,
        job["job_id"],
        gracc_id,
        values_of(job) | {"file": place["file"], "file_offset": place["file_offset"]},
        expected if gracc_id and not reason else None,
        reason,
        documents,
        " ".join(conclusions),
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
    faults = [f"GRACC counts it {len(credited)} times."] if credited[1:] else []
    if differs := credited[0]["differs"]:
        faults.append(f"GRACC differs in {', '.join(differs)}.")
    late = abs((job["timed_wall"] or 0) - (job["sent_wall"] or 0))
    if job["cores"] != job["sent_cores"] or late > source.clock_tolerance_seconds:
        faults.append("The entrypoint has other cores or another wall time than the cluster.")
    return faults or ["GRACC agrees."]
