"""Reads and writes the Standard Workload Format."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.errors import CorehoursError
from corehours.core.tables import Floats, Ints, Mask, floats, mask
from corehours.lake import query
from corehours.schedulers.chunk import NUMBER, decode, numbers
from corehours.scheduling.workload import Workload, distinct, from_lake

_FIELDS, _FEWEST_FIELDS = 18, 5
_SUBMIT, _WAIT, _RUN, _ALLOCATED = 2, 3, 4, 5
_REQUESTED, _LIMIT, _MEMORY_KB, _STATUS, _QUEUE = 8, 9, 10, 11, 15
_PARTIAL, _CANCELLED = (2, 3, 4), 5

_COMMENT = "[;#].*"
_SIZE = re.compile(
    r"^[;#\s]*max[ _-]?(?:(?P<cpus>proc(?:essor)?s?|cpus|cores)|nodes)\s*[:=]?\s*"
    r"(?P<sizes>\(?\s*\d[\d.,+\s]*)",
    re.IGNORECASE,
)


def is_swf(path: str, head: bytes) -> bool:
    """Whether a file is SWF, by its name or its first job. Fields from the user on may be names."""
    first_job = next(filter(None, _without_comments(_lines(head)).to_pylist()), "").split()
    is_numeric = all(re.fullmatch(NUMBER, cell) for cell in first_job[:_STATUS])
    is_named = re.search(r"\.swf(\.\w+)?$", path, re.IGNORECASE)
    return bool(is_named) or (len(first_job) >= _FEWEST_FIELDS and is_numeric)


def _lines(data: bytes) -> pa.Array:
    whole = pa.array([data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")], pa.large_binary())
    return decode(pc.split_pattern(whole, b"\n").flatten().cast(pa.binary()))


def _without_comments(lines: pa.Array) -> pa.Array:
    return pc.ascii_trim_whitespace(pc.replace_substring_regex(lines, _COMMENT, ""))


class _JobLines:
    """Fields are numbered from 1, as in the format's definition."""

    def __init__(self, path: str, lines: pa.Array) -> None:
        jobs = _without_comments(lines)
        self._path, self.is_job = path, mask(pc.not_equal(jobs, ""))
        if not self.is_job.any():
            raise CorehoursError(f"{path} has no job. Give an SWF file with a line for each.")
        self._cells = pc.ascii_split_whitespace(jobs.filter(self.is_job))
        counts = floats(pc.list_value_length(self._cells))
        # A writer may leave out the last fields, but a line shorter than the others is torn.
        self._width = int(np.clip(counts.max(), _FEWEST_FIELDS, _FIELDS))
        self._refuse(counts < self._width, f"it has fewer than {self._width} fields")

    def text(self, field: int) -> pa.Array:
        if field > self._width:
            return pa.repeat("-1", len(self._cells))
        return pc.list_element(self._cells, field - 1)

    def number(self, field: int) -> Floats:
        """NaN where it is negative, which means unknown."""
        self._refuse(np.isnan(values := numbers(self.text(field))), f"field {field} is no number")
        return np.where(values < 0, np.nan, values)

    def _refuse(self, bad: Mask, cause: str) -> None:
        if bad.any():
            line = np.flatnonzero(self.is_job)[bad.argmax()] + 1
            raise CorehoursError(
                f"{self._path}, line {line} is not an SWF job: {cause}. Mend or remove the line."
            )


def read_workload(path: str, data: bytes) -> Workload:
    """Reads an SWF file's jobs, and the machine's size if a header gives it."""
    lines = _lines(data)
    jobs = _JobLines(path, lines)
    submit, status, allocated = map(jobs.number, (_SUBMIT, _STATUS, _ALLOCATED))
    submit = submit - np.nanmin(submit, initial=np.inf)
    cores = np.ceil(np.where(allocated > 0, allocated, jobs.number(_REQUESTED)))
    limit, run = jobs.number(_LIMIT), jobs.number(_RUN)
    run[(status == _CANCELLED) & (run == 0) & ~(allocated > 0)] = np.nan
    rows, run = _whole_jobs(jobs.text(1), status, run)
    workload = Workload.of(
        distinct(jobs.text(1).take(rows)),
        _queue_names(jobs.text(_QUEUE).take(rows)),
        submit=submit[rows],
        start=(submit + jobs.number(_WAIT))[rows],
        run=run,
        cores=cores[rows],
        requested_seconds=np.where(limit > 0, limit, np.nan)[rows],
        memory_mb=(jobs.number(_MEMORY_KB) * cores / 1024)[rows],
    )
    if len(rows) < len(status):
        workload.remarks.append("A job that was preempted is replayed as one unbroken run.")
    _read_size(workload, lines.filter(~jobs.is_job).to_pylist())
    return workload


def _whole_jobs(ids: pa.Array, status: Floats, run: Floats) -> tuple[Ints, Floats]:
    """The line that stands for each job, and the job's run time.

    A preempted job has a line for each part of its run, with or without one for the whole.
    """
    is_part, codes = np.isin(status, _PARTIAL), ids.dictionary_encode().indices.to_numpy()
    parts = np.flatnonzero(is_part & ~np.isin(codes, codes[~is_part]))
    _, first, owner = np.unique(codes[parts], return_index=True, return_inverse=True)
    run = run.copy()
    run[parts[first]] = np.bincount(owner, run[parts])
    rows = np.union1d(np.flatnonzero(~is_part), parts[first])
    return rows, run[rows]


def _queue_names(cells: pa.Array) -> pa.Array:
    """Jobs whose queue is unknown share one."""
    return pc.if_else(numbers(cells) < 0, "all", pc.replace_substring_regex(cells, r"\.0*$", ""))


def _read_size(workload: Workload, comments: list[str]) -> None:
    headers = [found for line in comments if (found := _SIZE.match(line))]
    cpus = max((_total(each["sizes"]) for each in headers if each["cpus"]), default=0)
    nodes = max((_total(each["sizes"]) for each in headers if not each["cpus"]), default=0)
    # Only where a node has several CPUs need a file say MaxProcs, but not all such files do.
    is_logged = not np.isnan(workload.start).all()
    if nodes and not cpus:
        if workload.cores.max() > nodes or (is_logged and workload.peak_cores() >= 2 * nodes):
            workload.remarks.append(
                f"The jobs do not fit {nodes:,} nodes of one CPU each, so MaxNodes is not used. "
                "Add a MaxProcs header."
            )
        else:
            cpus = nodes
    workload.cpus = cpus or None


def _total(sizes: str) -> int:
    """A machine's size, or its partitions' sizes, or the one and then the others."""
    ungrouped = re.sub(r"^(\d\d?),(\d{3})\s*$", r"\1\2", sizes)
    first, *others = (int(size) for size in re.findall(r"(\d+)(?:\.\d*)?", ungrouped))
    return first if first == sum(others) and len(others) > 1 else first + sum(others)


def write_from_lake(file: Path, database: query.Connection) -> None:
    """Writes the jobs of the view `chosen` that ran. Names become numbers."""
    workload = from_lake(database)
    with file.open("w") as out:
        out.write(
            "; Version: 2.2\n"
            f"; MaxJobs: {len(workload.submit)}\n"
            f"; UnixStartTime: {workload.origin:.0f}\n"
            f"; MaxProcs: {workload.peak_cores()}\n"
        )
        query.relation(database, "export/schedule").create("schedule")
        out.writelines(f"{line}\n" for [line] in query.relation(database, "export/swf").iter_rows())
