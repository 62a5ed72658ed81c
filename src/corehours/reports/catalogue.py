"""Finds the reports: those of transforms/reports, and the site's own. Each is named after its file."""

import os
from collections.abc import Sequence
from pathlib import Path

from corehours.core import resources
from corehours.core.errors import CorehoursError, unknown_name
from corehours.reports.header import Report, read_report


def built_in() -> dict[str, Path]:
    """The files of the reports that come with corehours, by name."""
    files = (resources.folder("transforms") / "reports").glob("*.sql")
    return {file.stem: file for file in sorted(files)}


class Catalogue:
    """The built-in reports and a site's own. A faulty file is an error for its own report only."""

    def __init__(self, site_paths: Sequence[str] = ()) -> None:
        self._files = {name: [file] for name, file in built_in().items()}
        self._unreadable: list[str] = []
        """An error message for each of the site's paths that is missing, or cannot be listed."""
        for path in site_paths:
            for file in self._files_at(Path(path)):
                known = self._files.setdefault(file.stem.lower(), [])
                if os.path.realpath(file) not in map(os.path.realpath, known):
                    known.append(file)

    def _files_at(self, path: Path) -> list[Path]:
        if os.path.isfile(path):
            return [path]
        try:
            names = sorted(os.listdir(path))
        except OSError as error:
            self._unreadable.append(
                f"Cannot read {path}: {error.strerror}. Mend that, or take it out of `reports` in "
                "the config."
            )
            return []
        # Editors leave hidden drafts beside the file that is being edited.
        return [path / n for n in names if n.lower().endswith(".sql") and not n.startswith(".")]

    def find(self, name: str) -> Report:
        """The report of that name, in any letter case."""
        name = name.lower()
        if name not in self._files:
            raise CorehoursError(
                " ".join([str(unknown_name("report", name, self._files)), *self._unreadable])
            )
        first, *others = self._files[name]
        if others:
            rival = "a built-in report" if name in built_in() else first
            raise CorehoursError(f"The report {others[0]} has the same name as {rival}. Rename it.")
        return read_report(name, first)

    def parts_of(self, report: Report) -> list[Report]:
        """The reports that its `with` lines name. A site's file never replaces a built-in one here."""
        found = []
        for part in report.parts:
            try:
                file = built_in().get(part.name)
                found.append(read_report(part.name, file) if file else self.find(part.name))
                found[-1].check_options(part.by)
            except CorehoursError as error:
                raise CorehoursError(f"{report.file}, in `-- with: {part.name}`: {error}") from None
        return found

    def listing(self) -> tuple[list[Report], list[str]]:
        """The reports that can be used, by name, and an error message for each of the others."""
        reports, problems = [], list(self._unreadable)
        for name in sorted(self._files):
            try:
                reports.append(self.find(name))
            except CorehoursError as error:
                problems.append(str(error))
        return reports, problems
