"""Grid Engine's entry in the registry."""

import os
import re
import shutil
from collections.abc import Callable
from typing import TYPE_CHECKING

from corehours.config import Source
from corehours.core.errors import unknown_name
from corehours.core.schema import RecordKey
from corehours.schedulers.queues import Queue
from corehours.schedulers.scheduler import Ids, Scheduler

if TYPE_CHECKING:
    import pyarrow as pa

    from corehours.schedulers.reader import Reader, Totals

_FAILED_CODES = {
    1: "failed early, on the host",
    3: "before its config was written",
    4: "before its PID was written",
    6: "setting its processor set",
    7: "before the prolog",
    8: "in the prolog",
    9: "before the PE start",
    10: "in the PE start",
    11: "before the job ran",
    12: "before the PE stop",
    13: "in the PE stop",
    14: "before the epilog",
    15: "in the epilog",
    16: "releasing its processor set",
    17: "killed by a signal",
    18: "the shepherd failed",
    19: "no exit status was written",
    20: "an unexpected error file",
    21: "the host lost track of it",
    24: "migrated",
    25: "rescheduled",
    26: "could not open its output",
    27: "its shell was not found",
    28: "no working directory",
    29: "AFS set-up failed",
    30: "it exited with 100",
    36: "a configured daemon failed",
    37: "over its time or memory limit",
    38: "could not add its group",
    100: "killed after it started",
}
"""From sge_status(5)."""


class GridEngine(Scheduler):
    """The `accounting` and `reporting` files of any Grid Engine, with colons or as JSON."""

    name = "gridengine"
    title = "Grid Engine"
    formats = "a Grid Engine accounting file"
    # Without the start, which `reporting` gives only to the second.
    key = RecordKey(
        ("gracc_id", "pe_task", "submit_time", "end_time", "failed_code"), repeats_count=True
    )
    ids = Ids("SGE:", ":", job_id=r"SGE:.*:(\d+)(?:\.0|(\.\d+))")
    record_sign = re.compile(
        rb"^# Version: .*\n#.*\n# DO NOT MODIFY"
        rb"|^(?:[^:\n]*+:){5}\d+:(?:[^:\n]*+:){2}(?:\d+:){4}"
        rb"|^\d{10,16}:(?:acct|queue|host|job_log|new_job|queue_consumable|host_consumable):"
        rb'|^\{"time": ?\d+, ?"type":|^\{.{0,4096}?"job_number" ?:',
        re.MULTILINE,
    )
    log_names = ("accounting", "accounting.jsonl")
    spare_log_names = ("reporting", "reporting.jsonl")
    blahp_name = "sge"
    failed_codes = _FAILED_CODES
    config_example = """\
# A Grid Engine cluster.
{off}[sources.cluster]
{off}{history}
# users = ["osg*"]    # whose jobs GRACC should have
# via = "entrypoint"    # the source that reports them
# clock_tolerance_seconds = 300    # by which a job's wall time may differ between the two

# [sources.entrypoint]
# path = "/var/lib/condor-ce/spool"
"""

    def log_reader(self) -> Reader:
        from corehours.schedulers.gridengine.reader import AccountingReader

        return AccountingReader()

    def check_attributes(self, source: Source) -> None:
        from corehours.schedulers.gridengine.fields import ALL_NAMES

        for name in source.attributes:
            if name.lower() not in ALL_NAMES:
                where = f"accounting field in [sources.{source.name}]:"
                raise unknown_name(where, name, ALL_NAMES)

    def totals(self, increments: pa.Table) -> Totals:
        from corehours.schedulers.gridengine.totals import ReportingTotals

        return ReportingTotals(increments)

    def queue_monitor(self, source: Source) -> Callable[[], list[Queue]] | None:
        from corehours.schedulers.gridengine import qstat

        return qstat.live_queues if os.getenv("SGE_ROOT") and shutil.which("qstat") else None

    def usual_path(self) -> str:
        root, cell = os.getenv("SGE_ROOT", "/opt/sge"), os.getenv("SGE_CELL", "default")
        return os.path.join(root, cell, "common", "accounting")
