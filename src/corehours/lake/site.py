"""The settings that hold for a lake: the config's, and where that is silent, those stored in it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from corehours import config
from corehours.config import Alerts, Checks, Gracc, Settings, Source, StrPath
from corehours.lake.description import Description, editing_description, read_description
from corehours.lake.documents import from_json
from corehours.lake.forgotten import Forgotten
from corehours.lake.layout import Lake, NoLakeError
from corehours.lake.sources import read_state


def load(config_file: StrPath | None = None, lake: StrPath | None = None) -> Settings:
    """Reads the config, and completes it with what its lake has stored, if there is a lake yet."""
    settings = config.load(config_file, lake)
    with suppress(NoLakeError):
        return completed(settings, read_description(Lake(settings.lake)))
    return settings


def is_retired(settings: Settings, source: str) -> bool:
    """Whether a source has been retired. False where there is no lake yet."""
    with suppress(NoLakeError):
        return read_state(Lake(settings.lake), source).is_retired
    return False


def completed(settings: Settings, stored: Description) -> Settings:
    """The settings, with the lake's stored ones in place of a config if there is none.

    Either way, they gain the sources that have left the config, the new names of renamed sources,
    and the stand-ins for forgotten users.
    """
    if not settings.file:
        if stored.keep_ads_days is not None:
            settings = replace(settings, keep_ads_days=stored.keep_ads_days)
        gracc = from_json(Gracc, stored.gracc)
        settings = replace(
            settings,
            gracc=replace(gracc, ca_file=settings.gracc.ca_file or gracc.ca_file),
            reports=tuple(stored.reports),
            checks=from_json(Checks, _as_configured(stored.checks)),
            alerts=from_json(Alerts, stored.alerts),
            sources=_sources(stored.sources),
        )
    elif not settings.states_keep_ads_days:  # A config that leaves it out never shortens it.
        longest = max(settings.keep_ads_days, stored.keep_ads_days or 0)
        settings = replace(settings, keep_ads_days=longest)
    sources = _with_new_names(settings.sources, stored)
    former = {
        name: source.no_longer_read()
        for name, source in _sources(stored.former_sources | stored.sources).items()
        if name not in sources
    }
    forgotten = Forgotten(stored.forgotten)
    return replace(
        settings,
        sources=_with_stand_ins(sources, forgotten),
        former_sources=_with_stand_ins(former, forgotten),
    )


def _with_stand_ins(sources: Mapping[str, Source], forgotten: Forgotten) -> dict[str, Source]:
    return {
        name: replace(each, users=forgotten.in_users(each.users)) for name, each in sources.items()
    }


def _as_configured(values: Mapping[str, Any]) -> dict[str, Any]:
    """JSON has lists where the settings have tuples."""
    return {key: tuple(each) if isinstance(each, list) else each for key, each in values.items()}


def _sources(stored: Mapping[str, Mapping[str, Any]]) -> dict[str, Source]:
    return {n: from_json(Source, _as_configured(v) | {"name": n}) for n, v in stored.items()}


def _with_new_names(sources: Mapping[str, Source], stored: Description) -> dict[str, Source]:
    """Gives configured sources the names that they were renamed to, unless they read something else."""
    was = _sources(stored.sources)
    names = {
        old: new
        for old, new in stored.renamed.items()
        if old in sources
        and new in was
        and new not in sources
        and _reads_the_same(sources[old], was[new])
    }
    listed = (
        replace(each, name=names.get(each.name, each.name), via=names.get(each.via, each.via))
        for each in sources.values()
    )
    return {each.name: each for each in listed}


def _reads_the_same(one: Source, other: Source) -> bool:
    return one.server == other.server and (
        one.path == other.path or bool({*one.path} & {*other.path})
    )


def store(lake: Lake, settings: Settings) -> None:
    """Stores settings from `load` in the lake. Without a config, nothing already stored changes."""
    with editing_description(lake) as stored:
        if not settings.file:
            if stored.keep_ads_days is None:
                stored.keep_ads_days = settings.keep_ads_days
            return
        settings = completed(settings, stored)
        stored.keep_ads_days = settings.keep_ads_days
        stored.gracc, stored.checks = asdict(settings.gracc), asdict(settings.checks)
        stored.reports = list(settings.reports)
        stored.alerts = {"stale_after_hours": settings.alerts.stale_after_hours}
        stored.renamed = {o: n for o, n in stored.renamed.items() if o not in settings.sources}
        in_lake = lake.source_names()
        stored.sources = {name: asdict(source) for name, source in settings.sources.items()}
        entrypoints = {source.via for source in settings.former_sources.values()}
        stored.former_sources = {
            name: asdict(source)
            for name, source in settings.former_sources.items()
            if name in in_lake or name in entrypoints
        }
