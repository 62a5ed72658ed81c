"""Tells the forms of HTCondor's ads apart, and names the form to use for one that cannot be read."""

import re
from itertools import pairwise

from corehours.schedulers.htcondor import json_ads
from corehours.schedulers.htcondor.history import HistoryReader, LongReader
from corehours.schedulers.htcondor.json_ads import JsonArrayReader, JsonLinesReader
from corehours.schedulers.htcondor.json_layouts import OPENS_JOB, JsonLayoutReader
from corehours.schedulers.htcondor.runs import history_of_runs
from corehours.schedulers.htcondor.table import Layout, TableReader
from corehours.schedulers.htcondor.xml_ads import XmlReader
from corehours.schedulers.reader import NotHistoryError, Reader

_GLOBAL_ID = re.compile(rb'GlobalJobId(?:[ \t]{0,64}=|")', re.IGNORECASE)
_JOB_LABEL = re.compile(rb"(?:\bID|GlobalJobId|ClusterId) = ", re.IGNORECASE)
_TEXT_VALUE = re.compile(
    rb"^ ?(?:GlobalJobId|Owner|User|Cmd|ProjectName|AcctGroup|AccountingGroup|LastRemoteHost) = "
    rb"(?!undefined)(.)",
    re.MULTILINE | re.IGNORECASE,
)
_SEVERAL_LABELS = re.compile(rb"\w+ = .*\w = ")
_LABELLED_ID = re.compile(rb"ID = +\d+\.\d+[ \t,]+\S")
_INDENTED_LABELS = re.compile(rb"\s*\w+ = .*\n(?:[ \t,]+\w+ = .*\n)+\s*?^\w+ = ", re.MULTILINE)
_WRAPPED_JSON = re.compile(rf"\s*\{{[^{{}}\[]*+(?:\[\s*)?{OPENS_JOB}".encode())
_SUMMARY_HEADER = re.compile(rb"^ *ID +OWNER +SUBMITTED +RUN_TIME ", re.MULTILINE)
_USE_LONG = "use `condor_history -long`"


def refuse_lookalikes(head: bytes) -> None:
    """Raises NotHistoryError for condor_history's summary and `-af:l`, which would be misread."""
    if b"\n***" in head:
        return
    if _SUMMARY_HEADER.search(head[:4096]):
        raise NotHistoryError(
            f"is condor_history's summary, which has no years and no cores: {_USE_LONG}"
        )
    if _JOB_LABEL.search(head[:4096]) and _is_labelled_table(head):
        raise NotHistoryError(
            f"is `-af:l` output, whose values cannot be told apart for sure: {_USE_LONG} or `-af:th`"
        )


def _is_labelled_table(head: bytes) -> bool:
    lines = [line.strip() for line in head.split(b"\n", 8)[:8] if line.strip()]
    openers = _TEXT_VALUE.findall(head)
    return bool(
        all(map(_SEVERAL_LABELS.match, lines))
        or any(map(_LABELLED_ID.match, lines[:3]))
        or _INDENTED_LABELS.match(head)
        or (openers and b'"' not in openers)
    )


def _has_global_ids(head: bytes, record_end: re.Pattern[bytes]) -> bool:
    """Whether the ads have a GlobalJobId. Until the first ad is whole, they are taken to have one."""
    return bool(_GLOBAL_ID.search(head)) or not record_end.search(head.lstrip())


def for_lines(head: bytes) -> Reader:
    """The reader for ads as `Name = value` lines."""
    form = HistoryReader if b"\n***" in head else LongReader
    ends = [0, *(end.end() for end in form.record_end.finditer(head))]
    records = [head[a:b] for a, b in pairwise(ends) if head[a:b].strip()]
    if history := history_of_runs(records):
        raise NotHistoryError(f"is {history}, with one ad per run: read the schedd's `history`")
    if form is HistoryReader:
        return HistoryReader()
    has_one_line_ads = bool(records) and all(b"\n" not in ad.strip() for ad in records[:4])
    if has_one_line_ads and head.count(b"\n") > 16:
        raise NotHistoryError(
            f"has a blank line after each attribute, so its ads cannot be told apart: {_USE_LONG}"
        )
    return LongReader(has_global_ids=_has_global_ids(head, LongReader.record_end))


def for_xml(head: bytes) -> Reader:
    """The reader for `condor_history -xml`."""
    return XmlReader(has_global_ids=_has_global_ids(head, XmlReader.record_end))


def for_json(head: bytes) -> Reader:
    """The reader for ads in JSON, by how they are laid out. Ads inside another object are refused."""
    wrapper = _WRAPPED_JSON.match(head)
    if wrapper and not re.search(rb'"(?i:GlobalJobId|ClusterId)"', wrapper[0].rpartition(b"{")[0]):
        raise NotHistoryError(
            "is JSON with its ads inside another object: take them out with "
            f"`jq -c '.. | select(.ClusterId? or .GlobalJobId?)'`, or {_USE_LONG}"
        )
    has_global_ids = _has_global_ids(head, re.compile(rb"\}"))
    if re.search(rb"^\{\r?\n[ \t]", head, re.MULTILINE):
        return JsonArrayReader(has_global_ids=has_global_ids)
    lines = head.split(b"\n", 8)[:8]
    if not head.lstrip().startswith(b"[") and any(map(_is_job, lines)):
        return JsonLinesReader(has_global_ids=has_global_ids)
    return JsonLayoutReader(has_global_ids=has_global_ids)


def _is_job(line: bytes) -> bool:
    return bool({"globaljobid", "clusterid"}.intersection(map(str.lower, json_ads.load(line))))


def for_table(head: bytes) -> Reader | None:
    """The reader for a table of jobs; None if the file has no known header and is not the trace."""
    layout = Layout.find(head)
    if layout and layout.has_environment and layout.separator == " ":
        raise NotHistoryError(
            "has job environments in columns set apart only by spaces: use `-af:th`"
        )
    return TableReader(layout) if layout else None
