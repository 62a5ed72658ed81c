"""Gives up on a file that is mostly unreadable, before its rejects fill the lake."""

from corehours.core.errors import CorehoursError
from corehours.ingestion.files.content import Content
from corehours.ingestion.files.opening import shown
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.reader import Reader

MOST_REJECTS = 100_000
"""Below this many, a file is always read to its end."""
_SAMPLES, _SAMPLE_BYTES = 8, 1 << 16


def refuse_if_hopeless(
    content: Content, reader: Reader, position: int, rejects: int, rejected_share: float
) -> None:
    """Raises if there are very many rejects, and they are most of the bytes read so far.

    A good file can have one bad stretch, so the rest of a plain file is sampled first.
    """
    if rejects <= MOST_REJECTS or rejected_share <= 0.5:
        return
    if content.size is not None:
        step = max((content.size - position) // _SAMPLES, 1)
        samples = [content.read(at, _SAMPLE_BYTES) for at in range(position, content.size, step)]
        parsed = [reader.parse(Chunk.of(sample)) for sample in samples]
        good = sum(each.jobs.num_rows > len(each.rejects) for each in parsed)
        if good >= len(parsed) / 2:
            return
    raise CorehoursError(
        f"Most of {shown(content.path)} cannot be read, so it was left after {rejects:,} rejects. The "
        "jobs before those have landed. See why with: corehours sql 'FROM rejects'; then ingest a "
        "copy that has only its records."
    )
