"""Jobs to replay, and how they are taken from the lake."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.errors import CorehoursError
from corehours.core.tables import Floats, Ints, Mask, first_known, floats
from corehours.lake import query
from corehours.schedulers.queues import Queue


@dataclass
class Workload:
    """Jobs as columns, in the order of submission. Times are seconds from `origin`; NaN is unknown."""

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
    remarks: list[str] = field(default_factory=list)
    """What the user should know of how it was read."""

    @classmethod
    def of(cls, ids: pa.Array, queues: pa.Array, **columns: Floats) -> Workload:
        """Builds a workload from columns in any order, without the jobs that never ran."""
        usable = np.flatnonzero(
            (columns["run"] >= 0) & (columns["cores"] >= 1) & (columns["submit"] >= 0)
        )
        order = usable[np.argsort(columns["submit"][usable], kind="stable")]
        if not len(order):
            raise CorehoursError(
                "There is no job that ran in that period or file. "
                "`corehours status` shows what the lake covers."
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
        """The most cores in use at once. A job with no start counts from its submission."""
        start, cores = first_known(self.start, self.submit)[jobs], self.cores[jobs]
        moments, changes = np.append(start, start + self.run[jobs]), np.append(cores, -cores)
        return int(max(np.cumsum(changes[np.lexsort((changes, moments))]).max(), cores.max()))

    def fit_to_machine(self) -> None:
        """Where a file gives the machine's size but not its queues', merges them or adds a remark."""
        if not self.cpus or len(self.queue_names) == 1:
            return
        if np.isnan(self.start).all():
            self.queue, self.queue_names = np.zeros_like(self.queue), ["all"]
            self.remarks.append(
                "The file has no waits to size its queues by, so they are replayed as one."
            )
        elif sum(queue.cpus for queue in self.observed_queues()) != self.cpus:
            self.remarks.append(
                f"The file's queues shared {self.cpus:,} CPUs. Here each has CPUs of its own."
            )

    def observed_queues(self) -> list[Queue]:
        """The queues, each with the most cores and the longest job that it was seen to have."""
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
    """The jobs of the database's view `chosen` that ran."""
    jobs = query.relation(database, "export/schedule").to_arrow_table()
    origin = pc.min(jobs["submit"]).as_py() or 0
    workload = Workload.of(
        distinct(jobs["job_id"].combine_chunks()),
        jobs["queue"].combine_chunks(),
        submit=floats(jobs["submit"]) - origin,
        start=floats(jobs["start"]) - origin,
        memory_mb=floats(jobs["requested_memory_mb"]),
        **{name: floats(jobs[name]) for name in ("run", "cores", "requested_seconds")},
    )
    workload.origin = origin
    return workload


def distinct(ids: pa.Array) -> pa.Array:
    """Makes job ids unique. One that repeats is marked as Batsim marks a resubmission: `12#1`."""
    codes = pc.dictionary_encode(ids := ids.fill_null("job")).indices.to_numpy()
    order = np.argsort(codes, kind="stable")
    repeat = np.empty(len(ids), np.int64)
    repeat[order] = np.arange(len(ids)) - np.searchsorted(codes[order], codes[order])
    marked = pc.binary_join_element_wise(ids, pa.array(repeat).cast(pa.string()), "#")
    return pc.if_else(repeat > 0, marked, ids)
