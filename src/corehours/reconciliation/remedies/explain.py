"""One job side by side: its record, what the probe should make of it, and GRACC's documents.

Its day is checked as `reconcile` checks it, and the job's cause is read from those books.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby

from corehours.config import Settings
from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.core.periods import Period
from corehours.gracc.documents import Gracc, Search
from corehours.gracc.opening import open_gracc
from corehours.lake import query, views
from corehours.lake.layout import Lake
from corehours.lake.query import Row
from corehours.lake.sources import chosen_names, read_state
from corehours.reconciliation.comparison import Comparison
from corehours.reconciliation.remedies.conclusions import conclusion, differing_fields
from corehours.reconciliation.remedies.originals import originals
from corehours.schedulers import registry

MOST_JOBS = 10
_MOST_DOCUMENTS = 5
_LAST_MS = periods.to_ms(datetime(9999, 1, 1, tzinfo=UTC))
ABOUT = ("probe", "site", "vo", "index_name", "document_id", "quarantine")
COMPARED = ("owner", "resource_type", "start_time", "end_time", "wall_seconds", "cores")


@dataclass
class Explanation:
    """One job beside GRACC's documents for it, and what the check makes of them."""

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
    cause: str | None = None
    """As `reconcile` gives it; None where that does not go job by job."""


def explain(
    settings: Settings, job: str, source: str | None, period: Period | None, location: str
) -> tuple[list[Explanation], int]:
    """The latest few jobs of that name, and how many there are in all."""
    lake, job = Lake(settings.lake), job.strip()
    with query.scratch_database() as database, lake.reading():
        views.define(database, lake, "jobs", chosen_names(lake, source), period)
        days = {"first_day": period and period.first, "last_day": period and period.last}
        places = query.rows(
            query.run(
                database,
                "explain/find",
                job=job,
                gracc_id=_as_gracc_id(job),
                most=MOST_JOBS,
                **_id_by_number(job),
                **days,
            )
        )
        views.define_undamaged(database, lake, "findings", lake.source_names())
        listed = query.run(database, "explain/only_in_gracc", job=job).fetchall()
    with open_gracc(location, settings.gracc) as gracc:
        books = _Books(lake, settings, gracc, location)
        found = list(books.explain(places))
        gracc_id = listed[0][0] if listed else _as_gracc_id(job)
        if gracc_id and not places:
            found = books.explain_id(job, gracc_id, [source] if source else lake.source_names())
    if not found:
        raise CorehoursError(
            f"The lake has no job {job!r}{f' in {period}' if period else ''}. Give its number "
            "(34.0), or its GlobalJobId, and ingest the history that holds it."
        )
    return found, places[0]["total"] if places else 0


def _as_gracc_id(typed: str) -> str | None:
    """None for a plain job number. A GlobalJobId may be typed without the probe's prefix."""
    ids = registry.ENTRYPOINT.ids
    if registry.of_id(typed):
        return typed
    return ids.prefix + typed if ids.separator in typed else None


def _id_by_number(typed: str) -> dict[str, str | None]:
    """How the lake's id begins and ends, for a GlobalJobId of which it has only those parts."""
    ids = (registry.of_id(typed) or registry.ENTRYPOINT).ids
    if not ids.match_by_number:
        return {"id_begins": None, "id_ends": None}
    return {"id_begins": ids.prefix, "id_ends": ids.separator + ids.number_in(typed)}


