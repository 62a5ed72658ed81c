"""`condor_history -xml`, which writes one attribute a line."""

import html
import re
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import mask
from corehours.schedulers.chunk import Chunk, decode
from corehours.schedulers.htcondor.ad_reader import AdReader, Ads
from corehours.schedulers.htcondor.expressions import literal
from corehours.schedulers.htcondor.named_lines import NamedLines, last_in_each, spread
from corehours.schedulers.reader import CUT_SHORT, Problems

_OPENING = b'    <a n="'
_SIMPLE = r"^<(?:[ir]>[^<]*|s>[^<&\\\"]*)</[irs]></a>$"
_CONSTANTS = {'<b v="t"/>': "true", '<b v="f"/>': "false", "<er/>": "error"}
_ESCAPES = {
    b"a": b"\a",
    b"b": b"\b",
    b"f": b"\f",
    b"n": b"\n",
    b"r": b"\r",
    b"t": b"\t",
    b"v": b"\v",
}


class XmlAds(Ads):
    """A chunk's ads in XML. One without its closing tag is rejected."""

    def __init__(self, chunk: Chunk) -> None:
        self.chunk = chunk
        starts, ends = chunk.lines
        words = chunk.words(starts)
        # Members of a nested ad are indented further, so they are not taken for the job's own.
        members = np.flatnonzero(words == np.uint64(int.from_bytes(_OPENING[:8], "little")))
        self._name_starts, self._line_ends = starts[members] + len(_OPENING), ends[members]
        self._named = NamedLines(chunk, self._name_starts)
        tags = np.flatnonzero(words.astype(np.uint8) == ord("<"))
        opening = tags[chunk.has(starts[tags], b"<c>")]
        # A torn line has the next ad's tag joined to it. A nested ad's tag has no member after it.
        before_member = members[:-1][np.diff(members) == 1]
        last_bytes = ends[before_member] - (chunk.bytes[ends[before_member] - 1] == ord("\r"))
        opening = np.append(opening, before_member[chunk.has(last_bytes - 3, b"<c>")] + 1)
        closing = tags[chunk.has(starts[tags], b"</c>")]
        borders = np.append(np.union1d(opening, closing), len(starts))
        ad_ends, first = np.unique(np.searchsorted(members, borders), return_index=True)
        self._ad_ends, borders = ad_ends[ad_ends > 0], borders[first][ad_ends > 0]
        self.starts = starts[members[np.append(0, self._ad_ends)[:-1]]]
        self.ends = self._line_ends[self._ad_ends - 1]
        self.problems = Problems(len(self.starts))
        self.problems.add(~np.isin(borders, closing), f"{CUT_SHORT}: no closing </c>")

    def written(self, name: str) -> pa.Array:
        lines = self._named.find(name)
        last, ads = last_in_each(lines, self._ad_ends)
        lines = lines[last]
        ends = self._line_ends[lines]
        starts = np.minimum(self._name_starts[lines] + len(name) + len('">'), ends)
        elements = decode(self.chunk.cut(*self.chunk.strip(starts, ends)))
        simple = mask(pc.match_substring_regex(elements, _SIMPLE))
        inner = pc.utf8_slice_codeunits(elements, len("<i>"), -len("</i></a>"))
        quoted = pc.binary_join_element_wise('"', inner, '"', "")
        values = pc.if_else(pc.starts_with(elements, "<s"), quoted, inner)
        others = [written(element) for element in elements.filter(~simple).to_pylist()]
        values = pc.replace_with_mask(values, ~simple, pa.array(others, pa.string()))
        return spread(values, ads, len(self.starts))


@lru_cache(maxsize=1024)
def written(element: str) -> str:
    """An attribute's XML element as history files write its value."""
    element = element.removesuffix("</a>")
    if element.startswith("<s>") and element.endswith("</s>"):
        return literal(_unescape(element[3:-4])) or "undefined"
    if element.startswith("<e>") and element.endswith("</e>"):
        return html.unescape(element[3:-4])
    if element == "<c></c>":
        return "[ ]"
    if element.startswith("<l>"):
        items = re.findall(r"<[irse]>[^<]*</[irse]>|<b v=\"[tf]\"/>|<un/>", element)
        return "{ " + ",".join(written(item) for item in items) + " }"
    if element.startswith(("<i>", "<r>")) and element.endswith(("</i>", "</r>")):
        return element[3:-4]
    return "undefined" if element in ("<un/>", "<c>") else _CONSTANTS.get(element, "error")


def as_lines(ad: str) -> str:
    """One ad as `Name = value` lines. A nested ad, which spans lines in XML, goes on one."""
    text, depth = "", 0
    for name, element in re.findall(r'^ +(?:<a n="(\w+)">)?(.*?)\r?$', ad, re.MULTILINE):
        if element == "<c>":
            depth += 1
        if not name:  # A nested ad's closing tag.
            depth -= 1
        value = "[" if element == "<c>" else written(element) if name else "]"
        text += f"{name} = {value}" if name else value
        if value == "[":
            text += " "
        else:
            text += "; " if depth else "\n"
    return text


def _unescape(text: str) -> str:
    """A string without its XML entities and C escapes, where a byte beyond ASCII is in octal."""

    def byte(found: re.Match[bytes]) -> bytes:
        return bytes([int(found[1], 8)]) if found[1] else _ESCAPES.get(found[2], found[2])

    raw = re.sub(rb"\\(?:([0-3][0-7]{2})|(.))", byte, html.unescape(text).encode())
    return raw.decode(errors="replace")


class XmlReader(AdReader):
    """Reads `condor_history -xml`."""

    is_extract = True
    record_end = re.compile(rb"\n</c>\r?\n")

    def split(self, chunk: Chunk) -> Ads:
        return XmlAds(chunk)
