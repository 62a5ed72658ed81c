"""The jobs that a report, an export or a replay is about: by source, period and owner."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date

from corehours.config import Settings
from corehours.core import zones
from corehours.core.errors import nearest_name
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
    if zone.upper() == "UTC":  # Listing the zones takes longer than a small report.
        return "UTC"
    listed = database.sql("SELECT name FROM pg_timezone_names()").fetchall()
    return zones.checked(zone, [name for [name] in listed])
