"""Tells which of Slurm's outputs a file is, from its first bytes."""

import re
from dataclasses import replace

from corehours.schedulers.reader import Reader
from corehours.schedulers.slurm.command import refusal
from corehours.schedulers.slurm.header import header_in, lacking_columns
from corehours.schedulers.slurm.json_dump import JOB_START, JsonReader
from corehours.schedulers.slurm.layout import Layout
from corehours.schedulers.slurm.parsable import ParsableReader

_HEAD_LINES = 20
_XDMOD_FIELDS = (
    "jobid jobidraw cluster partition qos account group gid user uid submit eligible start end "
    "elapsed exitcode state nnodes ncpus reqcpus reqmem reqtres alloctres timelimit nodelist jobname"
).split()
_XDMOD = Layout(tuple(_XDMOD_FIELDS), "|")
_XDMOD_BEFORE_QOS = Layout(tuple(name for name in _XDMOD_FIELDS if name != "qos"), "|")

_ERROR = re.compile(rb"\A(?:sacct: .*\n)*?sacct: (?:error|fatal): (.{1,200})")
_JSON = re.compile(rb"(?:sacct: .*\n)*\s*[{\[]")
_JOB_COMPLETION = re.compile(rb"^JobId=\d+ UserId=\S+ GroupId=", re.MULTILINE)
_NO_JOBS = re.compile(rb'\s*\{(?=.*"[Ss]lurm").*"jobs": ?\[\s*\]', re.DOTALL)
_ANY_ROW = re.compile(
    rb"^(?=.*\| ?(?:COMPLETED|FAILED|CANCELLED|TIMEOUT|RUNNING)\b)\d[\w.+\[\],%-]*\|", re.MULTILINE
)


def reader_for(head: bytes) -> Reader | None:
    """The reader for a dump; None for a file that is not Slurm's. Raises for an unusable form."""
    if said := _ERROR.search(head[:4096]):
        raise refusal(
            f"has an error of sacct's ({said[1].decode(errors='replace')}), and may lack jobs"
        )
    if _JSON.match(head):
        if first_job := JOB_START.search(head):
            return JsonReader(first_job.start())
        return JsonReader(0) if _NO_JOBS.match(head[:16384]) else None
    position = 0
    for line in head.split(b"\n", _HEAD_LINES)[:_HEAD_LINES]:
        position += len(line) + 1
        if layout := header_in(line):
            if "" in layout.columns[:-1] or re.match(rb"-+ -+ ", head[position:]):
                raise refusal("is sacct's fixed-width output, which cuts values short")
            if lacking := ", ".join(lacking_columns(layout)):
                raise refusal(f"is sacct's output without {lacking}, so it cannot give totals")
            if (
                layout.delimiter.encode("latin-1") not in head[position:]
            ):  # Only the header is spaced.
                layout = replace(layout, delimiter=layout.delimiter.strip(" ") or " ")
            has_quotes = b'"' in head[position - len(line) - 1 :]
            return ParsableReader(replace(layout, body_start=position, has_quotes=has_quotes))
    return _without_header(head)


def _without_header(head: bytes) -> Reader | None:
    """The reader for Open XDMoD's dump, which is the one form without a header that can be read."""
    if _JOB_COMPLETION.search(head[:16384]):
        raise refusal("is Slurm's job completion log, which lacks suspensions and resizes")
    for layout in (_XDMOD, _XDMOD_BEFORE_QOS):
        row = re.compile(layout.row_pattern(()).encode())
        position = 0
        for line in head.split(b"\n", _HEAD_LINES)[:_HEAD_LINES]:
            if line.count(b"|") > 20 and row.match(line[:4096]):
                is_title = position and b"|" not in head[:position]
                return ParsableReader(replace(layout, body_start=position if is_title else 0))
            position += len(line) + 1
    if _ANY_ROW.search(head[:16384]):
        raise refusal("is sacct's output without a header, so its columns are not known")
    return None
