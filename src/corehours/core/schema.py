"""The job record, declared once. Parquet, the SQL views and the docs all derive from it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

LAKE_FORMAT = 2

ENVIRONMENT_NAME = r"(?:\w*_)?env|\w*environment\w*"
"""Attributes that hold a job's environment. They can hold secrets, and are never stored."""

# A label is text with few distinct values, dictionary-encoded while in memory.
ColumnType = Literal["text", "label", "integer", "number", "boolean", "time", "map"]

SQL_TYPES: dict[ColumnType, str] = {
    "text": "VARCHAR",
    "label": "VARCHAR",
    "integer": "BIGINT",
    "number": "DOUBLE",
    "boolean": "BOOLEAN",
    "time": "TIMESTAMPTZ",
    "map": "MAP(VARCHAR, VARCHAR)",
}


class Column(NamedTuple):
    """A column of one of the lake's tables, with the meaning that the docs give it."""

    name: str
    type: ColumnType
    meaning: str


_PROVENANCE = (
    Column("file", "label", "The path that the record was read from"),
    Column("file_id", "integer", "That file's identity, which follows its content through renames"),
    Column("file_offset", "integer", "The record's first byte in that file, after decompression"),
)

JOBS = (
    Column("scheduler", "label", "`htcondor`, `gridengine` or `slurm`"),
    Column(
        "job_id",
        "text",
        "HTCondor: `cluster.proc`. Grid Engine: `job`, or `job.task` in an array. Slurm: `JobID`",
    ),
    Column(
        "role",
        "label",
        "`job`; or a record that repeats another's time and has 0 hours: `task` (a parallel "
        "job's task line) or `routed_source` (a routed job's source)",
    ),
    Column("owner", "label", "The local user"),
    Column("owner_group", "label", "HTCondor's accounting group, or else the Unix group"),
    Column("project", "label", "The project, or Slurm's account"),
    Column("vo", "label", "The virtual organisation, from the job's proxy or token"),
    Column("queue", "label", "The queue or partition, or HTCondor's universe by name"),
    Column("host", "text", "The machine of the last run"),
    Column("command", "text", "HTCondor's executable, or else the job's name"),
    Column("arguments", "text", "HTCondor's arguments"),
    Column(
        "status",
        "label",
        "`completed` (with any exit code) or `removed` (deleted or killed); outside HTCondor also "
        "`requeued` and `failed`",
    ),
    Column("exit_code", "integer", "The exit code; null if there was a signal, or no exit"),
    Column("exit_signal", "integer", "The signal that ended it, in HTCondor and Slurm"),
    Column(
        "failed_code", "integer", "Grid Engine's `failed` field, or the number of Slurm's state"
    ),
    Column("submit_time", "time", "When it was submitted"),
    Column("start_time", "time", "When it first started; null if it never did"),
    Column("end_time", "time", "When it completed, or else when it was removed"),
    Column("left_queue_time", "time", "When it left the queue, so that a probe could see it"),
    Column("cores", "integer", "Cores, chosen as OSG's probe chooses them"),
    Column("gpus", "integer", "GPUs requested or, in Slurm, allocated"),
    Column("runs", "integer", "How many times HTCondor started it"),
    Column("wall_seconds", "number", "Wall time, over all runs"),
    Column("evicted_seconds", "number", "The part of the wall time in runs that were thrown away"),
    Column("cpu_seconds", "number", "User and system CPU time, over all runs"),
    Column("core_hours", "number", "OSG's measure: wall time x cores, in hours"),
    Column(
        "allocated_core_hours",
        "number",
        "What it really held: all nodes of a parallel job, each run of a resized one, and "
        "nothing for a job that takes no worker slot",
    ),
    Column("requested_seconds", "number", "The wall-time limit asked for"),
    Column("requested_memory_mb", "number", "Memory asked for, for the whole job, in MiB"),
    Column("used_memory_mb", "number", "Peak memory (Grid Engine: virtual), in MiB"),
    Column("pe_task", "text", "Grid Engine's `pe_taskid`, on a task line"),
    Column("routed", "boolean", "Whether HTCondor's job router made it"),
    Column("grid_job_id", "text", "`GridJobId`, on a job forwarded to another batch system"),
    Column("gracc_id", "text", "The `GlobalJobId` that OSG's probe sends"),
    Column("gracc_end_time", "time", "The end that GRACC gives it: start + wall if it was removed"),
    Column("gracc_resource_type", "label", "The `ResourceType` that GRACC gives it"),
    Column("gracc_skip", "label", "Why GRACC should not have it; null if it should"),
    Column(
        "attributes",
        "map",
        "The source's extra `attributes`, as text; for Slurm also `QOS` and `WorkDir`",
    ),
    *_PROVENANCE,
)

REJECTS = (
    Column("reason", "text", "Why the record could not be read"),
    Column("text", "text", "The record, without any job environment"),
    Column("end_time", "time", "When its job ended, if that much can be read"),
    Column("core_hours", "number", "Its wall time x cores, likewise"),
    Column("near_time", "time", "When the nearest readable record in the file ended"),
    *_PROVENANCE,
)

FINDINGS = (
    Column("cause", "text", "Why the two sides differ on this job"),
    Column("job_id", "text", "The job"),
    Column("gracc_id", "text", "Its `GlobalJobId` in GRACC"),
    Column("owner", "text", "The local user"),
    Column("host", "text", "The machine of its last run"),
    Column(
        "note",
        "text",
        "The rule that keeps it out of GRACC, the name that it has there, or the hop that changed it",
    ),
    Column("core_hours", "number", "What it adds to the day's books: GRACC minus local"),
    Column("unexplained_core_hours", "number", "What it adds to the day's drift"),
    Column("local_end", "time", "Its end in the history"),
    Column("local_cores", "integer", "Its cores in the history"),
    Column("local_wall_seconds", "number", "Its wall time in the history"),
    Column("gracc_end", "time", "The document's `EndTime`"),
    Column("gracc_cores", "integer", "The document's `Processors`"),
    Column("gracc_wall_seconds", "number", "The document's `WallDuration`"),
    Column("probe", "text", "The document's `ProbeName`"),
    Column("gracc_index", "text", "The document's index"),
    Column("document_id", "text", "The document's `_id`"),
)

EVENTS = (
    Column("at", "time", "When it happened"),
    Column("user", "text", "Who ran the command"),
    Column("event", "text", "`verdict`, `accepted` or `resent`"),
    Column("status", "text", "The day's status then"),
    Column("unexplained_core_hours", "number", "The day's drift then"),
    Column("jobs", "integer", "The jobs that kept it from being ok, or that `resend` wrote"),
    Column("note", "text", "The verdict's causes, the sign-off's reason, or `resend`'s folder"),
)

PROVENANCE = tuple(column.name for column in _PROVENANCE)
"""The columns that say where a record was read from."""
PART_BITS = 20
"""The low bits of a row's file_id number the files inside a concatenation."""


@dataclass(frozen=True)
class RecordKey:
    """What makes two rows of one source the same record. The first column is the most selective."""

    columns: tuple[str, ...]
    repeats_count: bool
    """Whether n equal records in one file are n records."""
    pools_values: bool = False
    """Whether the copy that is kept takes from the others the values that it lacks."""

    @property
    def spans_days(self) -> bool:
        """Whether copies of one record can have different ends, and so land on different days."""
        return not self.repeats_count and "end_time" not in self.columns


# Two interrupted writes can leave the same fragment, and each counts on its own day.
REJECT_KEY = RecordKey(("text", "reason", "near_time"), repeats_count=True)
