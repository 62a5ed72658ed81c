"""Jobs to replay, from the lake, an SWF file or a Batsim schedule."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.errors import CorehoursError
from corehours.lake import query
from corehours.readers.chunk import decode, numbers
from corehours.scheduling.policy import Queue
from corehours.tables import Floats, Ints, Mask, first_known, floats, mask

_SWF_FIELDS = 18


@dataclass
class Workload:
    """In the order of submission. Times are seconds from `origin`; NaN is unknown."""

    ids: pa.Array
    submit: Floats
    start: Floats
    run: Floats
    cores: Ints
    requested_seconds: Floats
    memory_mb: Floats
    queue: Ints
    queue_names: list[str]
    origin: float = 0
    cpus: int | None = None
    """The machine's size, where the file gives it."""
    left_out: int = 0

    @classmethod
    def of(cls, ids: pa.Array, queues: pa.Array, **columns: Floats) -> "Workload":
        """Leaves out the jobs that never ran."""
        usable = np.flatnonzero(
            (columns["run"] >= 0) & (columns["cores"] >= 1) & (columns["submit"] >= 0)
        )
        order = usable[np.argsort(columns["submit"][usable], kind="stable")]
        if not len(order):
            raise CorehoursError(
                "There is no job that ran in that period or file. `corehours status` shows what "
                "the lake covers."
            )
        ordered = {name: values[order] for name, values in columns.items()}
        queues = queues.fill_null("-").take(order)
        names = sorted(pc.unique(queues).to_pylist())
        return cls(
            ids.take(order),
            ordered["submit"],
            ordered["start"],
            ordered["run"],
            ordered["cores"].astype(np.int64),
            ordered["requested_seconds"],
            ordered["memory_mb"],
            pc.index_in(queues, pa.array(names)).to_numpy(),
            names,
            left_out=len(ids) - len(order),
        )

    def peak_cores(self, jobs: Mask | slice = slice(None)) -> int:
        """The most that were in use at once; a job that never started counts from its submission."""
        start, cores = first_known(self.start, self.submit)[jobs], self.cores[jobs]
        moments, changes = np.append(start, start + self.run[jobs]), np.append(cores, -cores)
        return int(max(np.cumsum(changes[np.lexsort((changes, moments))]).max(), cores.max()))

    def observed_queues(self) -> list[Queue]:
        """Each as large, and with as long a limit, as it was seen to be."""
        longest = np.fmax(self.requested_seconds, self.run)
        alone = self.cpus if len(self.queue_names) == 1 else None
        return [
            Queue(
                name,
                alone or self.peak_cores(self.queue == n),
                float(longest[self.queue == n].max()),
            )
            for n, name in enumerate(self.queue_names)
        ]


def from_lake(database: query.Connection) -> Workload:
    """`database` has the view `chosen`."""
    jobs = query.relation(database, "export/schedule").to_arrow_table()
    origin = pc.min(jobs["submit"]).as_py() or 0
    workload = Workload.of(
        _distinct(jobs["job_id"].combine_chunks()),
        jobs["queue"].combine_chunks(),
        submit=floats(jobs["submit"]) - origin,
        start=floats(jobs["start"]) - origin,
        memory_mb=floats(jobs["requested_memory_mb"]),
        **{name: floats(jobs[name]) for name in ("run", "cores", "requested_seconds")},
    )
    workload.origin = origin
    return workload


def _distinct(ids: pa.Array) -> pa.Array:
    """A rerun or a wrapped number is marked as Batsim marks a resubmission: `12#1`."""
    codes = pc.dictionary_encode(ids := ids.fill_null("job")).indices.to_numpy()
    order = np.argsort(codes, kind="stable")
    repeat = np.empty(len(ids), np.int64)
    repeat[order] = np.arange(len(ids)) - np.searchsorted(codes[order], codes[order])
    marked = pc.binary_join_element_wise(ids, pa.array(repeat).cast(pa.string()), "#")
    return pc.if_else(repeat > 0, marked, ids)


def is_swf(head: bytes) -> bool:
    lines = (
        line for line in head.splitlines() if line.strip() and not line.lstrip().startswith(b";")
    )
    return bool(re.fullmatch(rb"(?:\s*-?\d[\d.]*(?:\s|$)){18,}", next(lines, b"").strip()))


def from_swf(path: str, data: bytes) -> Workload:
    lines = pc.ascii_trim_whitespace(
        decode(
            pc.split_pattern(
                pa.array([data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")], pa.large_binary()),
                b"\n",
            )
            .flatten()
            .cast(pa.binary())
        )
    )
    is_job = ~mask(pc.starts_with(lines, ";")) & mask(pc.not_equal(lines, ""))
    cells = pc.ascii_split_whitespace(lines.filter(is_job))

    def check(bad: Mask) -> None:
        if bad.any():
            line = np.flatnonzero(is_job)[bad.argmax()] + 1
            raise CorehoursError(
                f"{path}, line {line}: an SWF job has {_SWF_FIELDS} numbers. Mend or remove the "
                "line."
            )

    def field(number: int) -> Floats:
        check(np.isnan(values := numbers(pc.list_element(cells, number - 1))))
        return np.where(values < 0, np.nan, values)

    check(floats(pc.list_value_length(cells)) < _SWF_FIELDS)
    submit, cores = field(2), np.where(field(5) > 0, field(5), field(8))
    origin = np.nanmin(submit, initial=np.inf)
    workload = Workload.of(
        pc.list_element(cells, 0),
        pc.replace_substring(pc.list_element(cells, 14), "-1", "all"),
        submit=submit - origin,
        start=submit - origin + field(3),
        run=field(4),
        cores=cores,
        requested_seconds=field(9),
        memory_mb=field(10) * cores / 1024,
    )
    if size := re.search(rb"^; *MaxProcs: *(\d+)", data[: 1 << 16], re.MULTILINE):
        workload.cpus = int(size[1])
    return workload
