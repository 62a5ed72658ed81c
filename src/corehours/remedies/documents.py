"""Which of GRACC's documents are one job's, and how each differs from what was expected."""

from collections.abc import Sequence
from datetime import datetime

from corehours import periods
from corehours.gracc.documents import Gracc, Search
from corehours.lake.query import Row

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
    rest = list(documents)

    def claim(record: Row) -> list[Row]:
        names = ("gracc_id", "end_time", "wall_seconds")
        alike = (n for n, d in enumerate(rest) if not any(_differ(d[k], record[k]) for k in names))
        return [rest.pop(n) for n in list(alike)[:1]]

    own = claim(job)
    tasks = sum(bool(claim(other) and other["is_own_task"]) for other in kin)
    return own + [each for each in rest if _may_be(each, job)], tasks


def _may_be(document: Row, job: Row) -> bool:
    """As `can_be_same` in transforms/reconcile/setup.sql."""
    ends = document["end_time"], job["end_time"]
    if document["gracc_id"] != job["gracc_id"]:
        return False
    if not job["gracc_id"].startswith("SGE:") or None in ends:
        return True
    is_near: bool = abs(ends[0] - ends[1]) <= 7 * periods.DAY
    return is_near or document["start_time"] == job["start_time"]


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
