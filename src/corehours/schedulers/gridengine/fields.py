"""The names of an accounting record's fields, and the interface that every dialect gives to them."""

from typing import Protocol

import pyarrow as pa

from corehours.core.tables import Floats

# In the order of accounting(5); those after ar_submission_time are Univa's.
NAMES = (
    "qname hostname group owner job_name job_number account priority submission_time start_time "
    "end_time failed exit_status ru_wallclock ru_utime ru_stime ru_maxrss ru_ixrss ru_ismrss "
    "ru_idrss ru_isrss ru_minflt ru_majflt ru_nswap ru_inblock ru_oublock ru_msgsnd ru_msgrcv "
    "ru_nsignals ru_nvcsw ru_nivcsw project department granted_pe slots task_number cpu mem io "
    "category iow pe_taskid maxvmem arid ar_submission_time job_class qdel_info maxrss maxpss "
    "submit_host cwd submit_cmd wallclock ioops"
).split()
ALL_NAMES = (*NAMES, "submit_cmd_line", "deleted_by")
"""NAMES, and the fields that only JSON records have."""
POSITION = {name: position for position, name in enumerate(NAMES)}


class Fields(Protocol):
    """The fields of many records, a column at a time."""

    def text(self, name: str) -> pa.Array:
        """A field as written; null where the record lacks it."""

    def label(self, name: str) -> pa.Array:
        """A field as dictionary-encoded text. Every dialect must have the field."""

    def number(self, name: str) -> Floats:
        """A field's value; NaN where it is absent or no number."""
