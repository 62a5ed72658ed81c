"""The *banner*: the line of stars that closes each ad in raw history, and says where and when."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Floats, Ints, Mask, mask
from corehours.schedulers.chunk import Chunk, numbers
from corehours.schedulers.htcondor.runs import EPOCH_BANNER

_OFFSET = b"*** Offset = "
_CURRENT_TIME = b" CurrentTime = "
_TIME_DIGITS = 10
_WHOLE = (
    r'^\*\*\*(?: Offset = \d+(?: ClusterId = -?\d+ ProcId = -?\d+ Owner = "[^"]*"'
    r" CompletionDate = -?\d+(?: CurrentTime = \d+)?)?)?$"
)


@dataclass
class Banners:
    """The banner of each of a chunk's ads. It is empty for an ad that has none."""

    chunk: Chunk
    starts: Ints
    ends: Ints

    def __post_init__(self) -> None:
        self._texts = self.chunk.cut(self.starts, self.ends)
        self.is_unusual = (self.ends > self.starts) & ~self._match(_WHOLE)
        self._offsets = self._read_offsets()

    def _match(self, pattern: str, among: Mask | None = None) -> Mask:
        if among is None:
            return mask(pc.match_substring_regex(self._texts, pattern))
        found = among.copy()
        found[among] = mask(pc.match_substring_regex(self._texts.filter(among), pattern))
        return found

    def _numbers(self, where: Mask, starts: Ints, ends: Ints) -> Floats:
        values = np.full(len(where), np.nan)
        values[where] = numbers(self.chunk.cut(starts[where], ends[where]))
        return values

    def _read_offsets(self) -> Floats:
        """Each banner's Offset: where the file's last line began before the ad was added to it.

        That line is the previous banner, unless a write was torn.
        """
        starts = np.minimum(self.starts + len(_OFFSET), self.ends)
        digits = np.argmax(self.chunk.wide_words(starts, 2).view(np.uint8) <= ord(" "), axis=1)
        has_offset = mask(pc.starts_with(self._texts, _OFFSET))
        return self._numbers(has_offset, starts, np.minimum(starts + digits, self.ends))

    def times(self) -> Floats:
        """When each ad was written, in epoch milliseconds. HTCondor says so from version 24 on."""
        starts = self.ends - _TIME_DIGITS
        label = pc.binary_slice(self._texts, -_TIME_DIGITS - len(_CURRENT_TIME), -_TIME_DIGITS)
        has_time = mask(pc.equal(label, pa.scalar(_CURRENT_TIME)))
        return self._numbers(has_time, starts, self.ends) * 1000

    def of_epochs(self) -> Mask:
        """Which banners are those of epoch history, where an ad is one run of a job."""
        return self._match(EPOCH_BANNER, self.is_unusual)

    def naming_a_job(self, among: Mask) -> Mask:
        """Which of the banners in `among` give a ClusterId."""
        return self._match(r" ClusterId = \d", among)

    def opening_files(self) -> Mask:
        """Which ads start another file, where files were concatenated: the Offset falls back to 0."""
        known = np.flatnonzero(~np.isnan(self._offsets))
        offsets, opens = self._offsets[known], np.zeros(len(self.starts), bool)
        opens[known[1:]] = (offsets[1:] == 0) & (offsets[:-1] > 0)
        if len(known) > 1 and not self.chunk.is_first:
            opens[known[0]] = offsets[0] == 0 and offsets[1] > 0
        return opens

    def torn_lines(self, ad_starts: Ints) -> dict[int, int]:
        """For each ad that follows a torn one, by its number: where the torn ad's last line starts."""
        places = self._offsets - self.chunk.offset
        follows_banner = places[1:] == self.starts[:-1]
        # Offsets mean nothing in a file that was trimmed, joined or edited. One that is right
        # vouches for all before it, and the last but one for the last.
        vouching = np.append(follows_banner, follows_banner[-2:-1].any())[: len(places)]
        in_place = np.logical_or.accumulate(vouching[::-1])[::-1]
        torn = in_place & (self._offsets > 0) & (places >= ad_starts) & (places < self.starts)
        return {int(ad): int(places[ad]) for ad in np.flatnonzero(torn)}
