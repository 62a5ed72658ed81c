"""What slurmdbd and slurmctld say of themselves: their settings, what is purged, what waits."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress

from corehours.config import Source
from corehours.core.errors import CorehoursError, RetryableError
from corehours.schedulers.slurm.programs import Programs

Settings = Mapping[str, str]

_HOUR, _DAY = 3600, 86400
_PURGE_UNITS = {"hours": _HOUR, "days": _DAY, "months": 28 * _DAY}
_PURGES_BY_END_FROM = (23, 2)
_LONG_STAY = 14 * _DAY
_LOOKS_AT_THE_BACKLOG = 5
_PATIENCE_SECONDS = 10


def _settings(text: str) -> Settings:
    return dict(re.findall(r"^(\w+) *= (.*)$", text, re.MULTILINE))


def controller_settings(programs: Programs, *options: str) -> Settings:
    """slurm.conf, as slurmctld has it."""
    return _settings(programs.text("scontrol", *options, "show", "config"))


def local_cluster() -> str:
    """The name of the cluster that this machine belongs to; empty if no slurmctld answers."""
    with suppress(CorehoursError):
        programs = Programs(Source("slurm", timeout_seconds=_PATIENCE_SECONDS))
        return controller_settings(programs).get("ClusterName", "")
    return ""


def database_settings(programs: Programs) -> Settings:
    """slurmdbd.conf, as sacctmgr shows it."""
    # The part before that heading is slurm.conf, whose PrivateData does not bear on sacct.
    text = programs.text("sacctmgr", "show", "config").partition("SlurmDBD configuration")[2]
    if not {"PrivateData", "SLURMDBD_VERSION"} <= (settings := _settings(text)).keys():
        raise RetryableError(
            "`sacctmgr show config` does not give slurmdbd's settings, so it is not known whose "
            "jobs this user may see. See that slurmdbd is up, and shows them to this user."
        )
    return settings


def version_of(settings: Settings) -> tuple[int, ...]:
    """slurmdbd's, such as (24, 11)."""
    return tuple(map(int, re.findall(r"\d+", settings["SLURMDBD_VERSION"])[:2]))


def kept_for(settings: Settings) -> int | None:
    """For how many seconds after its end a job is safe from the purge; None if there is none."""
    if not (found := re.match(r"(\d+) (hours|days|months)", settings.get("PurgeJobAfter", ""))):
        return None
    count, unit = int(found[1]), found[2]
    seconds = count * _PURGE_UNITS[unit]
    if unit == "months":  # Only one of them can be February.
        seconds += (count - 1) * 2 * _DAY
    if version_of(settings) >= _PURGES_BY_END_FROM:
        return seconds
    return max(seconds - _LONG_STAY, seconds // 2)  # These count a job's age from its submission.


def delivered_at(programs: Programs) -> int | None:
    """slurmctld's time at a moment when it had nothing left for slurmdbd; None if there was none."""
    for look in range(_LOOKS_AT_THE_BACKLOG):
        time.sleep(0.2 if look else 0)
        text = programs.text("sdiag", "--cluster", programs.source.slurm)
        moment = re.search(r"^sdiag output at .*\((\d+)\)", text, re.MULTILINE)
        if moment and re.search(r"^DBD Agent queue size: 0$", text, re.MULTILINE):
            return int(moment[1])
    return None
