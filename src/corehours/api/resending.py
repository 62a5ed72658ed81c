"""`resend`."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from corehours.api.call import Call, Day, Names, listed_names
from corehours.api.files import explaining_file_errors
from corehours.api.listener import Listener
from corehours.api.remedies import required_period
from corehours.api.table import Row, Table
from corehours.config import StrPath
from corehours.render.text import count

if TYPE_CHECKING:
    import pyarrow as pa

    from corehours.reconciliation.remedies.resend import Outcome

_TICKET = "ticket.csv"


@dataclass(repr=False, kw_only=True)
class Resent(Table):
    """A row for each missing job: whether it was written, and to which file."""

    ticket_documents: int
    """How many wrong or doubled documents are listed in ticket.csv."""
    is_complete: bool
    """False if a missing job could not be written, or if nothing could be said of the period."""
    notable: list[Row]
    """The rows of jobs that could not be written, or that were changed in the writing."""


@explaining_file_errors()
def resend(
    *,
    out: StrPath,
    source: str | None = None,
    day: Day = None,
    week: str | None = None,
    first: Day = None,
    last: Day = None,
    again: bool = False,
    probes: Names = (),
    gracc: StrPath | None = None,
    lake: StrPath | None = None,
    config: StrPath | None = None,
    raise_errors: bool = True,
    listener: Listener | None = None,
) -> Resent:
    """Checks a period again, and writes its missing jobs into the folder `out` for the probe to send.

    Documents that are wrong or doubled go into ticket.csv, for OSG. Nothing is sent from here. Jobs
    that were written in the last 3 days are left out, unless `again`.
    """
    from corehours.lake.damage import DamageError
    from corehours.operations.workflow import ingest_and_reconcile
    from corehours.reconciliation.remedies import resend as resending

    period = required_period(day, week, first, last)
    call, folder = Call(lake, config, listener), Path(out)
    found = ingest_and_reconcile(
        call.settings,
        [],
        source,
        period,
        gracc=gracc,
        probes=listed_names(probes),
        ingest=call.ingest_first,
    )
    call.warn(*found.warnings)
    for error in found.errors:
        call.listener.error(error)
    outcomes = list(
        resending.write_missing(call.lake, found.findings, found.quarantined, folder, again=again)
    )
    documents = _write_ticket(found.findings, folder)
    unsure = [
        v for v in found.days if v.is_open and (v.compared == "totals" or v.status == "incomplete")
    ]
    is_short = any(each.outcome not in (resending.WRITTEN, resending.ALREADY) for each in outcomes)
    fresh = (each for each in outcomes if each.outcome != resending.ALREADY)
    result = Resent(
        columns=resending.Outcome._fields,
        rows=[each._asdict() for each in outcomes],
        notes=list(_summary(outcomes, documents, folder)),
        warnings=call.warnings,
        errors=found.errors,
        ticket_documents=documents,
        is_complete=not (found.errors or is_short or (unsure and not outcomes)),
        notable=[
            each._asdict() for each in fresh if each.outcome != resending.WRITTEN or each.note
        ],
    )
    if unsure:
        result.warnings.append(
            f"{count(len(unsure), 'day')} could not be checked job by job in full, from "
            f"{unsure[0].source}, {unsure[0].day}. `corehours reconcile` says why."
        )
    elif not (outcomes or documents or found.errors):
        result.notes.append(f"No job of {period} is missing or wrong, so there is nothing to send.")
    result.warnings += _stale_files_warning(folder, outcomes, has_ticket=documents > 0)
    if is_short and (damage := resending.damaged_ads(call.lake, found.findings)):
        result.failure = DamageError.of(damage)
    return result.checked(raise_errors)


def _write_ticket(findings: pa.Table, folder: Path) -> int:
    """Returns how many documents it lists. Without any, there is no file."""
    from corehours.reconciliation.remedies.resend import TICKET_COLUMNS, ticket_rows, write_private
    from corehours.render import formats

    if rows := ticket_rows(findings):
        formats.write(text := io.StringIO(), "csv", TICKET_COLUMNS, rows)
        write_private(folder / _TICKET, text.getvalue().encode())
    return len(rows)


def _summary(outcomes: Sequence[Outcome], documents: int, folder: Path) -> Iterator[str]:
    from corehours.reconciliation.remedies.resend import ALREADY, WRITTEN

    tally = Counter(each.outcome for each in outcomes)
    if written := tally.pop(WRITTEN, 0):
        yield (
            f"Wrote {count(written, 'job')} to {folder}/. Give the files to the probe's user, and "
            "move them into its PER_JOB_HISTORY_DIR."
        )
    if waiting := tally.pop(ALREADY, 0):
        yield (
            f"Left out {count(waiting, 'job')} already written in the last 3 days, since sending one "
            "twice can make a duplicate. If those files never reached the probe, add --again."
        )
    for reason, jobs in tally.items():
        yield f"Not written, {reason}: {count(jobs, 'job')}."
    if documents:
        yield f"Wrote {count(documents, 'document')} that only OSG can mend to {folder}/{_TICKET}."


def _stale_files_warning(
    folder: Path, outcomes: Sequence[Outcome], *, has_ticket: bool
) -> list[str]:
    fresh = {each.file for each in outcomes} | ({_TICKET} if has_ticket else set())
    present = (*folder.glob("history.*"), *folder.glob(_TICKET))
    if stale := [file.name for file in present if file.name not in fresh]:
        return [
            f"{folder}/ also holds {count(len(stale), 'file')} from before, such as {stale[0]}. If "
            "an earlier resend wrote them, delete them: GRACC may have those jobs by now."
        ]
    return []
