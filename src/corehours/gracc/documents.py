"""The fields of GRACC's raw documents that corehours uses, and what can be asked for."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

from corehours import periods
from corehours.errors import CorehoursError
from corehours.tables import TIME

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
}
_TIMES = {"start_ms": "StartTime", "end_ms": "EndTime"}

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


@dataclass(frozen=True)
class Search:
    """Documents that meet every condition that is given."""

    probes: Sequence[str] | None = None
    other_than: Sequence[str] = ()
    """Probes to leave out."""
    ids: Sequence[str] | None = None
    ended: tuple[int, int] | None = None
    """From and before, in epoch milliseconds."""
    quarantined: bool = False
    """Whether to look among the records that GRACC set aside, instead of those that count."""


class DayTotal(NamedTuple):
    day: date
    jobs: int
    wall_seconds: float
    core_hours: float
    first_end_ms: int
    last_end_ms: int


class SummaryRow(NamedTuple):
    day: date
    site: str | None
    vo: str | None
    core_hours: float


class Gracc(Protocol):
    def totals(self, search: Search) -> list[DayTotal]:
        """The raw documents added up by day."""

    def summary(self, search: Search) -> list[SummaryRow] | None:
        """What the summary index credits; None if there is no such index."""

    def find(self, search: Search) -> Iterator[pa.Table]:
        """All the documents, or an error. After a retry, one may come twice."""

    def close(self) -> None: ...


def to_table(hits: Sequence[Hit]) -> pa.Table:
    sources = [hit["_source"] for hit in hits]
    columns = [[hit.get(name) for hit in hits] for name in ("_index", "_id")]
    columns += [[source.get(name) for source in sources] for name in (*FIELDS, "CoreHours")]
    arrays = []
    for field, name, values in zip(
        LAYOUT, ("_index", "_id", *FIELDS, "CoreHours"), columns, strict=True
    ):
        target = TIME if field.name in _TIMES else field.type
        try:
            array = pa.array(values).cast(target)
        except (pa.ArrowException, OverflowError):
            array = pa.array(
                [_one(v, name, target, hit) for v, hit in zip(values, hits, strict=True)], target
            )
        arrays.append(array.cast(field.type))
    return pa.Table.from_arrays(arrays, schema=LAYOUT)


def _one(value: Any, name: str, target: pa.DataType, hit: Hit) -> str | float | None:
    """`_source` keeps a value as it was sent, so one field can be a number here and text there."""
    if isinstance(value, list) and len(value) < 2:
        value = value[0] if value else None
    if value is None or value == "":
        return None
    if target == pa.string():
        return str(value)
    try:
        if target != TIME and math.isfinite(number := float(value)):
            return number
        if str(value).isdigit():
            return min(int(value), 2**62)
        moment = datetime.fromisoformat(value)
        return periods.to_ms(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (TypeError, ValueError):
        if name == "GPUs":  # Unmapped in GRACC, so anything can be in it; the books do not need it.
            return None
        raise CorehoursError(
            f"GRACC's document {hit.get('_id')} has {name} = {str(value)[:80]!r}, which is not a "
            f"{'time in ISO 8601' if target == TIME else 'number'}. Export it again as it is "
            "stored."
        ) from None
