"""A rotation that was not read is evidence of missing history, so its time never passes for a pause."""

from collections.abc import Set
from contextlib import suppress

from corehours import spans
from corehours.errors import CorehoursError
from corehours.ingestion import catalog, listing
from corehours.ingestion.catalog import KnownFile
from corehours.ingestion.content import READ_ERRORS, Content
from corehours.lake.coverage_store import editing_ledgers
from corehours.lake.layout import Lake
from corehours.readers.recognise import recognise


def note_unread(lake: Lake, root: str, listed: Set[str], failed: Set[str]) -> None:
    """Of the `listed` files of a PATH, those that `failed`; or those beside one that it names alone."""
    is_named = root in listed
    for files in {tuple(listing.in_order_of_writing(f)) for f in (*failed, *[root] * is_named)}:
        unread = spans.union(
            (at, at + 1) for at, f in enumerate(files) if f in failed or f not in listed
        )
        for first, after in unread:
            before = _known(lake, files[first - 1]) if first else None
            later = _known(lake, files[after]) if after < len(files) else None
            _note(lake, before, later, is_loss=not failed.isdisjoint(files[first:after]))


def _known(lake: Lake, path: str) -> KnownFile | None:
    with suppress(CorehoursError, *READ_ERRORS), Content(path) as content:
        reader = recognise(content.head[content.start :])
        known = reader and catalog.find(lake, content, reader)
        return known if known and known.extent.spans else None
    return None


def _note(lake: Lake, before: KnownFile | None, later: KnownFile | None, *, is_loss: bool) -> None:
    if not (either := before or later) or either.source not in lake.source_names():
        return
    with editing_ledgers(lake, either.source) as ledgers:
        ledger = ledgers[either.extent.schedd or ""]
        cuts = [
            *([before.extent.last + 1] if before else ()),
            *([later.extent.first] if later else ()),
        ]
        ledger.cut_at = sorted({*ledger.cut_at, *cuts})
        if is_loss and len(cuts) == 2 and not spans.within(ledger.covered, cuts):
            ledger.lost = spans.union([*ledger.lost, cuts])
