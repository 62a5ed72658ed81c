"""What slurmdbd and slurmctld say of themselves: who sees which jobs, what is purged, what waits."""

import os
import pwd
import re
import time
from collections.abc import Mapping
from contextlib import suppress

from corehours.config import Source
from corehours.core.errors import CorehoursError, RetryableError, unknown_name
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
    """slurmdbd.conf, as slurmdbd has it."""
    # The part before that heading is slurm.conf, whose PrivateData does not bear on sacct.
    text = programs.text("sacctmgr", "show", "config").partition("SlurmDBD configuration")[2]
    if "PrivateData" not in (settings := _settings(text)):
        raise RetryableError(
            "`sacctmgr show config` does not give slurmdbd's settings, so it is not known whose "
            "jobs this user may see. See that slurmdbd is up, and shows them to this user."
        )
    return settings


def sees_every_job(programs: Programs, settings: Settings) -> bool:
    """Whether the daemon with these settings shows this user the jobs of others."""
    if "jobs" not in settings.get("PrivateData", "").lower().split(","):
        return True
    if os.getuid() == 0 or settings.get("SlurmUser", "").endswith(f"({os.getuid()})"):
        return True
    level = programs.text("sacctmgr", "-nP", "show", "user", _user(), "format=AdminLevel")
    return level.strip() in ("Operator", "Administrator")


def _user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())


def check_access(programs: Programs, settings: Settings) -> None:
    """Raises if sacct would leave jobs out, which it does without a word."""
    source = programs.source
    clusters = programs.text("sacctmgr", "-nP", "show", "clusters", "format=Cluster").split()
    if source.slurm.lower() not in map(str.lower, clusters):
        raise unknown_name(f"Slurm cluster in [sources.{source.name}]:", source.slurm, clusters)
    if not sees_every_job(programs, settings):
        raise CorehoursError(
            f"Slurm shows {_user()} only their own jobs (PrivateData=jobs in slurmdbd.conf), so "
            f"source {source.name!r} was not read. Run corehours as Slurm's user, or have an "
            f"administrator run `sacctmgr modify user {_user()} set AdminLevel=Operator`."
        )


def kept_for(settings: Settings) -> int | None:
    """For how many seconds after its end a job is safe from the purge; None if there is none."""
    if not (found := re.match(r"(\d+) (hours|days|months)", settings.get("PurgeJobAfter", ""))):
        return None
    count, unit = int(found[1]), found[2]
    seconds = count * _PURGE_UNITS[unit]
    if unit == "months":  # Only one of them can be February.
        seconds += (count - 1) * 2 * _DAY
    version = tuple(map(int, re.findall(r"\d+", settings.get("SLURMDBD_VERSION", ""))[:2]))
    # Older versions count a job's age from its submission.
    return seconds if version >= _PURGES_BY_END_FROM else max(seconds - _LONG_STAY, seconds // 2)


def delivered_at(programs: Programs) -> int | None:
    """slurmctld's time at a moment when it had nothing left for slurmdbd; None if there was none."""
    for look in range(_LOOKS_AT_THE_BACKLOG):
        time.sleep(0.2 if look else 0)
        text = programs.text("sdiag", "--cluster", programs.source.slurm)
        moment = re.search(r"^sdiag output at .*\((\d+)\)", text, re.MULTILINE)
        if moment and re.search(r"^DBD Agent queue size: 0$", text, re.MULTILINE):
            return int(moment[1])
    return None
