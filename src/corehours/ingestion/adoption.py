"""Records that landed before their path was configured, or under an earlier name, follow the config."""

import os
from contextlib import suppress

from corehours.config import Settings, Source
from corehours.errors import CorehoursError
from corehours.ingestion import listing
from corehours.ingestion.content import READ_ERRORS, Content
from corehours.lake import moves
from corehours.lake.coverage_store import read_ledgers
from corehours.lake.layout import Lake
from corehours.lake.sources import editing_state, read_state
from corehours.readers.chunk import Chunk
from corehours.readers.recognise import recognise


def move_newly_configured(settings: Settings, lake: Lake) -> None:
    for origin in set(lake.source_names()) - settings.sources.keys():
        for target in settings.sources.values():
            if _follows(settings, lake, origin, target):
                with lake.lock("upkeep"):
                    if _follows(settings, lake, origin, target):  # Another run may have been first.
                        _hand_over(settings, lake, origin, target)


def _follows(settings: Settings, lake: Lake, origin: str, target: Source) -> bool:
    was = read_state(lake, origin)
    fits = not was.is_retired and read_state(lake, target.name).kind in ("", was.kind)
    is_its = fits and any(_reads(target, root) for root in was.roots)
    return is_its and not has_given_way(settings, lake, origin, target)


def _reads(source: Source, root: str) -> bool:
    return root == f"schedd:{source.schedd}" or source.holds(root)


def _hand_over(settings: Settings, lake: Lake, origin: str, target: Source) -> None:
    was = read_state(lake, origin)
    # Under a default name, or in a source that is being split, the files of several may have met.
    others = [each for each in settings.sources.values() if each != target]
    strays = [root for root in was.roots if not _reads(target, root)]
    is_split = any(_reads(other, root) for other in others for root in strays)
    if target.name not in lake.source_names() and (not strays or (was.named and not is_split)):
        moves.rename(lake, origin, target.name)
        with editing_state(lake, target.name) as state:
            state.named = True
    else:
        moves.move(lake, origin, target)


def has_given_way(settings: Settings, lake: Lake, origin: str, target: Source) -> bool:
    """Whether another schedd now writes where `origin`, which has left the config, used to."""
    if origin in settings.sources or read_state(lake, origin).kind != "htcondor":
        return False
    had = {schedd for schedd in read_ledgers(lake, origin) if schedd}
    found = {schedd for path in target.path for schedd in _newest_schedds(path)}
    return bool(had and found and not had & found)


def _newest_schedds(path: str) -> set[str]:
    with suppress(CorehoursError, *READ_ERRORS):
        for file in sorted(listing.files_of(path)[0], key=os.path.getmtime, reverse=True):
            with suppress(CorehoursError), Content(file) as content:
                head = content.head[content.start :]
                if (reader := recognise(head)) and reader.kind == "htcondor":
                    ids = reader.parse(Chunk.of(head)).jobs["gracc_id"].drop_null().to_pylist()
                    if ids:
                        return {each.removeprefix("condor.").partition("#")[0] for each in ids}
    return set()
