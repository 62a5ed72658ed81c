"""`lake forget`: a stand-in takes a person's name, and their arguments go. Their hours stay."""

import shutil
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

import pyarrow as pa

from corehours.config import Settings
from corehours.core.errors import CorehoursError, nearest_name
from corehours.ingestion.landing import kept_ads
from corehours.ingestion.progress import Progress
from corehours.lake import commit, query, scrubbing, survey, views
from corehours.lake.damage import DamageError
from corehours.lake.description import editing_description, read_description
from corehours.lake.forgotten import Forgotten, Person
from corehours.lake.layout import Lake
from corehours.lake.writing import writing
from corehours.upkeep.verify import verify

_FREE_TEXT = ("diagnosis", "message", "reason", "by", "user", "note")


def records_of(lake: Lake, owner: str) -> list[query.Row]:
    """A person's records and core-hours, by source. An unknown name is an error."""
    with query.scratch_database() as database, lake.reading():
        for table in ("jobs", "findings"):
            views.define(database, lake, table, lake.source_names())
        found = query.rows(query.run(database, "lake/records_of_owner", owner=owner))
        if found or Forgotten(read_description(lake).forgotten).stand_in(owner):
            return found
    raise CorehoursError(f"No record is of {owner!r}. {nearest_name(owner, _owners(lake))}")


def _owners(lake: Lake) -> list[str]:
    with query.scratch_database() as database, lake.reading():
        views.define(database, lake, "jobs", lake.source_names())
        found = database.sql("SELECT DISTINCT owner FROM jobs WHERE owner IS NOT NULL").fetchall()
    return [owner for [owner] in found]


def forget(settings: Settings, owner: str, progress: Progress) -> str:
    """Replaces a person's name everywhere, and returns its stand-in. After a crash, call it again."""
    with writing(settings, alone=True) as lake:
        if damage := verify(lake).damage:  # A name could stay in a file that cannot be rewritten.
            raise DamageError.of(damage)
        with editing_description(lake) as description:
            forgotten = Forgotten(description.forgotten)
            if not forgotten.stand_in(owner):
                forgotten.people.append(
                    Person.named(owner, len(forgotten.people) + 1, _owners(lake))
                )
            [person] = (each for each in forgotten.people if each.is_named(owner))
            person.try_patterns(
                owner, (n for each in settings.all_sources.values() for n in each.users)
            )
            description.forgotten = list(map(asdict, forgotten.people))
            for source in (*description.sources.values(), *description.former_sources.values()):
                source["users"] = forgotten.in_users(source["users"])
        _rewrite_tables(lake, forgotten, partial(_in_text, owner, person), progress)
        kept_ads.drop(lake, lambda jobs: scrubbing.jobs(forgotten, jobs)[1])
        for file in lake.state_files("failures"):
            with lake.editing(file) as stored:
                stored.update(_scrubbed(stored, partial(_in_text, owner, person)))
        for folder in ("damaged", "staging"):
            shutil.rmtree(lake.root / folder, ignore_errors=True)
    return person.stand_in


def _rewrite_tables(
    lake: Lake, forgotten: Forgotten, in_text: Callable[[str], str], progress: Progress
) -> None:
    scrubs: dict[str, Callable[[pa.Table], pa.Table]] = {
        "jobs": lambda rows: scrubbing.jobs(forgotten, rows)[0],
        "rejects": partial(scrubbing.rejects, forgotten),
        "findings": partial(scrubbing.findings, forgotten),
    }
    tables = (*scrubs, "verdicts", "accepted", "events")
    by_source = {
        s: [p for table in tables for p in lake.places(table, s)] for s in lake.source_names()
    }
    progress.expected += sum(map(len, by_source.values()))
    for source, places in by_source.items():
        for place in places:
            if place.table in scrubs:
                commit.change(lake, place, scrubs[place.table])
            else:
                with lake.editing(lake.file(place)) as stored:
                    stored.update(_scrubbed(stored, in_text))
            progress.advance(1)
        survey.commit(lake, source, places)


def _in_text(name: str, person: Person, text: str) -> str:
    return str(scrubbing.replaced(pa.array([text]), name, person)[0]) if name in text else text


def _scrubbed(value: Any, in_text: Callable[[str], str], key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _scrubbed(each, in_text, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_scrubbed(each, in_text, key) for each in value]
    return in_text(value) if isinstance(value, str) and key in _FREE_TEXT else value
