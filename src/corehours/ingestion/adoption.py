"""Moves records to the configured source that now reads their PATH.

They may have landed under a default name before the PATH was configured, or under a name that has
since been changed in the config.
"""

import os
from contextlib import suppress

from corehours.config import Settings, Source
from corehours.core.errors import CorehoursError
from corehours.ingestion.files import listing
from corehours.ingestion.files.content import READ_ERRORS, Content
from corehours.lake import moves
from corehours.lake.coverage_store import read_schedds
from corehours.lake.layout import Lake
from corehours.lake.sources import editing_state, read_state
from corehours.schedulers import registry
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.recognise import recognise


def move_newly_configured(settings: Settings, lake: Lake) -> None:
    """Renames or moves each source of the lake that is not in the config to the one that reads it."""
    for origin in set(lake.source_names()) - settings.sources.keys():
        for target in settings.sources.values():
            if _belongs_to(settings, lake, origin, target):
                with lake.lock("upkeep"):
                    # Another run may have been first.
                    if _belongs_to(settings, lake, origin, target):
                        _hand_over(settings, lake, origin, target)


def _belongs_to(settings: Settings, lake: Lake, origin: str, target: Source) -> bool:
    """Whether `target` is now the source for some or all of the records of `origin`."""
    was = read_state(lake, origin)
    fits = not was.is_retired and read_state(lake, target.name).kind in ("", was.kind)
    if fits and any(_reads(target, root) for root in was.roots):
        return not was_replaced(settings, lake, origin, target)
    # The name and the path may have changed at once. Per-job files have no checkpoint that would
    # show it, so the schedds are compared.
    is_new = fits and origin in settings.former_sources and target.name not in lake.source_names()
    return is_new and bool(read_schedds(lake, origin) & _schedds_at(target))


def _schedds_at(source: Source) -> set[str]:
    return {schedd for path in source.path for schedd in _newest_schedds(path)}


def _reads(source: Source, root: str) -> bool:
    return root == registry.live_address(source) or source.holds(root)


def _hand_over(settings: Settings, lake: Lake, origin: str, target: Source) -> None:
    """Renames `origin` if all of it goes to a new source, or else moves the target's share."""
    was = read_state(lake, origin)
    # A default name, or a source that is being split, may hold the files of several sources.
    others = [each for each in settings.sources.values() if each != target]
    strays = [root for root in was.roots if not _reads(target, root)]
    is_split = any(_reads(other, root) for other in others for root in strays)
    is_whole = not was.was_split and (not strays or (was.named and not is_split))
    if is_whole and target.name not in lake.source_names():
        moves.rename(lake, origin, target.name)
        with editing_state(lake, target.name) as state:
            state.named = True
    else:
        moves.move(lake, origin, target)


def was_replaced(settings: Settings, lake: Lake, origin: str, target: Source) -> bool:
    """Whether another schedd now writes where `origin`, which has left the config, used to."""
    if origin in settings.sources or not read_state(lake, origin).scheduler.ids.unique:
        return False
    had, found = read_schedds(lake, origin), _schedds_at(target)
    return bool(had and found and not had & found)


def _schedds_in(head: bytes) -> set[str]:
    reader = recognise(head)
    if not reader or not (rule := registry.of(reader.kind).ids).unique:
        return set()
    ids = reader.parse(Chunk.of(head)).jobs["gracc_id"].drop_null().to_pylist()
    return set(map(rule.schedd_in, ids))


def _newest_schedds(path: str) -> set[str]:
    """The schedds in the first job ids of the newest file at a PATH that has any."""
    with suppress(CorehoursError, *READ_ERRORS):
        for file in sorted(listing.files_of(path)[0], key=os.path.getmtime, reverse=True):
            with suppress(CorehoursError), Content(file) as content:
                if schedds := _schedds_in(content.head_text):
                    return schedds
    return set()
