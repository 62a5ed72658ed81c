"""Whole ads without their environments: packed to be kept, or one by one as `Name = value` lines."""

import re
from functools import lru_cache

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.schema import ENVIRONMENT_NAME
from corehours.core.tables import Ints, Mask, mask
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.htcondor import json_ads, json_layouts, xml_ads
from corehours.schedulers.htcondor.history import HistoryReader, LongReader
from corehours.schedulers.privacy import is_environment
from corehours.schedulers.reader import Parsed, Reader

READERS: dict[str, type[Reader]] = {
    "history": HistoryReader,
    "long": LongReader,
    "json": json_ads.JsonLinesReader,
    "xml": xml_ads.XmlReader,
}

# The second form is a line that a torn write has joined to another.
_ENVIRONMENT_LINE = rf'^\s*(?:<a n=")?(?:{ENVIRONMENT_NAME})(?:\s*=|">)|env(?:ironment)? = "'


def form_of(reader: Reader) -> str | None:
    """The key in READERS for the form in which a reader's ads are kept; None if they are not whole."""
    if reader.kind != "htcondor":
        return None
    if isinstance(reader, json_ads.JsonArrayReader | json_layouts.JsonLayoutReader):
        return "json"
    return next((form for form, kind in READERS.items() if type(reader) is kind), None)


def reader_of(form: str) -> Reader:
    """The reader for what `pack` has made."""
    return READERS[form]()


def pack(reader: Reader, chunk: Chunk, parsed: Parsed, wanted: Mask) -> pa.Buffer:
    """The `wanted` jobs' ads without their environments, in the form `form_of(reader)`."""
    starts = parsed.jobs["file_offset"].to_numpy()[wanted] - chunk.offset
    if form_of(reader) == "json":
        ads = (_json_ad(reader, chunk, start) for start in starts.tolist())
        return pa.py_buffer(b"".join(orjson.dumps(ad) + b"\n" for ad in ads))
    others = [reject.offset for reject in parsed.rejects]
    borders = np.sort(
        np.append(parsed.jobs["file_offset"].to_numpy(), [*others, chunk.offset + chunk.size])
    )
    ends = borders[np.searchsorted(borders, starts + chunk.offset, "right")] - chunk.offset
    secret_starts, secret_ends = _environment_lines(chunk)
    ad = np.searchsorted(starts, secret_ends, "left") - 1
    secret_starts = np.maximum(secret_starts, starts[ad])  # An ad starts after any indentation.
    inside = (ad >= 0) & (secret_starts < ends[ad])
    kept = chunk.cut(
        np.sort(np.append(starts, secret_ends[inside])),
        np.sort(np.append(ends, secret_starts[inside])),
    )
    return kept.buffers()[2][: pc.sum(pc.binary_length(kept)).as_py()]


def _environment_lines(chunk: Chunk) -> tuple[Ints, Ints]:
    """Where the lines that set an environment start and end.

    Every such name has "env" in it. The search is for v, the rarest of those letters.
    """
    found = []
    for letters, _ in chunk.scan(b"vV"):
        before = letters[chunk.bytes.take(letters - 1) | 0x20 == ord("n")]
        found.append(before[chunk.bytes.take(before - 2) | 0x20 == ord("e")])
    line_starts = np.minimum(chunk.line_borders, chunk.size)
    lines = np.unique(np.searchsorted(line_starts, np.concatenate(found), "right"))
    starts, ends = line_starts[lines - 1], line_starts[lines]
    secret = mask(
        pc.match_substring_regex(chunk.cut(starts, ends), _ENVIRONMENT_LINE, ignore_case=True)
    )
    return starts[secret], ends[secret]


def _json_ad(reader: Reader, chunk: Chunk, start: int) -> dict[str, object]:
    record = reader.record_at(chunk, start)
    if not (ad := json_ads.load(record)):  # The record may hold several ads, or an array's end.
        first, last = next(json_layouts.ad_spans(record))
        ad = json_ads.load(record[first:last])
    for name in _environment_names(tuple(ad)):
        del ad[name]
    return ad


@lru_cache(maxsize=256)
def _environment_names(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if is_environment(name)]


def original(reader: Reader, chunk: Chunk, start: int) -> bytes:
    """The ad at `start` as a per-job file would hold it, less its environment; empty if not whole."""
    form, record = form_of(reader), reader.record_at(chunk, start)
    if form is None:
        return b""
    if form == "json":
        members = _json_ad(reader, chunk, start).items()
        lines = [f"{name} = {json_ads.written(value)}\n" for name, value in members]
        record = "".join(lines).encode()
    elif form == "xml":
        record = xml_ads.as_lines(record.decode(errors="replace")).encode()
    unwanted = re.compile(rf"^\s*$|^\*\*\*|{_ENVIRONMENT_LINE}".encode(), re.IGNORECASE)
    return b"".join(
        line.rstrip(b"\r") + b"\n" for line in record.split(b"\n") if not unwanted.search(line)
    )
