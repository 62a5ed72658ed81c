"""Tells a workload file from job history, and reads it."""

from corehours.core.errors import CorehoursError
from corehours.core.periods import Period
from corehours.ingestion.files.content import READ_ERRORS, Content
from corehours.ingestion.files.opening import unreadable
from corehours.scheduling import batsim, swf
from corehours.scheduling.workload import Workload


def read_workload(path: str, period: Period | None) -> Workload | None:
    """The jobs of an SWF file or of a Batsim `_jobs.csv`. None for any other file."""
    try:
        with Content(path) as content:
            head = content.head_text
            is_swf, is_batsim = swf.is_swf(path, head), b"requested_number_of_" in head.lower()
            if (is_swf or is_batsim) and period:
                raise CorehoursError("A workload file is replayed whole. Leave out the period.")
            if not is_swf:
                return batsim.read_workload(path) if is_batsim else None
            data = bytearray()
            while more := content.read(content.start + len(data), 1 << 24):
                data += more
    except READ_ERRORS as error:
        raise unreadable(path, error) from None
    return swf.read_workload(path, bytes(data))
