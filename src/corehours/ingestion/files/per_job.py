"""Per-job history files: thousands of small ones, joined so that they are parsed together."""

from collections.abc import Iterable, Iterator
from itertools import accumulate

import numpy as np

from corehours.ingestion.files.catalog import file_id
from corehours.ingestion.files.chunks import CHUNK_BYTES, Piece
from corehours.ingestion.reading import Members
from corehours.schedulers.chunk import Chunk, text_start
from corehours.schedulers.reader import LARGEST_RECORD, Reader

_USUAL_BYTES = 1 << 16
"""Enough for nearly any ad. Asking for the largest at once would allocate that much each time."""


def joined(
    paths: Iterable[str], reader: Reader, failed: dict[str, OSError]
) -> Iterator[tuple[Members, Piece]]:
    """Yields the files in batches, each as one piece. One that cannot be read is put in `failed`."""
    batch: dict[str, bytes] = {}
    size = 0
    for path in paths:
        try:
            with open(path, "rb", buffering=0) as file:
                ad = file.read(_USUAL_BYTES)
                batch[path] = ad + file.read(LARGEST_RECORD) if len(ad) == _USUAL_BYTES else ad
        except OSError as error:
            failed[path] = error
            continue
        size += len(batch[path])
        if size >= CHUNK_BYTES:
            yield _piece(batch, reader)
            batch, size = {}, 0
    if batch:
        yield _piece(batch, reader)


def _piece(batch: dict[str, bytes], reader: Reader) -> tuple[Members, Piece]:
    # With each one closed, they read as the scheduler's own log.
    ads = [ad[text_start(ad) :] + reader.closing for ad in batch.values()]
    starts = list(accumulate(map(len, ads[:-1]), initial=0))
    members = Members(list(batch), np.array([file_id(ad) for ad in ads]), np.array(starts))
    return members, Piece.whole(Chunk.of(b"".join(ads)))
