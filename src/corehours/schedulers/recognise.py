"""Chooses the reader from a file's first bytes."""

import codecs
import re

from corehours.schedulers import registry
from corehours.schedulers.reader import NotHistoryError, Reader
from corehours.schedulers.scheduler import Scheduler

__all__ = ["NotHistoryError", "recognise"]

_GRACC_DOCUMENT = re.compile(rb'"ProbeName"\s*:')


def recognise(head: bytes) -> Reader | None:
    """The reader for a file that starts with `head`; None if it holds no record yet.

    Raises NotHistoryError, with the reason, for a file that no reader can read.
    """
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or head[1:8:2] == bytes(4):
        raise NotHistoryError(
            "is UTF-16, not job history: convert it with `iconv -f UTF-16 -t UTF-8`"
        )
    if b"\r" in head.rstrip() and b"\n" not in head:
        raise NotHistoryError("ends its lines with CR alone: convert it with `tr '\\r' '\\n'`")
    if not re.search(rb"^[ \t\[\]]{0,64}[^\s#\[\]]", head, re.MULTILINE):
        return None
    schedulers = registry.every()
    for scheduler in schedulers:
        if reader := scheduler.reader_by_header(head):
            return reader
    if with_signs := [s for s in schedulers if s.record_sign and s.record_sign.search(head)]:
        return _owner(with_signs, head).reader_for(head)
    if _GRACC_DOCUMENT.search(head):
        raise NotHistoryError("holds GRACC's documents, not job history: pass it as --gracc")
    for scheduler in schedulers:
        if reader := scheduler.reader_by_guess(head):
            return reader
    expected = "; or ".join(scheduler.formats for scheduler in schedulers if scheduler.formats)
    raise NotHistoryError(f"is not job history: expected {expected}")


def _owner(candidates: list[Scheduler], head: bytes) -> Scheduler:
    """The scheduler whose file it is. One stray record of another is allowed; more are an error."""
    if len(candidates) == 1:
        return candidates[0]
    counts = {scheduler: scheduler.count_records(head) for scheduler in candidates}
    first, second, *_ = sorted(candidates, key=counts.__getitem__, reverse=True)
    if counts[second] > 1 or counts[second] == counts[first]:
        both = " and ".join(f"{each.title}'s" for each in candidates if each in (first, second))
        raise NotHistoryError(f"has both {both} records: give each a file")
    return first
