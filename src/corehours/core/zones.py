"""Time zones, as users name them."""

import os
from collections.abc import Iterable
from difflib import get_close_matches
from zoneinfo import available_timezones

from corehours.core.errors import CorehoursError


def checked(zone: str, names: Iterable[str] | None = None) -> str:
    """The zone's proper spelling among `names`, or among this machine's. An unknown one is an error."""
    if zone.upper() == "UTC":
        return "UTC"
    zones = {name.lower(): name for name in names or available_timezones()}
    if zone.lower() not in zones:
        nearest = [name for key, name in sorted(zones.items()) if key.endswith(f"/{zone.lower()}")]
        nearest += get_close_matches(zone, list(zones.values()), n=1, cutoff=0.8)
        hint = f"Did you mean {nearest[0]}?" if nearest else "Name a place, like America/Chicago."
        raise CorehoursError(f"Unknown time zone {zone!r}. {hint}")
    return zones[zone.lower()]


def of_this_machine() -> str:
    """The zone that TZ or /etc/localtime names; UTC, as in the C library, if neither names one."""
    named = os.getenv("TZ", "").removeprefix(":") or "/etc/localtime"
    if not os.path.isabs(named):
        return named
    linked = os.path.realpath(named).partition("/zoneinfo/")[2].removeprefix("posix/")
    return "UTC" if linked in ("", "Etc/UTC") else linked
