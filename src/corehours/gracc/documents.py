"""The fields of GRACC's raw documents that corehours uses, and what can be asked for."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any, NamedTuple, Protocol

import pyarrow as pa
import pyarrow.compute as pc

from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.core.tables import TIME

Hit = dict[str, Any]

_TEXT = {
    "gracc_id": "GlobalJobId",
    "probe": "ProbeName",
    "owner": "LocalUserId",
    "resource_type": "ResourceType",
    "site": "SiteName",
    "vo": "VOName",
    "quarantine": "Quarantine",
}
_NUMBERS = {
    "wall": "WallDuration",
    "cores": "Processors",
    "gpus": "GPUs",
    "job_status": "Resource_condor-JobStatus",
    "cpu": "CpuDuration",
}
_TIMES = {"start_ms": "StartTime", "end_ms": "EndTime", "sent_ms": "CreateTime"}
_DISPENSABLE = ("GPUs", "CpuDuration", "CreateTime")
"""No core-hour rests on these, so a value that cannot be read is null, and no error."""

FIELDS = [*_TEXT.values(), *_NUMBERS.values(), *_TIMES.values()]
"""What a server is asked for. `CoreHours` is needed only of an export's summary rows."""
LAYOUT = pa.schema(
    [
        *((name, pa.string()) for name in ("index_name", "document_id", *_TEXT)),
        *((name, pa.float64()) for name in _NUMBERS),
        *((name, pa.int64()) for name in _TIMES),
        ("core_hours", pa.float64()),
    ]
)
"""The columns of a table of documents."""
HOURLY = pa.schema(
    [
        ("hour_ms", pa.int64()),
        *((name, pa.string()) for name in ("probe", "site", "vo", "resource_type")),
        ("gpus", pa.float64()),
        *((name, pa.int64()) for name in ("jobs", "coreless_jobs")),
        *((name, pa.float64()) for name in ("wall_seconds", "core_hours", "cpu_seconds")),
        ("end_sum_ms", pa.float64()),
        *((name, pa.int64()) for name in ("first_end_ms", "last_end_ms")),
    ]
)
"""The columns of `Gracc.hourly`: keys up to `gpus`, then sums. Coreless: wall time but 0 cores."""
CREDITED = pa.schema([("day", pa.date32()), ("probe", pa.string()), ("owner", pa.string())])
"""The columns of `Gracc.credited`."""


@dataclass(frozen=True)
class Search:
    """A search for the documents that meet every condition that is given."""

    probes: Sequence[str] | None = None
    other_than: Sequence[str] = ()
    """Probes to leave out."""
    ids: Sequence[str] | None = None
    ended: tuple[int, int] | None = None
    """The range of EndTime in epoch milliseconds, with its start and without its end."""
    quarantined: bool = False
    """Whether to look among the records that GRACC set aside, instead of those that count."""
    origins: Sequence[str] | None = None
    """What a GlobalJobId may start with. None of them may be the start of another."""
    numbers: Sequence[str] | None = None
    """What LocalJobId may be. An export need not have that, so there it is how the GlobalJobId ends."""


class SummaryRow(NamedTuple):
    """The core-hours that GRACC's summary credits to a site, VO and probe on one day."""

    day: date
    site: str | None
    vo: str | None
    core_hours: float
    probe: str | None


class Gracc(Protocol):
    """What can be asked of GRACC, whether it is a server or an export file."""

    def hourly(self, search: Search) -> pa.Table:
        """The raw documents added up by the UTC hour of their end, as HOURLY. Keys may repeat."""

    def credited(self, search: Search) -> pa.Table:
        """Whose jobs each probe reported on each day, as CREDITED. No row repeats."""

    def summary(self, search: Search) -> list[SummaryRow] | None:
        """What the summary index credits; None if there is no such index.

        Its rows name no job, so a search by `ids` or `origins` finds none.
        """

    def find(self, search: Search) -> Iterator[pa.Table]:
        """Yields all the documents as LAYOUT, or raises. After a retry, one may come twice."""

    def close(self) -> None:
        """Frees the connections or the temporary file."""


def to_table(hits: Sequence[Hit]) -> pa.Table:
    """Turns search hits into a table, as LAYOUT. An unreadable value that hours rest on is an error."""
    sources = [hit["_source"] for hit in hits]
    columns = [[hit.get(name) for hit in hits] for name in ("_index", "_id")]
    columns += [[source.get(name) for source in sources] for name in (*FIELDS, "CoreHours")]
    arrays = []
    for field, name, values in zip(
        LAYOUT, ("_index", "_id", *FIELDS, "CoreHours"), columns, strict=True
    ):
        target = TIME if field.name in _TIMES else field.type
        array = _all_at_once(values, target)
        if array is None:
            array = pa.array(
                [_one(v, name, target, hit) for v, hit in zip(values, hits, strict=True)], target
            )
        arrays.append(array.cast(field.type))
    return pa.Table.from_arrays(arrays, schema=LAYOUT)


def number(value: Any) -> float | None:
    """The finite number that a value is or spells, if any."""
    try:
        return float(value) if math.isfinite(float(value)) and type(value) is not bool else None
    except TypeError, ValueError:
        return None


def _all_at_once(values: list[Any], target: pa.DataType) -> pa.Array | None:
    """Converts a column in one step; None unless its values are of one kind and plainly readable."""
    try:
        given = pa.array(values)
        array = given.cast(target)
    except pa.ArrowException, OverflowError:
        return None
    if target != pa.float64():
        return array
    is_finite = pc.all(pc.is_finite(array), min_count=0).as_py()
    return array if is_finite and given.type != pa.bool_() else None


def _milliseconds(value: Any) -> int | None:
    try:
        if str(value).isdigit():
            return min(int(value), 2**62)
        moment = datetime.fromisoformat(value)
    except TypeError, ValueError:
        return None
    return periods.to_ms(moment if moment.tzinfo else moment.replace(tzinfo=UTC))


def _one(value: Any, name: str, target: pa.DataType, hit: Hit) -> str | float | None:
    """Converts one value. `_source` keeps it as sent, so a number can also come as text."""
    if isinstance(value, list) and len(value) < 2:
        value = value[0] if value else None
    if value is None or value == "":
        return None
    if target == pa.string():
        return str(value)
    read = _milliseconds(value) if target == TIME else number(value)
    if read is None and name not in _DISPENSABLE:
        raise CorehoursError(
            f"GRACC's document {hit.get('_id')} has {name} = {str(value)[:80]!r}, which is not a "
            f"{'time in ISO 8601' if target == TIME else 'number'}. Export it again as it is "
            "stored."
        )
    return read
