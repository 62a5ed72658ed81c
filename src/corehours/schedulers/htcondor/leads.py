"""Picks out, from all of a chunk's records at once, the few that may hold a torn ad.

A record's *lead* is its first lines, up to one that identifies the job. A tear can only be among
them; `openings` says why.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Ints, Mask
from corehours.schedulers.chunk import Bytes, Chunk
from corehours.schedulers.htcondor import openings


class Leads:
    """The lead of each record: its lines from `firsts` to `lasts`, by their numbers in the chunk."""

    def __init__(self, chunk: Chunk, firsts: Ints, lasts: Ints) -> None:
        counts = lasts - firsts + 1
        borders = np.append(0, np.cumsum(counts))
        self._records = np.repeat(np.arange(len(counts)), counts)
        numbers = np.arange(borders[-1]) + (firsts - borders[:-1]).take(self._records)
        starts = chunk.line_borders.take(numbers)
        self._lines = chunk.cut(starts, chunk.line_borders.take(numbers + 1) - 1)
        names = chunk.cut(starts, starts + pc.find_substring(self._lines, "=").to_numpy() + 1)
        # Thousands of ads share a few leads, so each distinct one is judged once.
        name_borders, text = _layout(names)
        buffers = [None, pa.py_buffer(name_borders.take(borders)), pa.py_buffer(text)]
        leads = pa.Array.from_buffers(pa.binary(), len(counts), buffers)
        self._leads = leads.dictionary_encode()

    def where(self, holds: Callable[[tuple[str, ...]], bool]) -> Mask:
        """For each record, whether `holds` is true of the attribute names in its lead."""
        distinct = map(_names, self._leads.dictionary.to_pylist())
        verdicts = np.array([bool(names) and holds(names) for names in distinct], bool)
        found: Mask = verdicts.take(self._leads.indices.to_numpy())
        return found

    def suspects(self) -> Mask:
        """Which records have a lead with suspect names, or with two lines joined into one."""
        found = self.where(openings.is_suspect)
        doubtful = self._with_several_equals_signs()
        lines = self._lines.take(doubtful).dictionary_encode()
        texts = (line.decode("latin-1") for line in lines.dictionary.to_pylist())
        is_joined = np.fromiter(map(openings.is_two_lines, texts), bool)
        found[self._records[doubtful[is_joined[lines.indices.to_numpy()]]]] = True
        return found

    def _with_several_equals_signs(self) -> Ints:
        borders, text = _layout(self._lines)
        signs = np.flatnonzero(text[: borders[-1]] == ord("="))
        return np.flatnonzero(np.diff(np.searchsorted(signs, borders)) > 1)


def _layout(values: pa.Array) -> tuple[Ints, Bytes]:
    """Where each value starts, and then the next would, among the bytes of them all."""
    _, borders, text = values.buffers()
    return np.frombuffer(borders, np.int32, len(values) + 1), np.frombuffer(text or b"", np.uint8)


@lru_cache(maxsize=4096)
def _names(lead: bytes) -> tuple[str, ...]:
    return tuple(name.strip() for name in lead.decode("latin-1").split("=")[:-1])