@dataclass
class _Books:
    lake: Lake
    settings: Settings
    gracc: Gracc
    location: str

    @contextmanager
    def _checked(
        self, source: str, period: Period | None, job_ids: Sequence[str] = ()
    ) -> Iterator[Comparison]:
        """Without a period, the jobs that have no day."""
        with query.scratch_database() as database:
            work = Comparison(
                database,
                self.lake,
                self.settings,
                self.settings.source(source),
                period or Period(periods.EPOCH, periods.EPOCH),
            )
            work.look_up(self.gracc, self.location, job_ids, with_undated=not period)
            work.match(periods.now())
            yield work

    def explain(self, places: Sequence[Row]) -> Iterator[Explanation]:
        def days_of(place: Row) -> tuple[str, Period | None]:
            return place["source"], place["day"] and Period(place["first_day"], place["day"])

        for (source, period), alike in groupby(places, days_of):
            with self._checked(source, period, [place["job_id"] for place in places]) as work:
                yield from (self._explain(work, place) for place in alike)

    def _explain(self, work: Comparison, place: Row) -> Explanation:
        database, is_matched = work.database, work.plan.is_matched
        [job] = query.rows(query.run(database, "explain/job", **place))
        entries, tasks = [], 0
        if is_matched:
            entries = query.rows(query.run(database, "explain/entries", **job))
            [[tasks]] = query.run(database, "explain/counted_tasks", **job).fetchall()
        gracc_id = job["gracc_id"] if is_matched else None
        reason = job["skip"] or ("a parallel job's task line" if job["role"] == "task" else None)
        documents = [entry for entry in entries if entry["gracc_id"]]
        if gracc_id and not documents:
            documents = self._documents(gracc_id, quarantined=True)
        # Without an ad, what the probe was given is not known.
        knows_what_was_sent = gracc_id and not reason and not work.plan.pairs_by_times
        whole_ids = (row.get("global_id") for row in (*documents, job))
        gracc_id = gracc_id and next(filter(None, whole_ids), gracc_id)
        record = originals(self.lake, [place | {"left_ms": job["left_ms"]}]).get(place["gracc_id"])
        return Explanation(
            work.source.name,
            job["job_id"],
            gracc_id,
            _values(job) | {"file": place["file"], "file_offset": place["file_offset"]},
            _values(job, "sent_") if knows_what_was_sent else None,
            reason,
            list(map(_shown, documents[:_MOST_DOCUMENTS])),
            conclusion(entries, reason, tasks * (job["role"] == "job")),
            record.decode(errors="replace") if record else None,
            entries[0]["cause"] if entries else None,
        )

    def explain_id(self, job: str, gracc_id: str, sources: Sequence[str]) -> list[Explanation]:
        """For a job that no history has."""
        documents = self._documents(gracc_id) + self._documents(gracc_id, quarantined=True)
        if not documents:
            return []
        shown = list(map(_shown, documents[:_MOST_DOCUMENTS]))
        found = Explanation(None, job, gracc_id, None, None, None, shown, "Your history lacks it.")
        if documents[0]["quarantine"] or not (end := shown[0]["end_time"]):
            return [found]
        for source in sources:
            if read_state(self.lake, source).scheduler.why_unmatchable:
                continue
            with self._checked(source, Period(end.date(), end.date())) as work:
                stray = {"local_row": None, "gracc_id": gracc_id}
                if work.plan.is_matched and (
                    entries := query.rows(query.run(work.database, "explain/entries", **stray))
                ):
                    found.source, found.cause = source, entries[0]["cause"]
                    found.conclusion = conclusion(entries, None, 0)
                    break
        return [found]

    def _documents(self, gracc_id: str, *, quarantined: bool = False) -> list[Row]:
        """The latest first."""
        pages = self.gracc.find(Search(ids=[gracc_id], quarantined=quarantined))
        found = {row["document_id"]: row for page in pages for row in page.to_pylist()}
        return sorted(found.values(), key=lambda row: -(row["end_ms"] or 0))


def _moment(milliseconds: int | None) -> datetime | None:
    is_a_time = milliseconds is not None and 0 <= milliseconds <= _LAST_MS
    return periods.from_ms(milliseconds or 0) if is_a_time else None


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


def _shown(document: Row) -> Row:
    about = {name: document[name] for name in ABOUT}
    return _values(document) | about | {"differs": differing_fields(document)}
