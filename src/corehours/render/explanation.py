"""`explain`, for a terminal."""

import click

from corehours.remedies.explain import COMPARED, Explanation
from corehours.render.text import cell, printable, table, wrapped


def render(job: Explanation) -> str:
    parts = [
        click.style(printable(f"Job {job.job_id} of {job.source}"), bold=True)
        + f"\n{cell(job.gracc_id)}"
    ]
    for number, document in enumerate(job.documents or [{}]):
        rows = [
            [
                name,
                job.local[name],
                (job.expected or {}).get(name),
                document.get(name),
                "<-" * (name in document.get("differs", ())),
            ]
            for name in (*COMPARED, "core_hours")
        ]
        heading = "GRACC" + f" ({number + 1} of {len(job.documents)})" * (len(job.documents) > 1)
        about = [
            f"{name.replace('_', ' ')} {document[name]}"
            for name in ("probe", "site", "vo", "index_name", "document_id", "quarantine")
            if document.get(name)
        ]
        parts.append(table(["", "Local", "Probe should send", heading, ""], rows, "lllll"))
        parts += [wrapped(f"In GRACC: {', '.join(about)}.")] if about else []
    parts.append(wrapped(_conclusion(job)))
    place = printable(f"{job.local['file']}, byte {job.local['file_offset']:,}")
    if job.record:
        parts.append(
            "\n".join([f"Its record ({place}):", *map(printable, job.record.splitlines())])
        )
    else:
        parts.append(f"Its record is no longer held; it was at {place}.")
    return "\n\n".join(parts)


def _conclusion(job: Explanation) -> str:
    credited = [document for document in job.documents if not document["quarantine"]]
    if job.not_reported:
        return (
            f"GRACC should not have it: {job.not_reported}."
            + " Yet it has a document with this id." * bool(credited)
        )
    if not credited:
        where = "It is in GRACC's quarantine" if job.documents else "GRACC lacks it"
        odd_bytes = " Its record has bytes that are not UTF-8, on which the probe fails." * (
            "\ufffd" in (job.record or "")
        )
        return f"{where}, so it earns no credit.{odd_bytes}"
    more = f" It has {len(credited)} documents with this id." * (len(credited) > 1)
    differs = credited[0]["differs"]
    return (f"GRACC differs in {', '.join(differs)}." if differs else "GRACC agrees.") + more
