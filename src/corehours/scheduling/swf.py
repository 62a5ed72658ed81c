"""Reads the Standard Workload Format."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.errors import CorehoursError
from corehours.readers.chunk import decode, numbers
from corehours.scheduling.workload import Workload
from corehours.tables import Floats, Mask, floats, mask

_FIELDS = 18


def is_swf(head: bytes) -> bool:
    lines = (line.strip() for line in head.splitlines())
    first_job = next((line for line in lines if line and not line.startswith(b";")), b"")
    return bool(re.fullmatch(rb"(?:\s*-?\d[\d.]*(?:\s|$)){18,}", first_job))


def _lines(data: bytes) -> pa.Array:
    whole = pa.array([data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")], pa.large_binary())
    lines = pc.split_pattern(whole, b"\n").flatten().cast(pa.binary())
    return pc.ascii_trim_whitespace(decode(lines))


def read_workload(path: str, data: bytes) -> Workload:
    lines = _lines(data)
    is_job = ~mask(pc.starts_with(lines, ";")) & mask(pc.not_equal(lines, ""))
    cells = pc.ascii_split_whitespace(lines.filter(is_job))

    def check(bad: Mask) -> None:
        if bad.any():
            line = np.flatnonzero(is_job)[bad.argmax()] + 1
            raise CorehoursError(
                f"{path}, line {line}: an SWF job has {_FIELDS} numbers. Mend or remove the line."
            )

    def field(number: int) -> Floats:
        check(np.isnan(values := numbers(pc.list_element(cells, number - 1))))
        return np.where(values < 0, np.nan, values)

    check(floats(pc.list_value_length(cells)) < _FIELDS)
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
