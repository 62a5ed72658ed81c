"""Slurm's entry in the registry."""

import shutil
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from corehours.config import Source
from corehours.core.schema import RecordKey
from corehours.core.spans import Span
from corehours.schedulers.live import Bookmark, LiveQuery
from corehours.schedulers.queues import Queue
from corehours.schedulers.scheduler import Ids, Scheduler, UsualHistory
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
    # OSG's probe put the address of Slurm's database before the cluster's name.
    ids = Ids("slurm:", ".", job_id=r"slurm:.*\.([^.]+)", match_by_number=True)
    has_extracts = True
    dumps_windows = True
    blahp_name = "slurm"
    work_dir_attribute = "WorkDir"
    wall_omits_suspension = True
    final_codes = tuple(STATES[s].code for s in ("FAILED", "TIMEOUT", "DEADLINE", "OUT_OF_MEMORY"))
    probe_sends_a_core = True
    failed_codes = {state.code: state.meaning for state in STATES.values() if state.code}  # noqa: RUF012
    has_database = True
    config_example = """\
# A Slurm cluster, by its ClusterName. corehours runs `sacct`, and must see every user's jobs.
{off}[sources.slurm]
{off}{history}
# timeout_seconds = {source.timeout_seconds}    # for each answer of slurmdbd
# path = "/var/lib/slurm-dumps"    # dumps of sacct, in place of `slurm`
# timezone = "America/Chicago"    # of dumps whose times have no offset
# users = ["osg*"]    # whose jobs GRACC should have
# via = "entrypoint"    # the source that reports them
"""

    def reader_by_header(self, head: bytes) -> Reader | None:
        from corehours.schedulers.slurm import forms

        return forms.reader_for(head)

    def original(self, reader: Reader, chunk: Chunk, start: int) -> bytes:
        from corehours.schedulers.slurm.privacy import without_exports

        return without_exports(reader.record_at(chunk, start).decode(errors="replace")).encode()

    def live_address(self, source: Source) -> str:
        return source.slurm and f"slurm:{source.slurm}"

    def live_query(self, source: Source, asked: Span, before: Bookmark) -> LiveQuery:
        from corehours.schedulers.slurm.query import SlurmQuery

        return SlurmQuery(source, asked, before)

    def queue_monitor(self, source: Source) -> Callable[[], list[Queue]] | None:
        from corehours.schedulers.slurm import partitions

        is_here = shutil.which("sinfo") and shutil.which("squeue")
        return partial(partitions.live_queues, source) if is_here else None

    def usual_history(self) -> UsualHistory:
        from corehours.schedulers.slurm import daemons

        name = daemons.local_cluster()
        return UsualHistory("slurm", name or "campus", is_here=bool(name))
