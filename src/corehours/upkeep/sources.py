"""`source list`, `rename`, `retire` and `remove`."""

from datetime import date
from typing import NamedTuple

from corehours.config import Settings, check_source_name
from corehours.core.errors import CorehoursError
from corehours.ingestion.landing import kept_ads
from corehours.lake import moves, query, survey, views
from corehours.lake.damage import Damage
from corehours.lake.description import editing_description
from corehours.lake.layout import Lake
from corehours.lake.sources import chosen_names, editing_state, read_state
from corehours.lake.writing import writing


class Holding(NamedTuple):
    """How much a source holds, and from when to when."""

    source: str
    records: int
    core_hours: float
    first_day: date | None
    last_day: date | None


def holding(lake: Lake, source: str, last_day: date | None = None) -> Holding:
    """What a source holds up to `last_day`. Damaged files are left out, so that they can be removed."""
    with query.scratch_database() as database, lake.reading():
        views.define_undamaged(database, lake, "jobs", [source])
        [totals] = query.run(database, "lake/holding", last_day=last_day).fetchall()
    return Holding(source, *totals)


def listed(settings: Settings, only: str | None) -> list[query.Row]:
    """A row for each source: its scheduler, its state, what it holds and where it is read from."""
    lake, rows = Lake(settings.lake), []
    names = chosen_names(lake, only) if only else sorted({*lake.source_names(), *settings.sources})
    for name in names:
        state, source = read_state(lake, name), settings.source(name)
        in_config = "configured" if name in settings.sources else "not configured"
        rows.append(
            {
                "source": name,
                "scheduler": state.scheduler.column_value or None,
                "state": "retired" if state.is_retired else in_config,
                **holding(lake, name)._asdict(),
                "read_from": source.server or ", ".join(source.path or state.roots),
            }
        )
    return rows


def damage(lake: Lake, only: str | None) -> list[Damage]:
    """The damaged files of jobs, which `listed` leaves out of its figures."""
    with lake.reading():
        return survey.survey(lake, "jobs", chosen_names(lake, only)).damage


def rename(settings: Settings, old: str, new: str) -> None:
    """Gives a source, and all that the lake keeps of it, a name that is not in use."""
    with writing(settings, alone=True) as lake:
        chosen_names(lake, old)
        if check_source_name(new) in lake.source_names():
            raise CorehoursError(f"There is a source named {new!r} already. Choose another name.")
        if {old, new} <= settings.sources.keys():
            raise CorehoursError(f"The config has both {old!r} and {new!r}. Keep one of them.")
        with editing_state(lake, old) as state:
            state.named = True
        moves.rename(lake, old, new, is_configured=old in settings.sources)


def retire(settings: Settings, name: str, *, undo: bool) -> None:
    """Marks a source as retired, or with `undo` as in use again."""
    with writing(settings) as lake:
        chosen_names(lake, name)
        with editing_state(lake, name) as state:
            state.is_retired = not undo
        with editing_description(lake) as description:  # Its old name is free for a successor.
            description.renamed = {
                o: n for o, n in description.renamed.items() if undo or n != name
            }


def remove(settings: Settings, name: str) -> None:
    """Deletes all that the lake keeps of a source."""
    with writing(settings, alone=True) as lake:
        chosen_names(lake, name)
        if schedds := kept_ads.own_schedds(lake, name):
            kept_ads.drop(lake, lambda jobs: kept_ads.are_from(schedds, jobs))
        moves.remove(lake, name)
