"""What can still be read of a *torn* line: one whose writing broke off, so that the next joins it."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa

from corehours.core.tables import Mask
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.gridengine.record import milliseconds
from corehours.schedulers.reader import CUT_SHORT, LATEST_MS, Reject, legible_number, reject

RUN_TOGETHER = "two lines run together"
TORN_QUEUE = f"{CUT_SHORT} in its first field, which has joined the next line's queue"

_TIME = r"[1-9]\d{9}(?:\d{3}){0,2}"
_START_AND_END = re.compile(
    rf"(?:^|:acct:)(?:[^:]*+:){{5}}\d++:(?:[^:]*+:){{2}}\d++:(\d++):({_TIME}):", re.ASCII
)
_USAGE = re.compile(
    rf":{_TIME}:({_TIME}):({_TIME}):\d++:\d++:(\d{{1,15}})[\d.]*+:(?=(?:(?:[^:]*+:){{20}}(\d{{1,7}}):)?)",
    re.ASCII,
)
"""The start, the end, the wall time, and the slots if the line gets that far."""
_JSON_END = re.compile(rf'"end_time"\s*:\s*({_TIME})\s*[,}}]', re.ASCII)
_NOT_IN_A_NAME = re.compile(r"[\x00-\x1f]")
_SIZE_LETTERS = ("x", "v")
"""Prefixes that make real names: a site with `xl.q` may well have `xxl.q`."""


def dated_reject(chunk: Chunk, start: int, end: int, reason: str) -> Reject:
    """The reject for a line, with its job's end time if that can be read."""
    found = reject(chunk, start, end, reason)
    found.time = _end_time(found.text)
    return found


def core_hours(line: str) -> float | None:
    """The core-hours that can be read from a rejected line: both jobs', if it joins two lines."""
    if wall := legible_number(line, "ru_wallclock"):
        return wall * (legible_number(line, "slots") or 1) / 3600
    seconds = []
    for start, end, written, slots in _USAGE.findall(line):
        # Univa's wall time can be in milliseconds, so the times have the last word.
        life = max(int(end) - int(start), 0) / 10 ** (len(end) - 10)
        seconds.append(min(float(written), life) * float(slots or 1))
    return sum(seconds) / 3600 if seconds else None


def _end_time(line: str) -> float | None:
    if found := _JSON_END.search(line):
        end = found[1]
    # A torn time that the next line's digits have lengthened is longer than the start.
    elif (found := _START_AND_END.search(line)) and len(found[1]) == len(found[2]):
        end = found[2]
    else:
        return None
    [time] = milliseconds(np.array([float(end)])).tolist()
    return time if time <= LATEST_MS else None


def has_torn_queue(queues: pa.Array) -> Mask:
    """Which lines have the start of a torn line in front of their queue's name, as in `allall.q`.

    Only the other lines can tell that from a real name, so it must occur just once among them.
    """
    names, codes = queues.dictionary.to_pylist(), queues.indices.to_numpy()
    lone, known = np.bincount(codes, minlength=len(names)) == 1, set(names)
    torn = [once and _is_joined(name, known) for name, once in zip(names, lone, strict=True)]
    result: Mask = np.array(torn, bool)[codes]
    return result


def _is_joined(name: str, known: Collection[str]) -> bool:
    # The start of any other queue proves nothing: a site may have gpu.q, long.q and gpulong.q.
    splits = ((name[:cut], name[cut:]) for cut in range(1, min(len(name), 256)))
    return bool(_NOT_IN_A_NAME.search(name)) or any(
        queue in known and (queue.startswith(prefix) or prefix.endswith(".q"))
        for prefix, queue in splits
        if prefix.lower() not in _SIZE_LETTERS
    )
