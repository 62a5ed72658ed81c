"""Whether this user may see every job. Slurm leaves the others' out without a word."""

import os
import pwd
from collections.abc import Iterable

from corehours.core.errors import CorehoursError, unknown_name
from corehours.schedulers.slurm.daemons import Settings, version_of
from corehours.schedulers.slurm.programs import Programs

_LAST_TO_SHOW_ITS_PRIVACY = (24, 11)
"""On 26.05, `sacctmgr show config` gives slurm.conf's PrivateData in place of slurmdbd's."""


def check_cluster(programs: Programs) -> None:
    """Raises for a name that slurmdbd does not know, for which sacct would just give no jobs."""
    source = programs.source
    clusters = programs.text("sacctmgr", "-nP", "show", "clusters", "format=Cluster").split()
    if source.slurm.lower() not in map(str.lower, clusters):
        raise unknown_name(f"Slurm cluster in [sources.{source.name}]:", source.slurm, clusters)


def sees_every_job(programs: Programs, settings: Settings) -> bool:
    """Whether a daemon that has these settings shows this user the jobs of others."""
    return not _are_jobs_private(settings) or _is_privileged(programs, settings)


def check_sight(programs: Programs, settings: Settings, seen: Iterable[tuple[str, str]]) -> None:
    """Raises unless slurmdbd shows this user every job.

    `seen` has the user and account of the jobs that it does show, for when its settings cannot say.
    """
    if version_of(settings) <= _LAST_TO_SHOW_ITS_PRIVACY:
        if sees_every_job(programs, settings):
            return
        cause = "only their own jobs (PrivateData=jobs in slurmdbd.conf)"
    else:
        if _is_privileged(programs, settings):
            return
        user, coordinated = _user(), _of_user(programs, "Coordinators").split(",")
        if any(owner != user and account not in coordinated for owner, account in seen):
            return
        cause = "no jobs but their own, as it does with PrivateData=jobs in slurmdbd.conf"
    raise CorehoursError(
        f"Slurm shows {_user()} {cause}, so source {programs.source.name!r} was not read. Run "
        "corehours as Slurm's user, or have an administrator run "
        f"`sacctmgr modify user {_user()} set AdminLevel=Operator`."
    )


def _are_jobs_private(settings: Settings) -> bool:
    return "jobs" in settings.get("PrivateData", "").lower().split(",")


def _is_privileged(programs: Programs, settings: Settings) -> bool:
    if os.getuid() == 0 or settings.get("SlurmUser", "").endswith(f"({os.getuid()})"):
        return True
    return _of_user(programs, "AdminLevel") in ("Operator", "Administrator")


def _of_user(programs: Programs, field: str) -> str:
    asked = "show", "user", f"names={_user()}", "withcoord", f"format={field}"
    return programs.text("sacctmgr", "-nP", *asked).strip()


def _user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())
