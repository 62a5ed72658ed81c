"""Reads `sacct --json`, a job at a time, by turning each into the cells that its row would have."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from corehours.schedulers.chunk import Chunk
from corehours.schedulers.reader import CUT_SHORT, Parsed, reject
from corehours.schedulers.slurm.command import refusal
from corehours.schedulers.slurm.fields import Fields
from corehours.schedulers.slurm.json_cells import JOB_COLUMNS, STEP_COLUMNS, job_cells, step_cells
from corehours.schedulers.slurm.privacy import without_exports
from corehours.schedulers.slurm.reader import DumpReader
from corehours.schedulers.slurm.record import Steps

# Quotes inside a string are escaped, so no name can imitate this.
_JOB = rb'\{\s*"account"\s*:\s*(?:"[^"]*"|null)\s*,\s*"(?:comment|allocation_nodes)"\s*:\s*[{\d]'
JOB_START = re.compile(_JOB)
_ERRORS = re.compile(rb'"errors"\s*:\s*\[\s*\{(.{0,400})', re.DOTALL)
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


class JsonReader(DumpReader):
    """A record is one member of the array `jobs`, with its steps inside it."""

    record_end = re.compile(rb"[\s,\[](?=%s)" % _JOB)

    def __init__(self, body_start: int) -> None:
        self.body_start = body_start

    def parse(self, chunk: Chunk, attributes: Sequence[str] = ()) -> Parsed:
        jobs: list[list[str]] = []
        steps, owners, spans, unreadable = [], [], [], []
        for start, end, job in _members(chunk.raw(0, chunk.size)):
            try:
                cells, of_steps = job_cells(job), [step_cells(step) for step in job["steps"]]
            except _MISSHAPEN:
                reason = "not a job as sacct writes one" if job else f"{CUT_SHORT}: not valid JSON"
                unreadable.append(reject(chunk, start, end, reason, _outline))
                continue
            owners += [len(jobs)] * len(of_steps)
            jobs.append(cells)
            steps += of_steps
            spans.append((start, end))
        starts, ends = np.array(spans, np.int64).reshape(-1, 2).T
        of_jobs = Steps(_fields(STEP_COLUMNS, steps), np.array(owners, np.int64))
        parsed = self._parsed(
            chunk, _fields(JOB_COLUMNS, jobs), of_jobs, (starts, ends), attributes
        )
        for each in parsed.rejects:
            each.text = _outline(each.text)
        parsed.rejects = sorted([*parsed.rejects, *unreadable], key=lambda each: each.offset)
        return parsed

    def record_at(self, chunk: Chunk, start: int) -> bytes:
        return _outline(super().record_at(chunk, start).decode(errors="replace")).encode()


def _outline(job: str) -> str:
    """A job's text up to its script and its steps. A script can hold secrets."""
    return without_exports(re.split(r'"(?:script|steps|submit_line)"\s*:', job, maxsplit=1)[0])


def _members(data: bytes) -> Iterator[tuple[int, int, Any]]:
    """Each job's start and end, and its value; None for one that is not valid JSON."""
    starts = [found.start() for found in JOB_START.finditer(data)]
    _refuse_errors(data[: starts[0]] if starts else data)
    for start, end in pairwise([*starts, len(data)]):
        text, job = data[start:end].rstrip(b", \t\r\n"), None
        try:
            job = orjson.loads(text)
        except orjson.JSONDecodeError:  # The last job, or one whose name is not UTF-8.
            with suppress(*_MISSHAPEN):
                readable = text.decode(errors="replace")
                job, length = json.JSONDecoder(strict=False).raw_decode(readable)
            if job and b'"job_id"' in (rest := readable[length:].encode()):
                yield start + len(text) - len(rest), end, None  # A job whose start was lost.
            elif job:
                _refuse_errors(rest)
        yield start, end, job


def _refuse_errors(outside_jobs: bytes) -> None:
    if found := _ERRORS.search(outside_jobs):
        said = re.search(rb'"(?:description|error)"\s*:\s*"([^"]+)', found[1])
        cause = said[1].decode(errors="replace") if said else "see `errors` in it"
        raise refusal(f"is an answer in which sacct reports an error ({cause}), and may lack jobs")


def _fields(names: Sequence[str], rows: Sequence[Sequence[str]]) -> Fields:
    def cut(name: str, wanted: Any) -> pa.Array:
        column = names.index(name)
        cells = [rows[row][column].encode(errors="replace") for row in wanted.tolist()]
        return pa.array(cells, pa.binary())

    return Fields(names, cut, np.arange(len(rows)))
