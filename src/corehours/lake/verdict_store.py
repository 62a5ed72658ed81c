"""Each day's verdict and findings in the lake."""

from datetime import date
from typing import TYPE_CHECKING

import orjson

from corehours import schema
from corehours.lake import acceptance
from corehours.lake.layout import Lake
from corehours.verdicts import Acceptance, Verdict

if TYPE_CHECKING:
    import pyarrow as pa


def read_verdict(lake: Lake, source: str, day: date) -> Verdict | None:
    stored = lake.read_json(lake.day_file("verdicts", source, day, "json"))
    return Verdict.from_json(stored) if stored else None


def read_verdicts(lake: Lake, source: str, since: date = date.min) -> list[Verdict]:
    days = [day for day in lake.days("verdicts", source, "json") if day and day >= since]
    return [verdict for day in days if (verdict := read_verdict(lake, source, day))]


def read_findings(lake: Lake, source: str, day: date) -> "pa.Table":
    from corehours import tables
    from corehours.lake import query, views

    files = views.literal_paths([lake.day_file("findings", source, day)])
    with query.scratch_database() as database, lake.reading():
        views.define_view(database, "findings", schema.FINDINGS, files)
        return database.sql("FROM findings").to_arrow_table().cast(tables.FINDINGS)


def store(lake: Lake, verdict: Verdict, findings: "pa.Table", configured_gracc: str) -> bool:
    """Keeps a verdict, unless the one that is there has more standing. Returns whether it did."""
    import pyarrow.parquet as pq

    file = lake.day_file("verdicts", verdict.source, verdict.day, "json")
    findings_file = lake.day_file("findings", verdict.source, verdict.day)
    with lake.rewriting(file) as draft:
        earlier = read_verdict(lake, verdict.source, verdict.day)
        if earlier and not _replaces(verdict, earlier, configured_gracc):
            return False
        verdict.accepted = acceptance.still_standing(lake, verdict, findings)
        if findings.num_rows:
            pq.write_table(findings.drop_columns(["source", "day"]), draft, compression="zstd")
            lake.publish(draft, findings_file)
        elif findings_file.exists():
            lake.remove(findings_file)
        draft.write_bytes(orjson.dumps(verdict))
        lake.publish(draft, file)
    return True


def accept(lake: Lake, source: str, day: date, sign_off: Acceptance) -> Verdict | None:
    """Signs off a day's differences as they stand. Returns its verdict if it had any."""
    file = lake.day_file("verdicts", source, day, "json")
    with lake.rewriting(file) as draft:
        verdict = read_verdict(lake, source, day)
        if not verdict or verdict.status == "ok":
            return None
        verdict.accepted = sign_off
        acceptance.record(lake, draft, verdict, read_findings(lake, source, day))
        draft.write_bytes(orjson.dumps(verdict))
        lake.publish(draft, file)
    return verdict


def _replaces(new: Verdict, earlier: Verdict, configured_gracc: str) -> bool:
    if new.checked_against != earlier.checked_against:
        return new.checked_against == configured_gracc
    is_weaker = new.compared == "totals" and earlier.compared == "jobs"
    return not is_weaker and new.checked_at >= earlier.checked_at
