"""Which files a PATH stands for."""

import glob
import os
import re
from functools import cache

from corehours.config.settings import COMPRESSED, ROTATED
from corehours.core.errors import CorehoursError
from corehours.schedulers import registry

STDIN = "-"

_PER_JOB = re.compile(registry.ENTRYPOINT.per_job_names)
_ROTATION = re.compile(rf".+?(?=[._-]){ROTATED}")


def _log_names(*, spare: bool = True) -> tuple[str, ...]:
    """What the schedulers call their logs; with `spare`, also the logs that repeat another."""
    schedulers = registry.every()
    names = [name for each in schedulers for name in each.log_names]
    names += [name for each in schedulers for name in each.spare_log_names if spare]
    return tuple(names)


@cache
def _any_of(names: tuple[str, ...]) -> re.Pattern[str]:
    """Matches these names and their rotations. Its group is the name."""
    longest_first = sorted(names, key=len, reverse=True)
    return re.compile(f"({'|'.join(map(re.escape, longest_first))}){ROTATED}")


def is_per_job(path: str) -> bool:
    """Whether the name is that of a file with one job's ad, as a schedd writes for the probe."""
    return bool(_PER_JOB.fullmatch(os.path.basename(path)))


def is_schedulers_own(path: str) -> bool:
    """Whether a scheduler gave the file its name, and so may still be writing its first record."""
    return bool(_any_of(_log_names()).fullmatch(os.path.basename(path)))


def is_rotation(path: str) -> bool:
    """Whether the name is one that rotation gives to a file that is no longer written."""
    return bool(_ROTATION.fullmatch(os.path.basename(path)))


def files_of(root: str) -> tuple[list[str], bool]:
    """A PATH's files, and whether all must be job history. If not, the others are skipped."""
    if os.path.isdir(root):
        files, strict = _in_folder(root)
        if not files:
            _refuse_parent(root)
        return files, strict
    if root == STDIN or os.path.lexists(root):
        return [root], True
    if matches := sorted(glob.glob(root, recursive=True)):
        files = []
        for match in matches:
            files += _in_folder(match)[0] if os.path.isdir(match) else [match]
        return list(dict.fromkeys(files)), False
    if rotations_of(root):
        return [], True  # Rotated, and not yet written anew.
    raise CorehoursError(
        f"{root} does not exist. Give a history or accounting file, or the folder that holds it."
    )


def _refuse_parent(folder: str) -> None:
    """Raises if the history is in a subfolder. The folder would pass for an empty spool for ever."""
    for below in ("*", "*/common"):
        for name in _log_names(spare=False):
            if found := sorted(glob.glob(f"{glob.escape(folder)}/{below}/{name}")):
                raise CorehoursError(
                    f"{folder} itself holds no history. Did you mean {os.path.dirname(found[0])}?"
                )


def can_be_reread(root: str) -> bool:
    """Whether a PATH can be read a second time, as a stream or a live server cannot."""
    return os.path.isabs(root) and not root.startswith(("/dev/", "/proc/"))


def rotations_of(file: str) -> list[str]:
    """The files beside this one that rotation would have made of it."""
    name = re.compile(re.escape(os.path.basename(file)) + ROTATED)
    found = glob.glob(f"{glob.escape(file)}?*")
    return _one_copy_each(
        [f for f in found if name.fullmatch(os.path.basename(f)) and not is_per_job(f)]
    )


def _in_folder(folder: str) -> tuple[list[str], bool]:
    """The files with a scheduler's names, and True; or, if there are none, all files and False."""
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if entry.is_file() and entry.name[0] != "."]
    log = _any_of(_log_names(spare=False))
    own = [name for name in names if log.fullmatch(name) or _PER_JOB.fullmatch(name)]
    own = own or list(filter(_any_of(_log_names()).fullmatch, names))
    return _one_copy_each([f"{folder}/{name}" for name in own or names]), bool(own)


def _one_copy_each(files: list[str]) -> list[str]:
    """The files, less any compressed copy beside its original: that copy may not be whole yet."""
    present = set(files)
    suffix = re.compile(f"{COMPRESSED}$")
    copies = {file for file in files if suffix.search(file) and suffix.sub("", file) in present}
    return sorted(file for file in files if file not in copies)


def in_order_of_writing(file: str) -> list[str]:
    """A scheduler's file with its rotations, the oldest first; nothing for a file of another name."""
    own = _any_of(_log_names()).fullmatch(os.path.basename(file))
    if not own or is_per_job(file):
        return []
    live = os.path.join(os.path.dirname(file), own[1])

    def age(rotation: str) -> tuple[bool, int]:
        digits = "".join(re.findall(r"\d", re.sub(f"{COMPRESSED}$", "", rotation[len(live) :])))
        # A date and time rises as files get newer, and a serial number falls.
        if len(digits) >= 6:
            return True, int(digits.ljust(20, "0"))
        return False, -int(digits or 0)

    return [*sorted(rotations_of(live), key=age), *filter(os.path.isfile, [live])]
