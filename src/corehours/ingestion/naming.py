"""Which source a file's records belong to. A file belongs to one."""

import os
from functools import cache, partial

from corehours.config import Settings, Source, check_source_name
from corehours.core.errors import CorehoursError, unknown_name
from corehours.ingestion import adoption
from corehours.ingestion.files import listing
from corehours.ingestion.files.catalog import KnownFile
from corehours.lake import moves
from corehours.lake.coverage_store import read_ledgers
from corehours.lake.layout import Lake
from corehours.lake.sources import editing_state, read_state
from corehours.schedulers import registry
from corehours.schedulers.reader import Reader


def configured_sources(settings: Settings, only: str | None) -> list[Source]:
    """The sources to read when no PATH is given: all that can be read, or `only` one."""
    readable = {name: s for name, s in settings.sources.items() if s.is_readable}
    for name in settings.sources.keys() - readable:
        if name == only or not readable:
            raise CorehoursError(f"[sources.{name}] has nothing to read. Give it a `path`.")
    if not readable:
        raise CorehoursError(
            "Nothing to read. Give a PATH, such as /var/lib/condor/spool, or list your sources in "
            "a config (`corehours init` writes one)."
        )
    if only and only not in readable:
        raise unknown_name("source", only, readable)
    return [readable[only]] if only else list(readable.values())


class Naming:
    """Chooses each file's source during one ingest, and moves its earlier rows if that has changed."""

    def __init__(self, settings: Settings, lake: Lake) -> None:
        self._settings, self._lake = settings, lake
        self._claimed: set[tuple[str, str, str]] = set()
        self._is_other_schedd = cache(partial(adoption.was_replaced, settings, lake))
        self._usual = cache(self._source_read_from)
        self._to_move: dict[tuple[str, str], set[int]] = {}

    def wanted_for(self, path: str, asked: str | None) -> str | None:
        """The source that the user chose for a path, in the config or on the command line."""
        holders = [name for name, source in self._settings.sources.items() if source.holds(path)]
        holders.sort(key=lambda name: path not in self._settings.sources[name].path)
        if asked and holders and asked not in holders:
            raise CorehoursError(
                f"{path} belongs to source {holders[0]!r} in {self._settings.file}. "
                "Leave out --source."
            )
        return check_source_name(asked) if asked else next(iter(holders), None)

    def configured_zone(self, source: str | None) -> str:
        """A source's `timezone`; empty if it has none."""
        return self._settings.source(source or "").timezone

    def claim(
        self, path: str, root: str, wanted: str | None, reader: Reader, known: KnownFile
    ) -> Source:
        """Returns the source for a file, made ready to take its rows.

        That is the `wanted` one, else the one that has the file already, else the PATH's usual one.
        It is an error if the file's hours would count in two sources.
        """
        # The file's earlier source does not count if all its rows have since been moved away.
        earlier = read_state(self._lake, known.source) if known.source else None
        before = known.source if earlier and earlier.kind else None
        source = self._settings.source(wanted or before or self._usual(root, reader.kind))
        if before and before != source.name and self._stays(known, source):
            source = self._settings.source(before)
        elif earlier and before and before != source.name:
            renamed = source.name in self._settings.sources and before not in self._settings.sources
            if earlier.named and not renamed:
                raise CorehoursError(
                    f"{path} is already in source {before!r}, and under {source.name!r} too its "
                    f"hours would count twice. Use --source {before}, or another --lake."
                )
            self._to_move.setdefault((before, source.name), set()).add(known.id)
        claim = (source.name, reader.kind, root)
        if claim not in self._claimed:
            self._prepare(source, reader, root, named=wanted is not None)
            self._claimed.add(claim)
        return source

    def keep_to_one_cluster(self, path: str, source: str, clusters: set[str]) -> None:
        """Raises if a file is another cluster's than its source's, whose gaps it would then hide."""
        if clusters <= (had := {*read_state(self._lake, source).clusters}):
            return
        if had and not had & clusters:
            raise CorehoursError(
                f"{path} holds jobs of the cluster {min(clusters)}, but source {source!r} holds "
                f"those of {min(had)}. Give it a --source of its own."
            )
        with editing_state(self._lake, source) as state:
            state.clusters = sorted(clusters.union(state.clusters))

    def _stays(self, known: KnownFile, wanted: Source) -> bool:
        """Whether a file stays in its earlier source, which is retired or whose schedd was replaced."""
        if read_state(self._lake, known.source).is_retired:
            return wanted.name in self._settings.sources
        is_its_own = known.extent.schedd in read_ledgers(self._lake, known.source)
        return is_its_own and self._is_other_schedd(known.source, wanted)

    def _source_read_from(self, root: str, kind: str) -> str:
        """The named source that a PATH's other files went to, or else the scheduler's default name."""
        states = {name: read_state(self._lake, name) for name in self._lake.source_names()}
        names = [
            name
            for name, state in states.items()
            if state.named and state.kind == kind and root in state.roots and not state.is_retired
        ]
        is_lasting = listing.can_be_reread(root) and (
            os.path.isdir(root) or listing.is_schedulers_own(root)
        )
        if len(names) == 1 and is_lasting:
            return names[0]
        # Each dump is a new file, which belongs with the earlier ones though they were renamed.
        renamed = (
            n for n, state in states.items() if kind in state.former_names and not state.is_retired
        )
        follows = registry.of(kind).dumps_windows and kind not in states
        return next(renamed, kind) if follows else kind

    def _prepare(self, source: Source, reader: Reader, root: str, *, named: bool) -> None:
        scheduler = registry.of(reader.kind)
        scheduler.check_attributes(source)
        with editing_state(self._lake, source.name) as state:
            if state.kind not in ("", reader.kind):
                raise CorehoursError(
                    f"{root} holds {scheduler.holds}, but source {source.name!r} holds "
                    f"{state.scheduler.holds}. Give it a --source of its own."
                )
            state.kind = reader.kind
            state.named |= named and source.name not in registry.SCHEDULERS
            state.roots = sorted({*state.roots, root})

    def move_claimed(self) -> None:
        """Moves the earlier rows of the files that `claim` has given to another source."""
        for (origin, target), file_ids in self._to_move.items():
            moves.move(self._lake, origin, self._settings.source(target), file_ids)
        self._to_move.clear()
