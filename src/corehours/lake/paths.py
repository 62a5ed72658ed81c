"""Where things lie in a lake.

The marker is the file at the top that makes a folder a lake, and gives its format. A spare is a
second copy of a file, under spare/. Checks and state have spares; records and ads do not.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path

from corehours.lake import places
from corehours.lake.places import Place

MARKER = "corehours-lake.json"
DAY_FOLDER = re.compile(rf"day=(\d{{4}}-\d\d-\d\d|{places.UNDATED}|{places.UNDATED_IN_FORMAT_1})")


def exists(path: str | Path) -> bool:
    """Whether a path exists. Unlike with `Path.exists`, a folder that may not be read is an error."""
    try:
        os.stat(path)
    except FileNotFoundError, NotADirectoryError:
        return False
    return True


class Paths:
    """Names and lists a lake's files, without opening any."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.is_current = False
        """False until an older lake has been migrated, which its first write does."""

    @property
    def marker_file(self) -> Path:
        """The path of the marker."""
        return self.root / MARKER

    @property
    def move_journal(self) -> Path:
        """The path of the plan that exists while a source is being moved, renamed or removed."""
        return self.state_file("moves", "plan")

    def file(self, place: Place) -> Path:
        """The path of a day's file in a table. Undated rows may still be in format 1's folder."""
        file = self.root / place.path
        if place.day or self.is_current or exists(file):
            return file
        return file.parents[1] / f"day={places.UNDATED_IN_FORMAT_1}" / file.name

    def state_file(self, kind: str, name: str) -> Path:
        """The path of the JSON file state/KIND/NAME.json."""
        return self.root / "state" / kind / f"{name}.json"

    def spare_of(self, file: Path) -> Path:
        """The path of the spare of a file or folder."""
        return Path(f"{self.root}/spare{str(file).removeprefix(str(self.root))}")

    def names_in(self, folder: Path) -> set[str]:
        """The names in a folder, including those of which only the spare is left."""
        names: set[str] = set()
        for each in (folder, self.spare_of(folder)):
            with suppress(FileNotFoundError, NotADirectoryError):
                names.update(os.listdir(each))
        return names

    def state_files(self, kind: str) -> list[Path]:
        """The paths of all the JSON files in state/KIND, in order."""
        folder = self.root / "state" / kind
        return [folder / name for name in sorted(self.names_in(folder)) if name.endswith(".json")]

    def day_names(self, table: str, source: str, known: Mapping[str, object] = {}) -> list[str]:
        """The days that have a folder in a table, in order, leaving out those in `known`."""
        folders = self.names_in(self.root / table / f"source={source}")
        others = (DAY_FOLDER.fullmatch(name) for name in folders if name[4:] not in known)
        return sorted(found[1] for found in others if found)

    def days(self, table: str, source: str) -> list[date | None]:
        """The days for which a table has a file, in order, the undated one last."""
        folders = [f"{top}/{table}/source={source}" for top in (self.root, self.root / "spare")]
        name = places.file_name(table)
        return [
            places.day_named(day)
            for day in self.day_names(table, source)
            if any(exists(f"{folder}/day={day}/{name}") for folder in folders)
        ]

    def places(self, table: str, source: str) -> list[Place]:
        """The places in a table at which a source has a file, in order of day."""
        return [Place(table, source, day) for day in self.days(table, source)]

    def source_names(self) -> list[str]:
        """The names of the lake's sources, in order, even of one whose state file is lost."""
        described = {file.stem for file in self.state_files("sources")}
        folders = self.names_in(self.root / "jobs") if self.is_current else ()
        return sorted(described | {name[7:] for name in folders if name.startswith("source=")})
