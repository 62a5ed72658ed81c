"""A job's own record: from the ads that the lake keeps, or else from its file, if that is still there."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.ingestion.files import listing
from corehours.ingestion.files.chunks import pieces
from corehours.ingestion.files.content import READ_ERRORS, Content
from corehours.ingestion.files.listing import can_be_reread
from corehours.lake import ad_store
from corehours.lake.layout import Lake
from corehours.lake.query import Row
from corehours.schedulers import registry
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.reader import Reader
from corehours.schedulers.recognise import recognise


def has_an_ad(gracc_id: str | None) -> bool:
    """Whether the job's record is one that the lake keeps, and that the probe can be given again."""
    scheduler = registry.of_id(gracc_id or "")
    return bool(scheduler and scheduler.whole_ads())


def originals(lake: Lake, jobs: Sequence[Row]) -> dict[str, bytes]:
    """The records that can be found, by `gracc_id`. Each job gives `left_ms`, `file` and `file_offset`."""
    wanted = {job["gracc_id"]: job for job in jobs}
    days = {
        periods.from_ms(j["left_ms"]).date()
        for j in jobs
        if j["left_ms"] and has_an_ad(j["gracc_id"])
    }
    found: dict[str, bytes] = {}
    for form, ads in ad_store.batches(lake, days):
        for name, _, record in _records(
            registry.ENTRYPOINT.whole_ads().reader_of(form), Chunk.of(ads), wanted
        ):
            found[name] = max(found.get(name, b""), record, key=len)
    for file in sorted({job["file"] for name, job in wanted.items() if name not in found}):
        if not can_be_reread(file):
            continue
        in_file = {name: job for name, job in wanted.items() if job["file"] == file}
        for path in (file, *listing.rotations_of(file)):
            if left := {name: job for name, job in in_file.items() if name not in found}:
                with suppress(CorehoursError, *READ_ERRORS):
                    found |= _from_file(path, left)
    return {name: record for name, record in found.items() if record}


def _from_file(path: str, wanted: Mapping[str, Row]) -> dict[str, bytes]:
    offsets, found = [job["file_offset"] for job in wanted.values()], {}
    with Content(path) as content:
        if content.is_stream or not (reader := recognise(content.head_text)):
            return {}
        reader = reader.in_zone("UTC")  # Any will do, since no time is used.
        for piece in pieces(content, reader, min(offsets)):
            if piece.chunk:
                for name, offset, record in _records(reader, piece.chunk, wanted):
                    if offset == wanted[name]["file_offset"]:
                        found[name] = record
            if piece.end > max(offsets):
                break
    return found


def _records(
    reader: Reader, chunk: Chunk, wanted: Mapping[str, Row]
) -> Iterator[tuple[str, int, bytes]]:
    jobs = reader.parse(chunk).jobs
    for name, offset in zip(
        jobs["gracc_id"].to_pylist(), jobs["file_offset"].to_pylist(), strict=True
    ):
        if name in wanted:
            yield (
                name,
                offset,
                registry.of(reader.kind).original(reader, chunk, offset - chunk.offset),
            )
