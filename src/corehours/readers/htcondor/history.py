"""Ads as `Name = value` lines: raw history, per-job files and `condor_history -long`."""

import re
from copy import deepcopy
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.readers.base import CUT_SHORT, Problems
from corehours.readers.chunk import Chunk
from corehours.readers.htcondor.ad_reader import AdReader, Ads
from corehours.readers.htcondor.assignments import Assignments
from corehours.readers.htcondor.named_lines import LikelyNames, last_in_each, spread
from corehours.tables import Ints, Mask, mask

# Every chunk is asked for nearly the same attributes, so each learns from those before it.
_ASKED = LikelyNames()


class LineAds(Ads):
    def __init__(self, chunk: Chunk, *, blank_ends_ad: bool) -> None:
        self.chunk, self._expected = chunk, deepcopy(_ASKED)
        self._likely = Assignments.likely(chunk, self._expected)
        self._borders, self._blanks = chunk.line_borders, self._likely.blanks
        separators = np.sort(np.append(self._likely.banners, self._blanks))
        closers = separators if blank_ends_ad else self._likely.banners
        self._set_ads(np.append(closers, len(self._borders) - 1), separators)
        self._separate_joined_ads(separators)

    @cached_property
    def _all(self) -> Assignments:
        return Assignments.all(self.chunk)

    def _lines_with(self, name: str) -> Assignments:
        """Lines among which are, in their order, all that set the attribute."""
        if name in self._expected and not self._likely.has_indented:
            return self._likely
        _ASKED.add(name)
        return self._all

    def _set_ads(self, closers: Ints, separators: Ints) -> None:
        """Each ad ends before one of the lines `closers`. One with only `separators` is none."""
        openers = np.append(0, closers[:-1])
        before = np.searchsorted(separators, openers)
        real = closers - openers > np.searchsorted(separators, closers) - before
        openers, before, self._ad_ends = openers[real], before[real], closers[real]
        # An ad's first line is the first one that is no separator.
        others_before = separators - np.arange(len(separators))
        self._openers = openers - before + np.searchsorted(others_before, openers - before, "right")
        self.ends = self._borders[self._ad_ends] - 1
        self.starts = self.chunk.skip_space(self._borders[self._openers], self.ends)
        self.problems = Problems(len(openers))

    def _repeating(self, name: str, *, with_another_value: bool = False) -> Mask:
        """Whether each ad sets an attribute twice."""
        among, ad_ends = self._lines_with(name), self._ad_ends
        (places, lines), repeats = among.find(name), np.zeros(len(ad_ends), bool)
        if len(last_in_each(lines, ad_ends)[1]) < len(lines):
            ads = np.searchsorted(ad_ends, lines, side="right")
            again = ads[1:] == ads[:-1]
            if with_another_value:
                values = among.values(places, len(name))
                again &= mask(pc.not_equal(values[1:], values[:-1]))
            repeats[ads[1:][again]] = True
        return repeats

    def _joined(self) -> Mask:
        """Whether each record is really two ads, of which the first may end before its id."""
        resubmitted = self._repeating("owner") & self._repeating("qdate")
        one_id = resubmitted & ~self._repeating("globaljobid")
        return self._repeating("globaljobid", with_another_value=True) | one_id

    def _separate_joined_ads(self, separators: Ints) -> None:
        """A write that was torn before its banner must not take the next ad with it."""
        joined = self._joined()
        if not joined.any():
            return
        closers, torn, banners = self._ad_ends.tolist(), [], set(self._likely.banners.tolist())
        for first, end in zip(self._openers[joined], self._ad_ends[joined], strict=True):
            blanks = self._blanks[slice(*np.searchsorted(self._blanks, [first, end]))]
            if 0 < len(blanks) < (end - first) / 4:
                closers += blanks.tolist()
            elif end in banners:
                closers.append(self._first_repeat(first, end))
                torn.append(closers[-1])
        self._set_ads(np.unique(closers), separators)
        self.problems.add(
            np.isin(self._ad_ends, torn), f"{CUT_SHORT}: another ad starts before its banner"
        )
        self.problems.add(
            self._joined(),
            "several ads run together; put a blank line between them",
        )

    def _first_repeat(self, first: int, end: int) -> int:
        seen = set()
        for line in range(first, end):
            text = self.chunk.raw(self._borders[line], self._borders[line + 1] - 1)
            name = text.partition(b"=")[0].strip().lower()
            if name and name in seen:
                return line
            seen.add(name)
        return end

    def written(self, name: str) -> pa.Array:
        among = self._lines_with(name)
        places, lines = among.find(name)
        if not len(lines):
            return pa.nulls(len(self.starts), pa.string())
        last, ads = last_in_each(lines, self._ad_ends)
        return spread(among.values(places[last], len(name)), ads, len(self.starts))


class HistoryReader(AdReader):
    """A schedd's own `history`. The banner follows its ad, in a separate write."""

    record_end = re.compile(rb"\n\*\*\*[^\n]*\n")
    waits_for_end = True
    chunk_scale = 2

    def split(self, chunk: Chunk) -> Ads:
        return LineAds(chunk, blank_ends_ad=False)


class LongReader(AdReader):
    """`condor_history -long`: a blank line follows each ad."""

    record_end = re.compile(rb"\n(?:[ \t\r]*|\*\*\*[^\n]*)\n")
    is_extract = True
    chunk_scale = 2

    def split(self, chunk: Chunk) -> Ads:
        return LineAds(chunk, blank_ends_ad=True)
