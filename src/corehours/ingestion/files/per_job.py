"""Per-job history files: thousands of small ones, joined so that they are parsed together."""

from collections.abc import Iterable, Iterator
from itertools import accumulate

import numpy as np

from corehours.ingestion.files.catalog import file_id
from corehours.ingestion.files.chunks import CHUNK_BYTES, Piece
from corehours.ingestion.reading import Members
from corehours.schedulers.chunk import Chunk, text_start
from corehours.schedulers.reader import LARGEST_RECORD


def joined(paths: Iterable[str], failed: dict[str, OSError]) -> Iterator[tuple[Members, Piece]]:
    """A file that cannot be read is put in `failed`."""
    batch: dict[str, bytes] = {}
    size = 0
    for path in paths:
        try:
            with open(path, "rb", buffering=0) as file:
                ad = file.read(1 << 16)
                batch[path] = ad + file.read(LARGEST_RECORD) if len(ad) == 1 << 16 else ad
        except OSError as error:
            failed[path] = error
            continue
        size += len(batch[path])
        if size >= CHUNK_BYTES:
            yield _piece(batch)
            batch, size = {}, 0
    if batch:
        yield _piece(batch)


def _piece(batch: dict[str, bytes]) -> tuple[Members, Piece]:
    # With a banner after each, they read as raw history.
    ads = [ad[text_start(ad) :] + b"\n***\n" for ad in batch.values()]
    *starts, size = accumulate(map(len, ads), initial=0)
    members = Members(list(batch), np.array([file_id(ad) for ad in ads]), np.array(starts))
    return members, Piece(0, size, "whole", Chunk.of(b"".join(ads)))
