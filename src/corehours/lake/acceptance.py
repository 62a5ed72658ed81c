"""Stores the sign-offs of `accept`. One covers the differences known at the time, and no new one."""

import hashlib
import math
from collections import Counter
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from corehours.core.verdicts import CAUSES, Acceptance, Verdict
from corehours.lake.layout import Lake
from corehours.lake.places import Place

if TYPE_CHECKING:
    import pyarrow as pa

_UNCOVERED, _HOURS_LEFT, _REJECTS = "uncovered seconds", "day not over", "rejected records"
_IDENTITY = [
    "cause",
    "job_id",
    "gracc_id",
    "core_hours",
    "gracc_cores",
    "gracc_wall_seconds",
    "gracc_end",
]


def _differences(verdict: Verdict, findings: pa.Table) -> Counter[str]:
    """Counts what keeps a day from being ok: each finding by its digest, the rest by amount."""
    open_causes = [
        name for name, cause in CAUSES.items() if cause.counts_as in ("drift", "incomplete")
    ]
    items: list[object] = [
        row for row in findings.select(_IDENTITY).to_pylist() if row["cause"] in open_causes
    ]
    if verdict.compared == "totals":
        items += [(name, verdict.causes[name]) for name in open_causes if name in verdict.causes]
    differences = Counter(map(_digest, items))
    # These are counted rather than named, so that a sign-off still stands when they shrink.
    differences[_UNCOVERED] = math.ceil(verdict.uncovered_seconds)
    failed = {check.measure for check in verdict.failed_checks if check.is_built_in}
    differences[_HOURS_LEFT] = int("hours_left" in failed)
    differences[_REJECTS] = verdict.rejected_records if "rejected_percent" in failed else 0
    if any(check.is_summary_drift for check in verdict.failed_checks):
        differences["hours with the summary's"] = math.ceil(verdict.unexplained_core_hours)
    for check in verdict.site_checks:
        differences[_digest((check.suite, check.identity, check.counts_as))] += max(check.jobs, 1)
    return Counter({name: count for name, count in differences.items() if count > 0})


def _digest(item: object) -> str:
    return hashlib.sha256(orjson.dumps(item)).hexdigest()[:16]


def _entries(lake: Lake, source: str, day: date) -> list[dict[str, Any]]:
    return list(lake.read_json(lake.file(Place("accepted", source, day))).get("sign_offs", ()))


def _last_differences(lake: Lake, source: str, day: date) -> dict[str, int]:
    entries = _entries(lake, source, day)
    return dict(entries[-1]["differences"]) if entries else {}


def _sign_off(entry: dict[str, Any]) -> Acceptance:
    stored = entry["sign_off"]
    return Acceptance(stored["reason"], stored["by"], datetime.fromisoformat(stored["at"]))


def sign_offs(lake: Lake, source: str, day: date) -> list[Acceptance]:
    """A day's sign-offs, the oldest first."""
    return list(map(_sign_off, _entries(lake, source, day)))


def _add(lake: Lake, draft: Path, source: str, day: date, **entry: object) -> None:
    entries = [*_entries(lake, source, day), entry]
    lake.write_day(draft, Place("accepted", source, day), {"sign_offs": entries})


def record(lake: Lake, draft: Path, verdict: Verdict, findings: pa.Table) -> None:
    """Adds the verdict's sign-off to the day's earlier ones. The caller holds the day's lock."""
    differences = _differences(verdict, findings)
    _add(
        lake, draft, verdict.source, verdict.day, sign_off=verdict.accepted, differences=differences
    )


def record_gap(
    lake: Lake, draft: Path, source: str, day: date, sign_off: Acceptance, seconds: float
) -> None:
    """Signs off `seconds` of missing history that no verdict shows yet.

    What the day's last sign-off covered stays covered. The caller holds the day's lock.
    """
    differences = _last_differences(lake, source, day) | {_UNCOVERED: math.ceil(seconds)}
    _add(lake, draft, source, day, sign_off=sign_off, differences=differences, is_of_a_gap=True)


def accepted_gap_seconds(lake: Lake, source: str, day: date) -> int:
    """How many seconds of missing history the day's last sign-off covers; 0 without one."""
    return _last_differences(lake, source, day).get(_UNCOVERED, 0)


def sign_off_in_force(lake: Lake, verdict: Verdict, findings: pa.Table) -> Acceptance | None:
    """The day's last sign-off, if it covers every difference in this verdict.

    None if there is a new difference, or if the day is ok and so needs no sign-off.
    """
    entries = _entries(lake, verdict.source, verdict.day)
    if not entries or verdict.status == "ok":
        return None
    if entries[-1].get("is_of_a_gap"):  # That also covers GRACC's documents of the gap's time.
        import pyarrow.compute as pc

        findings = findings.filter(pc.field("cause") != "outside_history")
    if not _differences(verdict, findings) <= Counter(entries[-1]["differences"]):
        return None
    return _sign_off(entries[-1])


def migrated(sign_offs: list[dict[str, Any]], verdict: Verdict | None) -> list[dict[str, Any]]:
    """Brings a day's sign-offs from format 1 up to date, so that the last still covers its verdict.

    Format 1 knew a gap, an unfinished day and rejects by their messages, and measured missing
    history in another way.
    """
    if verdict and verdict.accepted and sign_offs:
        differences = sign_offs[-1]["differences"]
        failed = {check.measure for check in verdict.failed_checks}
        if failed & {"gap_seconds", "empty_outside_history"} or "outside_history" in verdict.causes:
            differences[_UNCOVERED] = 86_400
        if "hours_left" in failed:
            differences[_HOURS_LEFT] = 1
        if "rejected_percent" in failed:
            differences[_REJECTS] = verdict.rejected_records
    return sign_offs
