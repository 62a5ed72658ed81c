"""Slurm's entry in the registry."""

from typing import TYPE_CHECKING

from corehours.core.schema import RecordKey
from corehours.schedulers.scheduler import Ids, Scheduler
from corehours.schedulers.slurm.states import STATES

if TYPE_CHECKING:
    from corehours.schedulers.chunk import Chunk
    from corehours.schedulers.reader import Reader


class Slurm(Scheduler):
    """The output of `sacct`, as parsable text or as JSON."""

    name = "slurm"
    title = "Slurm"
    formats = "the output of Slurm's sacct, with --parsable2 and a header, or with --json"
    # A dump need not have Submit. A run that is requeued and cancelled at once differs in its start.
    key = RecordKey(("job_id", "start_time", "end_time"), repeats_count=False, pools_values=True)
    ids = Ids("slurm:", ".", job_id=r"slurm:.*\.([^.]+)")
    has_extracts = True
    dumps_windows = True
    blahp_name = "slurm"
    failed_codes = {state.code: state.meaning for state in STATES.values() if state.code}  # noqa: RUF012

    def reader_by_header(self, head: bytes) -> Reader | None:
        from corehours.schedulers.slurm import forms

        return forms.reader_for(head)

    def original(self, reader: Reader, chunk: Chunk, start: int) -> bytes:
        from corehours.schedulers.slurm.privacy import without_exports

        return without_exports(reader.record_at(chunk, start).decode(errors="replace")).encode()
