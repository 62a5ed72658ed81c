"""The states in which a run can end, from sacct(1) and slurm.h."""

from typing import NamedTuple


class State(NamedTuple):
    """What the job record makes of a state."""

    status: str
    code: int
    """Slurm's own number for it, which is the record's `failed_code`."""
    meaning: str


STATES = {
    "COMPLETED": State("completed", 0, ""),
    "CANCELLED": State("removed", 4, "cancelled"),
    "FAILED": State("failed", 5, "failed, with no exit code"),
    "TIMEOUT": State("removed", 6, "over its time limit"),
    "NODE_FAIL": State("failed", 7, "its node failed"),
    "PREEMPTED": State("requeued", 8, "preempted"),
    "BOOT_FAIL": State("failed", 9, "its node did not boot"),
    "DEADLINE": State("removed", 10, "past its deadline"),
    "OUT_OF_MEMORY": State("removed", 11, "out of memory"),
    "REQUEUED": State("requeued", 0x400, "requeued"),
    "RESIZING": State("requeued", 0x2000, "resized"),
    "REVOKED": State("removed", 0x80000, "started on another cluster"),
}
UNFINISHED = ("PENDING", "RUNNING", "SUSPENDED")
