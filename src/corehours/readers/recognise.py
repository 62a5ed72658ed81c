"""Chooses the reader from a file's first bytes."""

import codecs
import re

from corehours.errors import CorehoursError
from corehours.readers.base import Reader
from corehours.readers.gridengine.reader import AccountingReader
from corehours.readers.htcondor.history import HistoryReader, LongReader
from corehours.readers.htcondor.json_ads import JsonArrayReader, JsonLinesReader
from corehours.readers.htcondor.table import Layout, TableReader
from corehours.readers.htcondor.xml_ads import XmlReader

_FLAGS = re.MULTILINE | re.IGNORECASE
_JOB_ATTRIBUTE = re.compile(rb"^[ \t]{0,64}(?:GlobalJobId|ClusterId)[ \t]{0,64}=", _FLAGS)
_ACCOUNTING = re.compile(
    rb"^# Version: .*\n#.*\n# DO NOT MODIFY"
    rb"|^(?:[^:\n]*+:){5}\d+:(?:[^:\n]*+:){2}(?:\d+:){4}"
    rb"|^\d{10,16}:(?:acct|queue|host|job_log|new_job|queue_consumable|host_consumable):"
    rb'|^\{.{0,4096}?"job_number" ?:',
    re.MULTILINE,
)
_JSON_JOB = re.compile(rb'"(?:GlobalJobId|ClusterId)"\s*:', re.IGNORECASE)
_GRACC_DOCUMENT = re.compile(rb'"ProbeName"\s*:')
_ONE_RUN = re.compile(rb"^\*\*\* (?:EPOCH|SPAWN|INPUT|OUTPUT|CHECKPOINT|COMMON) ", re.MULTILINE)
_EXPECTED = (
    "expected HTCondor history, condor_history output (-long, -json, -jsonl, -xml, or -af:h with "
    "a header or as the 12-column trace) or a Grid Engine accounting file"
)


class NotHistoryError(CorehoursError):
    """A file is no job history. The message goes on from the file's name."""


def recognise(head: bytes) -> Reader | None:
    """The reader for a file that starts with `head`; None if it holds no record yet."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or head[1:8:2] == bytes(4):
        raise NotHistoryError(
            "is UTF-16, not job history: convert it with `iconv -f UTF-16 -t UTF-8`"
        )
    if b"\r" in head.rstrip() and b"\n" not in head:
        raise NotHistoryError("ends its lines with CR alone: convert it with `tr '\\r' '\\n'`")
    if not re.search(rb"^[ \t]{0,64}[^\s#\[\]]", head, re.MULTILINE):
        return None
    if _JOB_ATTRIBUTE.search(head):
        if _ACCOUNTING.search(head):
            raise NotHistoryError("has both HTCondor's and Grid Engine's records: give each a file")
        return _for_ad_lines(head)
    if b"<classads>" in head[:4096] or b'\n    <a n="' in head:
        return XmlReader()
    if _ACCOUNTING.search(head):
        return AccountingReader()
    if _GRACC_DOCUMENT.search(head):
        raise NotHistoryError("holds GRACC's documents, not job history: pass it as --gracc")
    if _JSON_JOB.search(head):
        if re.search(rb"^\{\r?$", head, re.MULTILINE):
            return JsonArrayReader()
        if re.search(rb'^\s{0,64}\{.*\},?\r?$|\A\{"[^\n]*\Z', head, re.MULTILINE):
            return JsonLinesReader()
        raise NotHistoryError("is JSON laid out anew: write one ad a line, with `jq -c '.[]'`")
    if layout := Layout.find(head[: 1 << 16].decode(errors="replace").split("\n")[:20]):
        if layout.has_environment and layout.separator == " ":
            raise NotHistoryError(
                "has job environments in columns set apart only by spaces: use `-af:th`"
            )
        return TableReader(layout)
    raise NotHistoryError(f"is not job history: {_EXPECTED}")


def _for_ad_lines(head: bytes) -> Reader:
    if _ONE_RUN.search(head):
        raise NotHistoryError("is epoch history, with one ad per run: read the schedd's `history`")
    if b"\nStarterIpAddr = " in head and b"\nJobState = " in head:
        raise NotHistoryError(
            "is a startd's history, with one ad per run: read the schedd's `history`"
        )
    if b"\n***" in head:
        return HistoryReader()
    ads = (ad for ad in LongReader.record_end.split(head, 8) if ad.strip())
    if (
        all(b"\n" not in ad.strip() for _, ad in zip(range(4), ads, strict=False))
        and head.count(b"\n") > 16
    ):
        raise NotHistoryError(
            "has a blank line after each attribute, so its ads cannot be told apart"
        )
    return LongReader()
