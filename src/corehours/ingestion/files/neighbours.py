"""Marks in the coverage where a rotation was not read, so that its time never passes for a pause."""

from collections.abc import Set
from contextlib import suppress
from itertools import pairwise

from corehours.core import spans
from corehours.core.errors import CorehoursError
from corehours.ingestion.files import catalog, listing
from corehours.ingestion.files.catalog import KnownFile
from corehours.ingestion.files.content import READ_ERRORS, Content
from corehours.lake.coverage_store import editing_ledgers
from corehours.lake.layout import Lake


def note_unread(lake: Lake, root: str, *, is_named: bool, failed: Set[str]) -> None:
    """Records in the coverage the unread rotations of a PATH.

    Those are the files that `failed` and, if the PATH `is_named` as a single file, the rotations
    just before and after it.
    """
    for files in {tuple(listing.in_order_of_writing(file)) for file in failed}:
        failed_in_a_row = spans.union((n, n + 1) for n, file in enumerate(files) if file in failed)
        for first, after in failed_in_a_row:
            before = _known(lake, files[first - 1]) if first else None
            later = _known(lake, files[after]) if after < len(files) else None
            _note(lake, before, later, is_loss=True)
    if is_named and root not in failed:
        for pair in pairwise(listing.in_order_of_writing(root)):
            if root in pair:
                _note(lake, *(_known(lake, file) for file in pair), is_loss=False)


def _known(lake: Lake, path: str) -> KnownFile | None:
    """A file's entry in the catalog, if it has been read and has dated records."""
    with suppress(CorehoursError, *READ_ERRORS), Content(path) as content:
        known = catalog.look_up(lake, content)
        return known if known and known.extent.spans else None
    return None


def _note(lake: Lake, before: KnownFile | None, later: KnownFile | None, *, is_loss: bool) -> None:
    """Records what lies between two files. None stands for an unread file, or for none at all.

    With only one of them read, history is cut off at its edge. With both, the time between is lost
    if `is_loss`, and otherwise an earlier cut there is taken back.
    """
    if not (either := before or later) or either.source not in lake.source_names():
        return
    with editing_ledgers(lake, either.source) as ledgers:
        ledger = ledgers[either.extent.schedd or ""]
        cuts = []
        if before:
            cuts.append(before.extent.last + 1)
        if later:
            cuts.append(later.extent.first)
        if len(cuts) < 2:
            ledger.cut_at = sorted({*ledger.cut_at, *cuts})
        elif not is_loss:
            ledger.cut_at = sorted({*ledger.cut_at} - {*cuts})
        elif not spans.within(ledger.covered, cuts):
            ledger.lost = spans.union([*ledger.lost, cuts])
