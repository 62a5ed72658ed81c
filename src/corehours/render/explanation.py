"""`explain`, for a terminal."""

import click

from corehours.reconciliation.remedies.explain import ABOUT, COMPARED, Explanation
from corehours.render.formats import Row
from corehours.render.text import printable, table, wrapped


def render(job: Explanation) -> str:
    """A job's local, expected and GRACC values side by side, then the conclusion and its record."""
    title = printable(f"Job {job.job_id} of {job.source or 'no source'}")
    parts = [f"{click.style(title, bold=True)}\n{printable(job.gracc_id or '')}".strip()]
    for number, document in enumerate(job.documents or [{}], 1):
        which = f" ({number} of {len(job.documents)})" if len(job.documents) > 1 else ""
        headers = ["", "Local", "Probe should send", f"GRACC{which}", ""]
        parts.append(table(headers, _rows(job, document), "lllll"))
        if about := [
            f"{name.replace('_', ' ')} {document[name]}" for name in ABOUT if document.get(name)
        ]:
            parts.append(wrapped(f"In GRACC: {', '.join(about)}."))
    parts.append(wrapped(job.conclusion))
    if "\ufffd" in (job.record or "") and not job.documents:
        parts.append("Its record has bytes that are not UTF-8, on which the probe fails.")
    if job.local:
        place = printable(f"{job.local['file']}, byte {job.local['file_offset']:,}")
        lines = [f"Its record ({place}):", *map(printable, (job.record or "").splitlines())]
        parts.append(
            "\n".join(lines) if job.record else f"Its record is no longer held; it was at {place}."
        )
    return "\n\n".join(parts)


def _rows(job: Explanation, document: Row) -> list[list[object]]:
    sides = (job.local or {}, job.expected or {}, document)
    differing = document.get("differs", ())
    return [
        [name, *(side.get(name) for side in sides), "<-" if name in differing else ""]
        for name in (*COMPARED, "core_hours")
    ]
