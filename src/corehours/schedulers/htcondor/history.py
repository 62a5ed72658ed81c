"""Ads as `Name = value` lines: raw history, per-job files and `condor_history -long`."""

import re

import numpy as np
import pyarrow as pa

from corehours.core.tables import Floats, Mask
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.htcondor.ad_reader import AdReader, Ads
from corehours.schedulers.htcondor.line_records import LineRecords
from corehours.schedulers.htcondor.torn_writes import starts_after_tears
from corehours.schedulers.reader import CUT_SHORT, Problems


class LineAds(Ads):
    """A chunk's ads as `Name = value` lines. Torn ads, and ads that run together, are rejected."""

    def __init__(self, chunk: Chunk, *, blank_ends_ad: bool) -> None:
        records = LineRecords(chunk, blank_ends_ad=blank_ends_ad)
        if found := starts_after_tears(records):
            records = LineRecords(chunk, blank_ends_ad=blank_ends_ad, cuts=list(found))
        self.chunk, self.starts, self.ends = chunk, records.starts, records.ends
        self._records, self.problems = records, Problems(len(records.starts))
        if found:
            self.problems.add(
                np.isin(records.ends + 1, list(found)),
                f"{CUT_SHORT}: another ad starts before its banner or blank line",
            )
            unsure = [start for start, is_certain in found.items() if not is_certain]
            self.problems.add(
                np.isin(records.chunk.line_borders[records.firsts], unsure),
                f"{CUT_SHORT}: it follows a torn ad, and which lines are its own is not known",
            )
        self.problems.add(
            records.joined(), "several ads run together; put a blank line between them"
        )
        lacks = records.lacking("clusterid") | (records.lacking("owner") & records.lacking("qdate"))
        self.problems.add(
            records.banners.naming_a_job(lacks), f"{CUT_SHORT}: its first lines are missing"
        )

    def written(self, name: str) -> pa.Array:
        return self._records.written(name)

    def writing_times(self) -> Floats:
        return self._records.banners.times()

    def of_epochs(self) -> Mask:
        return self._records.banners.of_epochs()

    def opening_files(self) -> Mask:
        return self._records.banners.opening_files()


class HistoryReader(AdReader):
    """A schedd's own `history`. The banner follows its ad, in a separate write."""

    record_end = re.compile(rb"\n\*\*\*[^\n]*\n")
    closing = b"\n***\n"
    waits_for_end = True
    chunk_scale = 2

    def split(self, chunk: Chunk) -> Ads:
        return LineAds(chunk, blank_ends_ad=False)


class LongReader(AdReader):
    """`condor_history -long`: a blank line follows each ad."""

    record_end = re.compile(rb"\n(?:[ \t\r]*|\*\*\*[^\n]*)\n")
    is_extract = True
    resembles_a_new_log = True
    chunk_scale = 2

    def split(self, chunk: Chunk) -> Ads:
        return LineAds(chunk, blank_ends_ad=True)
