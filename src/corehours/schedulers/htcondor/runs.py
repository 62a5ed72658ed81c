"""Tells the ad of one run, from a startd's or an epoch history, from the ad of a whole job."""

import re
from collections.abc import Sequence

from corehours.core.tables import Mask
from corehours.schedulers.htcondor.attributes import Attributes
from corehours.schedulers.reader import Problems

EPOCH_BANNER = r"^\*\*\* (?:EPOCH|SPAWN|INPUT|OUTPUT|CHECKPOINT|COMMON) "
_EPOCH = "epoch history"
# Each is added to a copy of the ad as that is written, so the schedd's own never has it.
# A starter's attributes, such as JobState, are no sign: they reach a parallel job's ad too.
_SIGNS = {
    "a startd's history": ("StarterExitStatus", "BadputCausedByDraining"),
    _EPOCH: ("EpochWriteDate",),
}


def reject_runs(ads: Attributes, has_epoch_banner: Mask, problems: Problems) -> None:
    """Rejects each ad that is of one run, so that its job is not counted twice."""
    for history, names in _SIGNS.items():
        is_run = has_epoch_banner & (history == _EPOCH)
        for name in names:
            is_run |= ads.present(name)
        problems.add(is_run, f"one run from {history}, not a job")


def history_of_runs(records: Sequence[bytes]) -> str | None:
    """The kind of history that these records make up, if there are several and all are of runs."""
    for history, names in _SIGNS.items():
        signs = [f"^{name} = " for name in names]
        if history == _EPOCH:
            signs.append(EPOCH_BANNER)
        sign = re.compile("|".join(signs).encode(), re.MULTILINE)
        if len(records) > 1 and all(map(sign.search, records)):
            return history
    return None
