"""Which of GRACC's documents are one job's, and how each differs from what was expected."""

from collections.abc import Sequence
from datetime import datetime

from corehours import periods
from corehours.gracc.documents import Gracc, Search
from corehours.lake.query import Row

NEAR = 7 * periods.DAY
"""As `can_be_same` in transforms/reconcile/setup.sql: further apart, one id is two jobs."""
ABOUT = ("probe", "site", "vo", "index_name", "document_id", "quarantine")
COMPARED = ("owner", "resource_type", "start_time", "end_time", "wall_seconds", "cores")


def _moment(milliseconds: int | None) -> datetime | None:
    return None if milliseconds is None else periods.from_ms(milliseconds)


def values_of(row: Row, prefix: str = "") -> Row:
    wall, cores = row[f"{prefix}wall"], row[f"{prefix}cores"]
    return {
        "owner": row["owner"],
        "resource_type": row["resource_type"],
        "start_time": _moment(row[f"{prefix}start_ms"]),
        "end_time": _moment(row[f"{prefix}end_ms"]),
        "wall_seconds": wall,
        "cores": None if cores is None else int(cores),
        "core_hours": None if wall is None or cores is None else wall * cores / 3600,
    }


def documents_of(gracc: Gracc, ids: Sequence[str]) -> list[Row]:
    found = {
        (row["index_name"], row["document_id"]): row
        for quarantined in (False, True)
        for page in gracc.find(Search(ids=ids, quarantined=quarantined))
        for row in page.to_pylist()
    }
    return [
        row | values_of(row | {"cores": 1 if row["cores"] is None else row["cores"]})
        for row in found.values()
    ]


def without_kin(documents: list[Row], job: Row, kin: Sequence[Row]) -> tuple[list[Row], int]:
    """The job's own documents, and how many its task lines have.

    A Grid Engine id also stands for other runs, for task lines and, as numbers wrap, for other jobs.
    """
    unclaimed: dict[tuple[object, ...], list[Row]] = {}
    for document in documents:
        unclaimed.setdefault(_likeness(document), []).append(document)

    def claim(record: Row) -> list[Row]:
        alike = unclaimed.get(_likeness(record))
        return [alike.pop()] if alike else []

    own = claim(job)
    tasks = sum(bool(claim(other) and other["is_own_task"]) for other in kin)
    rest = (document for alike in unclaimed.values() for document in alike)
    return own + [document for document in rest if _is_nearest(job, kin, document)], tasks


def _likeness(row: Row) -> tuple[object, ...]:
    end = row["end_time"] and row["end_time"].replace(microsecond=0)
    return row["gracc_id"], end, (row["wall_seconds"] or 0) // 1


def _is_nearest(job: Row, kin: Sequence[Row], document: Row) -> bool:
    """Whether a document that differs, or that repeats another, is this job's."""
    name, end = document["gracc_id"], document["end_time"]
    if name != job["gracc_id"] or not (name.startswith("SGE:") and end and job["end_time"]):
        return bool(name == job["gracc_id"])
    apart = abs(end - job["end_time"])
    rivals = (other["end_time"] for other in kin if other["gracc_id"] == name and other["end_time"])
    may_be = apart <= NEAR or document["start_time"] == job["start_time"]
    return may_be and all(apart <= abs(end - rival) for rival in rivals)


def compared(documents: list[Row], expected: Row | None, probes: Sequence[str]) -> list[Row]:
    """The few that are nearest to what was expected, each with its differences."""
    end = periods.to_ms(expected["end_time"]) if expected and expected["end_time"] else 0
    shown = []
    for row in sorted(documents, key=lambda row: abs((row["end_ms"] or 0) - end))[:5]:
        differs = [name for name in COMPARED if expected and _differ(row[name], expected[name])]
        if probes and row["probe"] not in probes:
            differs.append("probe")
        names = (*COMPARED, "core_hours", *ABOUT)
        shown.append({name: row[name] for name in names} | {"differs": differs})
    return shown


def _differ(sent: object, expected: object) -> bool:
    if isinstance(sent, float) and isinstance(expected, float):
        return abs(sent - expected) >= 1
    if isinstance(sent, datetime) and isinstance(expected, datetime):
        return abs((sent - expected).total_seconds()) >= 1
    return sent is not None and sent != expected
