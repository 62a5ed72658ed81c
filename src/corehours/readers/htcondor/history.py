"""Ads as `Name = value` lines: raw history, per-job files and `condor_history -long`."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.readers.base import CUT_SHORT, Problems
from corehours.readers.chunk import Chunk, decode
from corehours.readers.htcondor.ad_reader import AdReader, Ads
from corehours.readers.htcondor.named_lines import NamedLines, digests, last_in_each, spread
from corehours.tables import Ints, mask


class LineAds(Ads):
    def __init__(self, chunk: Chunk, *, blank_ends_ad: bool) -> None:
        self.chunk = chunk
        blocks = []
        for starts in chunk.line_starts():
            words = chunk.words(starts)
            # Banners, blank lines and indented ones all start with a byte below the letters.
            blocks.append((starts, digests(words), words.astype(np.uint8) <= ord("*")))
        self._line_starts, name_digests, is_odd = (
            np.concatenate(parts, axis=-1) for parts in zip(*blocks, strict=True)
        )
        self._line_ends, odd = chunk.line_ends(self._line_starts), np.flatnonzero(is_odd)
        starts, ends = chunk.strip(self._line_starts[odd], self._line_ends[odd])
        self._line_starts[odd], name_digests[:, odd] = starts, digests(chunk.words(starts))
        self._named = NamedLines(chunk, self._line_starts, name_digests)
        chunk.found_line_starts = self._line_starts
        self._blanks = odd[starts == ends]
        banners = odd[chunk.has(starts, b"***") & (starts < ends)]
        separators = np.union1d(banners, self._blanks)
        closers = separators if blank_ends_ad else banners
        self._set_ads(np.append(closers, len(is_odd)), separators)
        self._separate_joined_ads(separators)

    def _set_ads(self, closers: Ints, separators: Ints) -> None:
        """Each ad ends before one of the lines `closers`. One with only `separators` is none."""
        openers = np.append(0, closers[:-1])
        passed = np.searchsorted(separators, closers) - np.searchsorted(separators, openers)
        real = closers - openers > passed
        openers, self._ad_ends = openers[real], closers[real]
        # An ad's first line is the first one that is no separator.
        run_ends = separators[np.append(np.diff(separators) > 1, True)[: len(separators)]]
        skipping = np.isin(openers, separators)
        openers[skipping] = run_ends[np.searchsorted(run_ends, openers[skipping])] + 1
        self._openers = openers
        self.starts, self.ends = self._line_starts[openers], self._line_ends[self._ad_ends - 1]
        self.problems = Problems(len(openers))

    def _repeating(self, name: str, *, with_another_value: bool = False) -> Ints:
        """The ads that set an attribute twice."""
        lines = self._named.find(name)
        ads = np.searchsorted(self._ad_ends, lines, side="right")
        again = ads[1:] == ads[:-1]
        if with_another_value and again.any():
            values = self._values(lines, len(name))
            again &= mask(pc.not_equal(values[1:], values[:-1]))
        return np.unique(ads[1:][again])

    def _joined(self) -> Ints:
        """The records that are really two ads, of which the first may end before its id."""
        resubmitted = np.intersect1d(self._repeating("owner"), self._repeating("qdate"))
        one_id = np.setdiff1d(resubmitted, self._repeating("globaljobid"))
        return np.union1d(self._repeating("globaljobid", with_another_value=True), one_id)

    def _separate_joined_ads(self, separators: Ints) -> None:
        """A write that was torn before its banner must not take the next ad with it."""
        joined = self._joined()
        if not len(joined):
            return
        closers, torn = self._ad_ends.tolist(), []
        for first, end in zip(self._openers[joined], self._ad_ends[joined], strict=True):
            blanks = self._blanks[slice(*np.searchsorted(self._blanks, [first, end]))]
            if 0 < len(blanks) < (end - first) / 4:
                closers += blanks.tolist()
            elif end < len(self._line_starts) and self.chunk.bytes[self._line_starts[end]] == ord(
                "*"
            ):
                closers.append(self._first_repeat(first, end))
                torn.append(closers[-1])
        self._set_ads(np.unique(closers), separators)
        self.problems.add(
            np.isin(self._ad_ends, torn), f"{CUT_SHORT}: another ad starts before its banner"
        )
        self.problems.add(
            np.isin(np.arange(len(self.starts)), self._joined()),
            "several ads run together; put a blank line between them",
        )

    def _first_repeat(self, first: int, end: int) -> int:
        seen = set()
        for line in range(first, end):
            text = self.chunk.raw(self._line_starts[line], self._line_ends[line])
            name = text.partition(b"=")[0].strip().lower()
            if name and name in seen:
                return line
            seen.add(name)
        return end

    def _values(self, lines: Ints, name_length: int) -> pa.Array:
        after_name, ends = self._line_starts[lines] + name_length, self._line_ends[lines]
        starts, data = after_name + len(" = "), self.chunk.bytes
        usual = self.chunk.has(after_name, b" = ")
        if not (
            usual.all() and np.minimum(data.take(starts), data.take(ends - 1)).min() > ord(" ")
        ):
            equals, _ = self.chunk.strip(after_name, ends)
            starts = np.where(usual, starts, np.minimum(equals + 1, ends))
            starts, ends = self.chunk.strip(starts, ends)
        return decode(self.chunk.cut(starts, ends))

    def written(self, name: str) -> pa.Array:
        lines = self._named.find(name)
        if not len(lines):
            return pa.nulls(len(self.starts), pa.string())
        lines, ads = last_in_each(lines, self._ad_ends)
        return spread(self._values(lines, len(name)), ads, len(self.starts))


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
