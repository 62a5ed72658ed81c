"""Chooses the reader from a file's first bytes."""

import codecs
import re

from corehours.schedulers.gridengine.reader import AccountingReader
from corehours.schedulers.htcondor import forms
from corehours.schedulers.reader import NotHistoryError, Reader

__all__ = ["NotHistoryError", "recognise"]

_FLAGS = re.MULTILINE | re.IGNORECASE
_JOB_ATTRIBUTE = re.compile(rb"^[ \t]{0,64}(?:GlobalJobId|ClusterId)[ \t]{0,64}=", _FLAGS)
_ACCOUNTING = re.compile(
    rb"^# Version: .*\n#.*\n# DO NOT MODIFY"
    rb"|^(?:[^:\n]*+:){5}\d+:(?:[^:\n]*+:){2}(?:\d+:){4}"
    rb"|^\d{10,16}:(?:acct|queue|host|job_log|new_job|queue_consumable|host_consumable):"
    rb'|^\{"time": ?\d+, ?"type":|^\{.{0,4096}?"job_number" ?:',
    re.MULTILINE,
)
_JSON_JOB = re.compile(rb'"(?:GlobalJobId|ClusterId)"\s*:', re.IGNORECASE)
_GRACC_DOCUMENT = re.compile(rb'"ProbeName"\s*:')
_EXPECTED = (
    "expected HTCondor history, a Grid Engine accounting file, or condor_history output: -long, "
    "-json, -jsonl or -xml with GlobalJobId or ClusterId, -af:th with plain attribute names, or "
    "the 12-column trace"
)


def recognise(head: bytes) -> Reader | None:
    """The reader for a file that starts with `head`; None if it holds no record yet."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or head[1:8:2] == bytes(4):
        raise NotHistoryError(
            "is UTF-16, not job history: convert it with `iconv -f UTF-16 -t UTF-8`"
        )
    if b"\r" in head.rstrip() and b"\n" not in head:
        raise NotHistoryError("ends its lines with CR alone: convert it with `tr '\\r' '\\n'`")
    if not re.search(rb"^[ \t\[\]]{0,64}[^\s#\[\]]", head, re.MULTILINE):
        return None
    forms.refuse_lookalikes(head)
    if _JOB_ATTRIBUTE.search(head):
        return _for_ads(head)
    if b"<classads>" in head[:4096] or b'\n    <a n="' in head:
        return forms.for_xml(head)
    if _ACCOUNTING.search(head):
        return AccountingReader()
    if _GRACC_DOCUMENT.search(head):
        raise NotHistoryError("holds GRACC's documents, not job history: pass it as --gracc")
    if _JSON_JOB.search(head):
        return forms.for_json(head)
    if reader := forms.for_table(head):
        return reader
    raise NotHistoryError(f"is not job history: {_EXPECTED}")


def _for_ads(head: bytes) -> Reader:
    """One record of the other scheduler, among several of a file's own, does not get it refused."""
    if lines := len(_ACCOUNTING.findall(head)):
        ads = (len(_JOB_ATTRIBUTE.findall(head)) + 1) // 2
        if min(ads, lines) > 1 or ads == lines:
            raise NotHistoryError("has both HTCondor's and Grid Engine's records: give each a file")
        if lines > ads:
            return AccountingReader()
    return forms.for_lines(head)
