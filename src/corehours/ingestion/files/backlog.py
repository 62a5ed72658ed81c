"""How much of a PATH an ingest would read now."""

from corehours.ingestion.files import catalog, listing
from corehours.ingestion.files.content import Content
from corehours.ingestion.files.roots import Root
from corehours.lake.layout import Lake
from corehours.schedulers.recognise import NotHistoryError


def unread_bytes(lake: Lake, path: str) -> int:
    """How many bytes under a PATH have not landed. A compressed file counts in full or not at all."""
    root = Root.load(lake, path)
    total = 0
    for file, status in root.list_files(lake)[0].items():
        if root.unchanged(file, status):
            total += root.unclosed_bytes.get(file, 0)
        elif status and status.st_size:
            total += status.st_size if listing.is_per_job(file) else _past_checkpoint(lake, file)
    return total


def _past_checkpoint(lake: Lake, file: str) -> int:
    with Content(file) as content:
        try:
            known = catalog.look_up(lake, content)
        except NotHistoryError:
            return 0
        checkpoint = known.checkpoint if known else 0
        if content.size is None:
            return content.disk_size if content.read(checkpoint, 1) else 0
        return content.size - checkpoint
