"""The part of the migration to format 2 that concerns verdicts, findings and sign-offs."""

from datetime import date
from pathlib import Path

import pyarrow.parquet as pq

from corehours.lake import (
    acceptance,
    places,
    survey,
    verdict_store,
)
from corehours.lake.commit import put
from corehours.lake.damage import DamageError
from corehours.lake.layout import Lake
from corehours.lake.places import Place


def migrate(lake: Lake, source: str) -> None:
    """Seals each file of a source's checks, gives it a spare, and starts each day's story."""
    for day in filter(None, {*lake.days("verdicts", source), *lake.days("accepted", source)}):
        with lake.changing_day(source, day) as draft:
            for table in ("verdicts", "accepted"):
                try:
                    lake.read_json(lake.file(Place(table, source, day)))
                except DamageError:
                    lake.set_aside(lake.file(Place(table, source, day)))
            _migrate_day(lake, draft, source, day)
    for place in lake.places("findings", source):
        with lake.rewriting(file := lake.file(place)) as draft:
            if survey.is_readable_parquet(file):
                with pq.ParquetFile(file) as parquet:
                    put(lake, draft, place, parquet.read())
            else:
                lake.set_aside(file)
    survey.commit(lake, source, [p for table in places.CHECKS for p in lake.places(table, source)])


def _migrate_day(lake: Lake, draft: Path, source: str, day: date) -> None:
    if verdict := verdict_store.read_verdict(lake, source, day):
        place = Place("verdicts", source, day)
        lake.write_day(draft, place, lake.read_json(lake.file(place)))
    if stored := lake.read_json(lake.file(place := Place("accepted", source, day))):
        lake.write_day(
            draft, place, {"sign_offs": acceptance.migrated(stored["sign_offs"], verdict)}
        )
    lake.write_day(
        draft, Place("events", source, day), {"events": verdict_store.story(lake, source, day)}
    )
