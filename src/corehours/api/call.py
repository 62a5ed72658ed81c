"""What the API's functions share: finding the lake, ingesting on the way, and collecting warnings."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

from corehours.api.listener import Listener
from corehours.config import Settings, StrPath
from corehours.render.text import count

if TYPE_CHECKING:
    from corehours.ingestion.progress import Progress
    from corehours.ingestion.report import IngestResult
    from corehours.lake.layout import Lake

Paths = StrPath | Iterable[StrPath]
Names = str | Iterable[str]
Day = str | date | None


def listed_paths(paths: Paths) -> list[StrPath]:
    """One path, or several, as a list."""
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def listed_names(names: Names) -> list[str]:
    """One name, or several, as a list."""
    return [names] if isinstance(names, str) else list(names)


def rejects_warnings(result: IngestResult) -> list[str]:
    """A warning for each source that had records which could not be read."""
    return [
        f"{count(report.rejects, 'record')} of {report.source} could not be read (most often: "
        f"{report.reject_reasons.most_common(1)[0][0]}). See them with: corehours sql 'FROM rejects'"
        for report in result.sources.values()
        if report.rejects
    ]


class Call:
    """One call of a function: its settings, its listener, and the warnings so far."""

    def __init__(
        self, lake: StrPath | None, config: StrPath | None, listener: Listener | None = None
    ) -> None:
        self._lake, self._config = lake, config
        self.listener = listener or Listener()
        self.warnings: list[str] = []

    @cached_property
    def settings(self) -> Settings:
        """The config's settings, and where it is silent, those stored in the lake."""
        from corehours.lake import site

        return site.load(self._config, self._lake)

    @property
    def lake(self) -> Lake:
        """The lake, opened for reading. It is an error if there is none."""
        from corehours.lake.layout import Lake

        return Lake(self.settings.lake)

    def warn(self, *warnings: str) -> None:
        """Keeps warnings for the result, and tells the listener now, in case there is no result."""
        for warning in warnings:
            self.warnings.append(warning)
            self.listener.warning(warning)

    @contextmanager
    def progress(self, label: str = "Reading", unit: str = "B") -> Iterator[Progress]:
        """A counter for a long step, which the listener may show."""
        from corehours.ingestion.progress import Progress

        with self.listener.progress(label, unit) as show:
            yield Progress(show)

    def ingest_first(
        self, settings: Settings, paths: Sequence[StrPath], source: str | None
    ) -> IngestResult:
        """Ingests for a function that has a result of its own."""
        from corehours.ingestion import run

        with self.progress() as progress:
            result = run.ingest(settings, paths, source, progress=progress)
        for report in result.sources.values():
            if report.new_jobs and settings.lake == self.settings.lake:
                self.listener.ingested(report.source, report.new_jobs)
        self.warn(*rejects_warnings(result))
        return result

    @contextmanager
    def lake_with(
        self, paths: Sequence[StrPath], source: str | None
    ) -> Iterator[tuple[Settings, str | None]]:
        """Ingests `paths`, and yields the settings of the lake that holds them, and their source.

        History that is not a configured site's own goes into a temporary lake.
        """
        if not paths:
            yield self.settings, source
            return
        from corehours.ingestion.run import absolute
        from corehours.lake.writing import is_writable, scratch_lake

        sources = self.settings.sources.values()
        is_own = all(any(each.holds(absolute(path)) for each in sources) for path in paths)
        lands = (is_own or not sources) and is_writable(self.settings)
        with nullcontext(self.settings) if lands else scratch_lake(self.settings) as settings:
            result = self.ingest_first(settings, paths, source)
            self.warn(*result.warnings)
            for error in result.errors[1:]:
                self.listener.error(error)
            if result.errors:
                raise result.errors[0]
            yield settings, next(iter(result.sources)) if len(result.sources) == 1 else source
