"""HTCondor's entry in the registry."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from corehours.config import Source
from corehours.core import schema
from corehours.core.schema import RecordKey
from corehours.schedulers.live import LiveHistory
from corehours.schedulers.scheduler import Ids, Scheduler, WholeAds

if TYPE_CHECKING:
    from corehours.schedulers.chunk import Chunk
    from corehours.schedulers.reader import Reader

_IDS = Ids("condor.", "#", job_id=r"condor\..*#(\d+\.\d+)(?:#.*)?", unique="condor.%#%#%")
_JOB_ATTRIBUTE = re.compile(
    rb"^[ \t]{0,64}(?:GlobalJobId|ClusterId)[ \t]{0,64}=", re.MULTILINE | re.IGNORECASE
)
_JSON_JOB = re.compile(rb'"(?:GlobalJobId|ClusterId)"\s*:', re.IGNORECASE)


class HTCondor(Scheduler):
    """A schedd's history. It is also what an entrypoint (HTCondor-CE) writes."""

    name = "htcondor"
    title = "HTCondor"
    formats = (
        "HTCondor history, or condor_history output: -long, -json, -jsonl or -xml with GlobalJobId "
        "or ClusterId, -af:th with plain attribute names, or the 12-column trace"
    )
    key = RecordKey(("gracc_id", "submit_time"), repeats_count=False)
    ids = _IDS
    record_sign = _JOB_ATTRIBUTE
    log_names = ("history",)
    record_begun = re.compile(rb"(?:\w+ = .*\n)*+[^\n]*")
    has_extracts = True
    work_dir_attribute = "Iwd"
    probe_sends_gpus = True
    has_queues = False
    config_example = """\
# An access point, or the batch schedd behind an entrypoint.
{off}[sources.pool]
{off}{history}
# schedd = "ap1.example.edu"    # in place of `path`
# timeout_seconds = {source.timeout_seconds}    # for each answer of that schedd or its collector
# probes = ["htcondor-ce:ce1.example.edu"]    # found from the job ids if left out
# site = "EXAMPLE"    # the SiteName that should get the credit
# attributes = ["RequestDisk"]    # further attributes to keep
"""

    entrypoint_probe = "htcondor-ce:"
    """How the ProbeName of an entrypoint begins. Its host follows."""
    access_point_probe = "condor-ap:"
    spooled_dirs = r"/cluster\d+\.proc\d+\.subproc\d+$"
    """The working directories of spooled jobs, each of which is named after its job."""
    per_job_names = r"history\.(?:\d+\.\d+(?:\.job\d+)?|.+#\d+\.\d+(?:#\d+)?)"
    """The files in which a schedd hands each job's ad to the probe."""

    def reader_for(self, head: bytes) -> Reader:
        from corehours.schedulers.htcondor import forms

        return forms.for_lines(head)

    def log_reader(self) -> Reader:
        from corehours.schedulers.htcondor.history import HistoryReader

        return HistoryReader()

    def reader_by_header(self, head: bytes) -> Reader | None:
        from corehours.schedulers.htcondor import forms

        forms.refuse_lookalikes(head)
        is_xml = b"<classads>" in head[:4096] or b'\n    <a n="' in head
        return forms.for_xml(head) if is_xml and not _JOB_ATTRIBUTE.search(head) else None

    def reader_by_guess(self, head: bytes) -> Reader | None:
        from corehours.schedulers.htcondor import forms

        return forms.for_json(head) if _JSON_JOB.search(head) else forms.for_table(head)

    def count_records(self, head: bytes) -> int:
        return (super().count_records(head) + 1) // 2  # A whole ad has both attributes.

    def original(self, reader: Reader, chunk: Chunk, start: int) -> bytes:
        from corehours.schedulers.htcondor import whole_ads

        return whole_ads.original(reader, chunk, start)

    def whole_ads(self) -> WholeAds:
        from corehours.schedulers.htcondor import whole_ads

        return whole_ads

    def live_address(self, source: Source) -> str:
        return source.schedd and f"schedd:{source.schedd}"

    def live_history(self, source: Source, newest: Sequence[str]) -> LiveHistory:
        from corehours.schedulers.htcondor.schedd import ScheddHistory

        return ScheddHistory(source, newest)

    def usual_path(self) -> str:
        return "/var/lib/condor/spool"


class HTCondorTable(Scheduler):
    """Rows of condor_history without GlobalJobId. With no id, only all their values tell them apart."""

    name = "htcondor-table"
    title = "HTCondor"
    key = RecordKey(
        tuple(
            c.name for c in schema.JOBS[1:] if c.type != "map" and c.name not in schema.PROVENANCE
        ),
        repeats_count=True,
    )
    ids = _IDS
    has_extracts = True
    has_queues = False
    why_unmatchable = (
        "is a table without GlobalJobId, so its jobs cannot be matched. "
        "Ingest the history itself, or `condor_history -long`."
    )

    def original(self, reader: Reader, chunk: Chunk, start: int) -> bytes:
        return b""  # A row may hold an environment.

    @property
    def holds(self) -> str:
        return "a table without GlobalJobId"

    @property
    def column_value(self) -> str:
        return HTCondor.name
