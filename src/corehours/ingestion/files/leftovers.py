"""What did not become jobs: reports it, and removes the rejects of files that are read again."""

from collections.abc import Sequence, Set

import pyarrow as pa
import pyarrow.compute as pc

from corehours.core import tables
from corehours.core.errors import CorehoursError, NothingReadableError
from corehours.core.schema import PART_BITS
from corehours.ingestion.files import listing
from corehours.ingestion.files.catalog import KnownFile
from corehours.ingestion.files.chunks import NEVER_FINISHED
from corehours.ingestion.files.opening import shown
from corehours.ingestion.files.roots import Root
from corehours.ingestion.reading import Reading, stored_path
from corehours.ingestion.report import IngestResult
from corehours.lake.commit import drop, rows_at
from corehours.lake.layout import Lake
from corehours.lake.merge import at_places

_WITHOUT_TEXT = tables.REJECTS.remove(tables.REJECTS.get_field_index("text"))


def report_unread(
    result: IngestResult, root: str, readings: Sequence[Reading], *, had_jobs: bool
) -> None:
    """Adds an error for each input with no readable record, and a warning for an unfinished end.

    A scheduler's own file may end in the middle of a record. If it is still written, it may also
    have only rejects so far, as long as the PATH has given jobs.
    """
    has_jobs = had_jobs or any(reading.readable for reading in readings)
    for reading in readings:
        is_own = listing.is_schedulers_own(reading.path)
        may_grow = bool(reading.members) or (is_own and not listing.is_rotation(reading.path))
        has_no_jobs = reading.finished and not (reading.readable or reading.known.checkpoint)
        if has_no_jobs and reading.rejected and not (may_grow and has_jobs):
            result.errors.append(
                NothingReadableError(
                    f"No record of {shown(root if reading.members else reading.path)} could be "
                    "read. See why with: corehours sql 'FROM rejects'"
                )
            )
        elif has_no_jobs and reading.unclosed_bytes and not is_own:
            result.errors.append(
                NothingReadableError(
                    f"{shown(reading.path)} ends before its first whole record. Copy it again."
                )
            )
        elif reading.unclosed_bytes and not is_own:
            result.warnings.append(
                f"{shown(reading.path)} ends in {reading.unclosed_bytes:,} bytes that are not "
                "a whole record. They are read once the record is finished."
            )


def report_skipped(result: IngestResult, root: Root, others: Sequence[CorehoursError]) -> None:
    """Warns of the files of a folder or glob that are not job history. If none is, that is an error."""
    if root.sources:
        result.warnings += [f"Skipped: {error}" for error in others[:5]]
    elif len(others) == 1:
        result.fail(root.wanted, others[0])
    elif others:
        result.fail(root.wanted, CorehoursError(f"{root.path} has no job history. {others[0]}"))


def forget_rejects_of(lake: Lake, source: str, changed: Set[str]) -> None:
    """Removes the rejects of per-job files that have changed: they may have been half copied."""
    if changed:
        paths = pa.array(sorted(map(stored_path, changed)))
        _forget(lake, source, pc.field("file").cast(pa.string()).isin(paths))


def forget_torn_end(lake: Lake, source: str, file: KnownFile) -> None:
    """Removes the reject for a file's unfinished last record, as the file may have been half copied.

    If the record is still unfinished, the reject lands again.
    """
    is_in_file = (pc.field("file_id") >= file.id) & (pc.field("file_id") < file.id + 2**PART_BITS)
    _forget(lake, source, is_in_file & (pc.field("reason") == NEVER_FINISHED))


def _forget(lake: Lake, source: str, condition: pc.Expression) -> None:
    for place in lake.places("rejects", source):
        if any(rows.filter(condition).num_rows for rows in rows_at(lake, place, _WITHOUT_TEXT)):
            drop(lake, place, lambda rows: at_places(rows.filter(condition), rows))
