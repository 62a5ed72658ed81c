"""Puts into words what the books say of one job."""

from collections.abc import Iterator, Sequence

from corehours.core.verdicts import CAUSES
from corehours.lake.query import Row

_FIELDS = {
    "other_end": "end_time",
    "other_wall": "wall_seconds",
    "other_cores": "cores",
    "other_probe": "probe",
    "other_site": "site",
    "other_vo": "vo",
}
_LACKS = "Your history lacks it."
_SENTENCES = {
    "matched": "GRACC agrees.",
    "other_day": "GRACC agrees, and dates it on another day.",
    "between_polls": "It started and ended between two of its entrypoint's polls, so it earns no credit.",
    "suspended": "GRACC agrees, and also counts the time for which it was suspended.",
    "pending": "GRACC lacks it so far, and it may still arrive.",
    "no_cores": "GRACC has it with 0 cores, so it earns no credit.",
    "partial_record": "Its record here lacks a value that GRACC has, so the two cannot be compared.",
    "maybe_local": "GRACC lacks it, and has no job of its owner, who may be a local user.",
    "missing_locally": _LACKS,
    "removed": f"{_LACKS} It was removed, and your extract has no removed jobs.",
    "unexpected_in_gracc": f"{_LACKS} Its owner is outside `users`.",
}


def differing_fields(entry: Row) -> list[str]:
    """The fields in which a document is not what the probe should have sent."""
    return [field for flag, field in _FIELDS.items() if entry.get(flag)]


def conclusion(entries: Sequence[Row], not_reported: str | None, counted_tasks: int) -> str:
    """What the check found of a job, in a sentence or two.

    `entries` has a row for each of the job's documents, its own first, or one row without any.
    """
    return " ".join(_sentences(entries, not_reported, counted_tasks))


def _sentences(entries: Sequence[Row], not_reported: str | None, tasks: int) -> Iterator[str]:
    documents = sum(bool(entry["gracc_id"]) for entry in entries)
    if documents > 1:
        yield f"GRACC counts it {documents} times."
    if not_reported:
        yield f"GRACC should not have it: {not_reported}."
        if documents:
            yield "Yet it has a document with this id."
            if fields := differing_fields(entries[0]):
                yield f"That differs in {', '.join(fields)}."
    elif not entries:
        yield (
            "GRACC knows it only by its entrypoint's id. "
            "To look it up, set `via` and ingest that history."
        )
    elif documents < 2 or CAUSES[entries[0]["cause"]].counts_as not in ("fine", "explained"):
        yield _of_cause(entries[0])
    if tasks:
        yield f"But it also counts {tasks} of the job's task lines, each with its full slots."


def _of_cause(entry: Row) -> str:
    cause = entry["cause"]
    if cause in _SENTENCES:
        return _SENTENCES[cause]
    if cause == "unpaired":
        return (
            f"It cannot be paired by owner, cores and times ({entry['why_unpaired']}), so it "
            "counts only in its day's totals."
        )
    if (
        cause == "outside_history"
        and entry["has_job"]
        and (entry["gracc_id"] or entry["ad_status"])
    ):
        return "Its ad has another wall time, and an earlier or later run may not have been read."
    if cause == "outside_history":
        lacking = _LACKS if entry["gracc_id"] else "The entrypoint's history has no ad for it."
        return (
            f"{lacking} Its time is not covered in full, so it may be in a file that was not read."
        )
    if cause == "clock_differs" and entry["gracc_id"]:
        return "GRACC agrees, to within the entrypoint's clock."
    if cause == "clock_differs":
        return "Its time is reported with the job's last run."
    if fields := differing_fields(entry):
        return f"GRACC differs in {', '.join(fields)}."
    if cause == "cores_differ" and entry["ad_status"] == "removed":
        return (
            "It was removed, so GRACC has the cores that it asked for, not those that it was given."
        )
    if cause != "missing_in_gracc":
        return "The entrypoint has other cores or another wall time than the cluster."
    if entry["hop"] == "to_entrypoint":
        return (
            "The entrypoint's history has no ad that saw it run, "
            "so it was lost on the hop from cluster to entrypoint."
        )
    where = "It is in GRACC's quarantine" if entry["quarantine_reason"] else "GRACC lacks it"
    return f"{where}, so it earns no credit."
