"""The jobs that a report, an export or a replay is about: by source, period and owner."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from difflib import get_close_matches

from corehours.config import Settings
from corehours.core.errors import CorehoursError, nearest_name
from corehours.core.periods import DAY, EPOCH, LAST_YEAR, Period
from corehours.lake import query, views
from corehours.lake.layout import Lake
from corehours.lake.sources import chosen_names


@contextmanager
def chosen_jobs(
    settings: Settings,
    source: str | None,
    period: Period | None,
    zone: str = "UTC",
    excluded: Sequence[str] = (),
) -> Iterator[query.Connection]:
    """A database with the views of transforms/lake/report_views.sql."""
    lake = Lake(settings.lake)
    with query.scratch_database() as database, lake.reading():
        names = chosen_names(lake, source)
        # Those of transforms/lake/report_views.sql, which reaches back a month for long jobs.
        days = period and Period(max(period.first - 31 * DAY, EPOCH), date(LAST_YEAR, 12, 31))
        views.define(database, lake, "jobs", names, days)
        clusters = [] if source else views.cluster_times(lake, names, settings.all_sources)
        views.define_site_jobs(database, clusters)
        query.run(
            database,
            "lake/report_views",
            zone=_known_zone(database, zone),
            first_day=period and period.first,
            last_day=period and period.last,
            excluded="|".join(map(_as_regex, excluded)) or None,
        )
        yield database


def _as_regex(pattern: str) -> str:
    return re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")


def unmatched(database: query.Connection, excluded: Sequence[str]) -> list[str]:
    """A warning for each name or pattern that is no owner's."""
    if not excluded:
        return []
    found = database.sql("SELECT DISTINCT coalesce(owner, '') FROM jobs").fetchall()
    owners = [owner for [owner] in found]
    return [
        f"--exclude {name} matches no owner. {nearest_name(name, owners)}"
        for name in excluded
        if not any(map(re.compile(_as_regex(name)).fullmatch, owners))
    ]


def _known_zone(database: query.Connection, zone: str) -> str:
    if zone.upper() == "UTC":
        return "UTC"
    zones = {
        name.lower(): name
        for [name] in database.sql("SELECT name FROM pg_timezone_names()").fetchall()
    }
    if zone.lower() not in zones:
        nearest = [name for key, name in zones.items() if key.endswith(f"/{zone.lower()}")]
        nearest += get_close_matches(zone, list(zones.values()), n=1, cutoff=0.8)
        hint = f"Did you mean {nearest[0]}?" if nearest else "Name a place, like America/Chicago."
        raise CorehoursError(f"Unknown time zone {zone!r}. {hint}")
    return str(zones[zone.lower()])
