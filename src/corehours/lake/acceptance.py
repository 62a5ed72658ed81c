"""A sign-off covers the differences that were known at the time, and no new one."""

import hashlib
import math
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from corehours.lake.layout import Lake
from corehours.verdicts import CAUSES, Acceptance, Verdict

if TYPE_CHECKING:
    import pyarrow as pa

_UNCOVERED = "uncovered seconds"
_IDENTITY = [
    "cause",
    "job_id",
    "gracc_id",
    "core_hours",
    "gracc_cores",
    "gracc_wall_seconds",
    "gracc_end",
]


def _differences(verdict: Verdict, findings: "pa.Table") -> Counter[str]:
    open_causes = [
        name for name, cause in CAUSES.items() if cause.counts_as in ("drift", "incomplete")
    ]
    items: list[object] = [
        row for row in findings.select(_IDENTITY).to_pylist() if row["cause"] in open_causes
    ]
    if verdict.compared == "totals":
        items += [(name, verdict.causes[name]) for name in open_causes if name in verdict.causes]
    # The shares of incomplete causes follow from the jobs, and may shrink.
    items += [
        check.message
        for check in verdict.failed_checks
        if check.measure in ("hours_left", "rejected_percent")
    ]
    differences = Counter(hashlib.sha256(orjson.dumps(item)).hexdigest()[:16] for item in items)
    # These are counted rather than named, so that a sign-off still stands when they shrink.
    differences[_UNCOVERED] = math.ceil(verdict.uncovered_seconds)
    if any(check.is_summary_drift for check in verdict.failed_checks):
        differences["hours with the summary's"] = math.ceil(verdict.unexplained_core_hours)
    return +differences


def _file(lake: Lake, verdict: Verdict) -> Path:
    return lake.day_file("accepted", verdict.source, verdict.day, "json")


def record(lake: Lake, draft: Path, verdict: Verdict, findings: "pa.Table") -> None:
    """Adds the verdict's sign-off to the day's earlier ones. The caller holds the verdict's lock."""
    earlier = lake.read_json(_file(lake, verdict)) or []
    entry = {"sign_off": verdict.accepted, "differences": _differences(verdict, findings)}
    draft.write_bytes(orjson.dumps([*earlier, entry]))
    lake.publish(draft, _file(lake, verdict))


def still_standing(lake: Lake, verdict: Verdict, findings: "pa.Table") -> Acceptance | None:
    entries = lake.read_json(_file(lake, verdict))
    if not entries or verdict.status == "ok":
        return None
    if not _differences(verdict, findings) <= Counter(entries[-1]["differences"]):
        return None
    sign_off = entries[-1]["sign_off"]
    return Acceptance(sign_off["reason"], sign_off["by"], datetime.fromisoformat(sign_off["at"]))


def migrate(lake: Lake, source: str) -> None:
    """Format 1 measured missing history otherwise, so a sign-off of any covers all of its day's."""
    for day in lake.days("accepted", source, "json"):
        stored = lake.read_json(lake.day_file("verdicts", source, day, "json"))
        verdict = stored and Verdict.from_json(stored)
        if not (verdict and verdict.accepted):
            continue
        measures = {check.measure for check in verdict.failed_checks}
        if (
            measures & {"gap_seconds", "empty_outside_history"}
            or "outside_history" in verdict.causes
        ):
            with lake.rewriting(_file(lake, verdict)) as draft:
                entries = lake.read_json(_file(lake, verdict))
                entries[-1]["differences"][_UNCOVERED] = 86_400
                draft.write_bytes(orjson.dumps(entries))
                lake.publish(draft, _file(lake, verdict))
