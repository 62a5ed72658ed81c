"""Ads in JSON that another program has laid out anew: on one line, or indented in any way."""

import json
import re
from collections.abc import Iterator

import numpy as np

from corehours.schedulers.chunk import Chunk
from corehours.schedulers.htcondor.ad_reader import AdReader, Ads
from corehours.schedulers.htcondor.json_ads import JsonAds

OPENS_JOB = r'\{[^{}]*?"(?i:GlobalJobId|ClusterId)"\s*:'
"""The start of a job's ad, as opposed to that of an ad nested in one."""
_BETWEEN_ADS = re.compile(r"[\s,\[\]]*")
# Not every ad is known by its start, so a stretch between two of these can hold several.
_SURE_END = re.compile(rf"\}}(?=[\s,\[\]]*+{OPENS_JOB})|\}}\r?\n?\]\r?\n".encode())
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)


def ad_spans(stretch: bytes) -> Iterator[tuple[int, int]]:
    """Where each ad starts and ends. From the first damage on, the rest counts as one."""
    text, end = stretch.decode("latin-1"), 0  # One character a byte, so that places are offsets.
    while (gap := _BETWEEN_ADS.match(text, end)) and (start := gap.end()) < len(text):
        try:
            end = _DECODER.raw_decode(text, start)[1] if text[start] == "{" else len(text)
        except ValueError, RecursionError:
            end = len(text)
        yield start, end


class JsonLayoutReader(AdReader):
    """JSON in any layout. It is slower, since ads cannot be found by their lines."""

    is_extract = True
    record_end = _SURE_END

    def split(self, chunk: Chunk) -> Ads:
        ends = [end.end() for end in _SURE_END.finditer(chunk.bytes.data, 0, chunk.size)]
        spans = [
            (first + start, first + end)
            for first, last in zip([0, *ends], [*ends, chunk.size], strict=True)
            for start, end in ad_spans(chunk.raw(first, last))
        ]
        return JsonAds(chunk, *np.array(spans, np.int32).reshape(-1, 2).T)
