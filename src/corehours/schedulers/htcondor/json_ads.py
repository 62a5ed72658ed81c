"""`condor_history -json` and `-jsonl`."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from corehours.core.tables import Ints
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.htcondor.ad_reader import AdReader, Ads
from corehours.schedulers.htcondor.expressions import literal
from corehours.schedulers.reader import Problems

_ABSENT = object()
# What dates a broken ad, so that its loss counts on the right day.
_WHOLE_TIME = re.compile(rb'"(CompletionDate|EnteredCurrentStatus)"\s*:\s*(\d{1,10})[\s,}]')


class JsonAds(Ads):
    """The ads in these spans of a chunk, each a JSON object. One that does not parse is rejected."""

    def __init__(self, chunk: Chunk, starts: Ints, ends: Ints) -> None:
        self.chunk, self.starts, self.ends = chunk, starts, ends
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        self._ads = [load(chunk.raw(start, end)) for start, end in spans]
        self.problems = Problems(len(starts))
        is_broken = np.array([not ad for ad in self._ads], bool)
        self.problems.add(is_broken, "not a whole JSON ad")
        for number in np.flatnonzero(is_broken).tolist():
            members = _WHOLE_TIME.findall(chunk.raw(starts[number], ends[number]))
            self._ads[number] = {name.decode(): int(time) for name, time in members}
        self._spellings: dict[str, list[str]] = {}
        for spelling in sorted(set[str]().union(*self._ads)):
            self._spellings.setdefault(spelling.lower(), []).append(spelling)

    def written(self, name: str) -> pa.Array:
        column = pa.nulls(len(self._ads), pa.string())
        for spelling in self._spellings.get(name, ()):
            values = [ad.get(spelling, _ABSENT) for ad in self._ads]
            column = _all_written(values).fill_null(column)
        return column


def _all_written(values: list[Any]) -> pa.Array:
    """`written` for a whole column. Its values are nearly always of one type, which is quicker."""
    kinds = set(map(type, values)) - {object}
    write: Callable[[Any], str] = written
    if kinds <= {int, float}:
        write = repr
    elif kinds in ({str}, {bool}):
        write = cache(written)
    return pa.array([None if v is _ABSENT else write(v) for v in values], pa.string())


def load(text: bytes) -> dict[str, Any]:
    """One JSON ad, with or without a comma after it; empty if it is not a whole object."""
    try:
        ad = orjson.loads(text.decode(errors="replace").strip().removesuffix(","))
    except orjson.JSONDecodeError:
        return {}
    return ad if isinstance(ad, dict) else {}


def written(value: Any, depth: int = 0) -> str:
    """A JSON value as history files write it."""
    if type(value) is int:
        return str(value)
    if isinstance(value, str) and value.startswith("/Expr(") and value.endswith(")/"):
        return value[len("/Expr(") : -len(")/")]
    if isinstance(value, list) and depth < 32:
        return "{ " + ",".join(written(item, depth + 1) for item in value) + " }"
    if isinstance(value, dict) and depth < 32:
        return "[ " + "; ".join(f"{k} = {written(v, depth + 1)}" for k, v in value.items()) + " ]"
    return literal(value) or "undefined"


class JsonLinesReader(AdReader):
    """JSON with one ad on each line, as `condor_history -jsonl` writes it."""

    is_extract = True

    def split(self, chunk: Chunk) -> Ads:
        starts, ends = chunk.strip(*chunk.lines)
        # A hand-made array with one ad a line also has lines with just a bracket or a comma.
        is_punctuation = (ends - starts == 1) & np.isin(chunk.bytes[starts], list(b"[],"))
        is_ad = (ends > starts) & ~is_punctuation
        return JsonAds(chunk, starts[is_ad], ends[is_ad])


class JsonArrayReader(AdReader):
    """`condor_history -json`: an array in which each ad's braces have lines of their own."""

    is_extract = True
    record_end = re.compile(rb"\n\},?\r?\n")

    def split(self, chunk: Chunk) -> Ads:
        line_starts, line_ends = chunk.lines
        closers = line_starts[chunk.bytes[line_starts] == ord("}")] + 1
        opens = chunk.bytes[line_starts] == ord("{")
        # A record starts at a brace, or at stray lines before any, which become a reject.
        is_member = (chunk.bytes[line_starts] <= ord(" ")) & (line_ends - line_starts > 2)
        after_closer = np.searchsorted(closers, line_starts, side="right")
        content = np.flatnonzero(opens | is_member)
        first = np.append(True, np.diff(after_closer[content]) > 0)[: len(content)]
        starts = line_starts[content[first | opens[content]]]
        ends = np.append(closers, [chunk.size])[np.searchsorted(closers, starts, side="right")]
        return JsonAds(chunk, starts, np.minimum(ends, np.append(starts[1:], [chunk.size])))
