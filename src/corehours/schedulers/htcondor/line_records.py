"""A chunk's `Name = value` lines, grouped into records by the banners and blank lines between."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Ints, Mask, mask
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.htcondor.assignments import Assignments
from corehours.schedulers.htcondor.banners import Banners
from corehours.schedulers.htcondor.named_lines import LikelyNames, last_in_each, spread

# The attributes that earlier chunks were asked for. The next chunk will be asked for much the same.
_ASKED = LikelyNames()


class LineRecords:
    """A chunk's records. A *record* is what lies between two separators: one ad, unless damaged.

    `firsts` has the number of each record's first line, and `closers` that of the line after its
    last. `starts` and `ends` have the same bounds in bytes.
    """

    def __init__(self, chunk: Chunk, *, blank_ends_ad: bool, cuts: Sequence[int] = ()) -> None:
        """A record also starts at each byte position in `cuts`, even in the middle of a line."""
        self.chunk = chunk = _with_breaks_before(chunk, cuts)
        self._expected = deepcopy(_ASKED)
        self._likely = Assignments.likely(chunk, self._expected)
        self._found: dict[str, tuple[Assignments, Ints, Ints]] = {}
        self._borders, banners = chunk.line_borders, self._likely.banners
        cut_lines = np.searchsorted(self._borders, cuts)
        # A line that was torn after one byte has only that break left.
        torn_lines = cut_lines[np.diff(self._borders).take(cut_lines - 1) == 1] - 1
        blanks = np.setdiff1d(self._likely.blanks, torn_lines) if cuts else self._likely.blanks
        separators = np.sort(np.append(banners, blanks))
        closers = separators if blank_ends_ad else banners
        self._group(np.concatenate([closers, cut_lines, [len(self._borders) - 1]]), separators)
        if not blank_ends_ad and len(blanks) and (between := self._blanks_between_ads(blanks)):
            self._group(np.append(self.closers, between), separators)

    def _group(self, closers: Ints, separators: Ints) -> None:
        """Ends a record before each of the lines `closers`, unless it has nothing but `separators`."""
        closers = np.sort(closers)
        openers = np.append(0, closers[:-1])
        before = np.searchsorted(separators, openers)
        real = closers - openers > np.searchsorted(separators, closers) - before
        openers, before, self.closers = openers[real], before[real], closers[real]
        # A record's first line is the first one that is no separator.
        others_before = separators - np.arange(len(separators))
        self.firsts = openers - before + np.searchsorted(others_before, openers - before, "right")
        self.ends = self._borders[self.closers] - 1
        self.starts = self.chunk.skip_space(self._borders[self.firsts], self.ends)

    def _blanks_between_ads(self, blanks: Ints) -> list[int]:
        """The blank lines that separate ads, where `-long` output has been joined to raw history."""
        between, joined = [], self.joined()
        for first, closer in zip(self.firsts[joined], self.closers[joined], strict=True):
            inside = blanks[slice(*np.searchsorted(blanks, [first, closer]))]
            if len(inside) < (closer - first) / 4:
                between += inside.tolist()
        return between

    @cached_property
    def banners(self) -> Banners:
        """The banner that closes each record."""
        has_banner = np.isin(self.closers, self._likely.banners, kind="table")
        starts = np.minimum(self._borders[self.closers], self.chunk.size)
        ends = np.where(has_banner, self._borders.take(self.closers + 1, mode="clip") - 1, starts)
        return Banners(self.chunk, *self.chunk.strip(starts, ends))

    @cached_property
    def _all(self) -> Assignments:
        return Assignments.all(self.chunk)

    def _find(self, name: str) -> tuple[Assignments, Ints, Ints]:
        """The lines that set an attribute: the Assignments that has them, their places, their numbers."""
        if name not in self._found:
            is_likely = name in self._expected and not self._likely.has_indented
            if not is_likely:
                _ASKED.add(name)
            among = self._likely if is_likely else self._all
            self._found[name] = among, *among.find(name)
        return self._found[name]

    def written(self, name: str) -> pa.Array:
        """An attribute, by its lower-case name, as each record last sets it; null where absent."""
        among, places, lines = self._find(name)
        if not len(lines):
            return pa.nulls(len(self.starts), pa.string())
        last, records = last_in_each(lines, self.closers)
        return spread(among.values(places[last], len(name)), records, len(self.starts))

    def last_lines(self, name: str) -> Ints:
        """The number of the last line that sets an attribute in each record, or -1."""
        lines, found = self._find(name)[2], np.full(len(self.starts), -1)
        last, records = last_in_each(lines, self.closers)
        found[records] = lines[last]
        return found

    def lacking(self, name: str) -> Mask:
        """Which records do not set an attribute."""
        return self.last_lines(name) < 0

    def overridden(self, name: str, *, with_another_value: bool = False) -> tuple[Ints, Ints]:
        """The lines whose attribute is set again later in their record, and those records' numbers."""
        among, places, lines = self._find(name)
        again = np.flatnonzero(~last_in_each(lines, self.closers)[0][:-1])
        if with_another_value and len(again):
            values = among.values(places, len(name))
            again = again[mask(pc.not_equal(values.take(again), values.take(again + 1)))]
        return lines[again], np.searchsorted(self.closers, lines[again], side="right")

    def joined(self) -> Mask:
        """Which records are really two ads: with two ids, or with one id but two owners and QDates."""
        owner, submission, global_id = (
            self.overridden(name)[1] for name in ("owner", "qdate", "globaljobid")
        )
        joined = np.zeros(len(self.starts), bool)
        joined[np.setdiff1d(np.intersect1d(owner, submission), global_id)] = True
        joined[self.overridden("globaljobid", with_another_value=True)[1]] = True
        return joined


def _with_breaks_before(chunk: Chunk, starts: Sequence[int]) -> Chunk:
    """A copy in which a line starts at each of these positions: the byte before becomes a break."""
    if not starts:
        return chunk
    copy = Chunk(chunk.bytes.copy(), chunk.size, chunk.offset)
    copy.bytes[[start - 1 for start in starts if start]] = ord("\n")
    return copy
