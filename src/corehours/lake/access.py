"""Who may read a lake. Whatever is written takes the owner, group and mode of the lake's folder."""

import os
import shlex
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_OTHERS = stat.S_IRWXO


class Access(NamedTuple):
    """The owner, group and mode that a lake's files and folders are given."""

    owner: int
    group: int
    folder_mode: int

    @classmethod
    def of(cls, root: Path) -> Access:
        """The access of the lake in this folder."""
        status = owned = root.stat()
        if status.st_uid == 0:  # A mounted volume is root's, whoever made the lake in it.
            with suppress(FileNotFoundError):
                locks = (root / "locks").stat()
                if locks.st_uid != 0:
                    owned = locks
        return cls(owned.st_uid, owned.st_gid, status.st_mode & 0o2777 | stat.S_IRWXU)

    @property
    def private(self) -> Access:
        """The same access, with no permission for users outside the owner and the group."""
        return self._replace(folder_mode=self.folder_mode & ~_OTHERS)

    def give(self, handle: int) -> None:
        """Sets the owner, group and mode of an open file or folder, as far as this user may."""
        status = os.fstat(handle)
        owner = self.owner if os.geteuid() == 0 else status.st_uid
        if (status.st_uid, status.st_gid) != (owner, self.group):
            with suppress(PermissionError):
                os.fchown(handle, owner, self.group)
        mode = self.folder_mode if stat.S_ISDIR(status.st_mode) else self.folder_mode & 0o666
        if stat.S_IMODE(status.st_mode) != mode:
            with suppress(PermissionError):
                os.fchmod(handle, mode)

    def make_folder(self, folder: Path) -> list[Path]:
        """Makes a folder and any missing parents with this access, and returns those it made."""
        made = []
        try:
            folder.mkdir(self.folder_mode)
        except FileExistsError:
            return []
        except FileNotFoundError:
            made = self.make_folder(folder.parent)
            folder.mkdir(self.folder_mode, exist_ok=True)
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            self.give(handle)
        finally:
            os.close(handle)
        return [*made, folder]


def make_root(root: Path) -> None:
    """Makes a new lake's folder, closed to other users. One that holds anything is left as it is."""
    if root.exists():
        if set(os.listdir(root)) <= {"lost+found"}:
            with suppress(PermissionError):
                root.chmod(stat.S_IMODE(root.stat().st_mode) & ~_OTHERS)
        return
    above = next(folder for folder in root.absolute().parents if folder.exists()).stat()
    root.mkdir(0o770, parents=True, exist_ok=True)
    if os.geteuid() == 0 and above.st_uid:  # It is meant for the user in whose folder it lies.
        os.chown(root, above.st_uid, above.st_gid)


def is_open(folder: Path) -> bool:
    """Whether any user of the machine may enter the folder."""
    return bool(folder.stat().st_mode & stat.S_IXOTH)


def openness_warning(root: Path) -> str | None:
    """A warning if any user can read the lake's jobs, but only for someone who can close it."""
    jobs = root / "jobs"
    if (
        os.geteuid() in (0, root.stat().st_uid)
        and jobs.is_dir()
        and is_open(root)
        and is_open(jobs)
    ):
        return (
            f"Any user of this machine can read the lake, with its jobs' arguments. Close it with: "
            f"chmod -R o-rwx {shlex.quote(str(root))}"
        )
    return None
