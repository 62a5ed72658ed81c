"""What a day's differences have in common, with the evidence and the next step."""

from collections.abc import Sequence
from datetime import date

from corehours.core.verdicts import causes_that_count_as
from corehours.reconciliation.diagnosis import differing, forwarding, lost, misnamed
from corehours.reconciliation.diagnosis.evidence import Evidence
from corehours.reconciliation.measures import DayBooks
from corehours.reconciliation.workspace import Workspace

_PATTERNS = (
    forwarding.hops,
    forwarding.without_ads,
    forwarding.removed_with_their_request,
    forwarding.without_documents,
    lost.missing,
    misnamed.unfiltered_cluster,
    misnamed.other_site,
    misnamed.other_vo,
    misnamed.no_cores,
    differing.wrong_cores,
    differing.absurd_walls,
    differing.time_zone,
    differing.other_probe,
    differing.duplicates,
    differing.local_users,
    differing.task_lines,
)


def diagnose(work: Workspace, days: Sequence[DayBooks]) -> dict[date, list[str]]:
    """For each day, the sentences on what its differing jobs have in common."""
    notes: dict[date, list[str]] = {}
    for books in days:
        if books.causes.keys() & {"maybe_local", *causes_that_count_as("drift")}:
            rows = work.table("day_evidence", day=books.day)
            evidence = Evidence(work, books.day, rows, books.causes)
            for pattern in _PATTERNS:
                notes.setdefault(books.day, []).extend(pattern(evidence))
    return notes


def renamed_probes(work: Workspace) -> dict[date, list[str]]:
    """For each day on which one probe took over from another, a sentence that says so."""
    spans_by_day = work.run("probe_spans").fetchall()
    return {day: list(differing.renamed(spans)) for day, spans in spans_by_day}


def diagnose_totals(work: Workspace, days: Sequence[DayBooks]) -> dict[date, list[str]]:
    """The diagnosis where only totals were compared, which can show only that `users` is needed."""
    return {
        books.day: [misnamed.advice_on_users(work, books.day)]
        for books in days
        if "maybe_local" in books.causes
    }
