"""Finds every place in a chunk where an ad starts straight after a torn one. See `openings`."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from corehours.core.tables import Ints, Mask, mask
from corehours.schedulers.htcondor import openings, tears
from corehours.schedulers.htcondor.leads import Leads
from corehours.schedulers.htcondor.line_records import LineRecords

_IN_MOST_ADS = (
    "cmd jobstatus jobuniverse jobstartdate completiondate enteredcurrentstatus requestcpus "
    "remotewallclocktime cumulativeslottime committedtime numjobstarts exitbysignal requestmemory"
).split()


def starts_after_tears(records: LineRecords) -> dict[int, bool]:
    """The position of each ad that follows a torn one, and whether that position is certain."""
    if not len(records.starts):
        return {}
    return dict([*_after_torn_ads(records), *_after_torn_banners(records)])


def _after_torn_ads(records: LineRecords) -> Iterator[tuple[int, bool]]:
    chunk, torn_lines = records.chunk, records.banners.torn_lines(records.starts)
    for number in sorted({*np.flatnonzero(_suspects(records)).tolist(), *torn_lines}):
        borders = chunk.line_borders[records.firsts[number] : records.closers[number]].tolist()
        text = chunk.raw(borders[0], records.ends[number]).decode("latin-1")
        lines = {
            at: line for at, line in zip(borders, text.split("\n"), strict=True) if "=" in line
        }
        starts, torn = list(lines), torn_lines.get(number)
        record = tears.Record(list(lines.values()))
        if tear := record.tear(starts.index(torn) if torn in lines else None):
            yield starts[tear.line] + tear.column, tear.is_certain


def _after_torn_banners(records: LineRecords) -> Iterator[tuple[int, bool]]:
    banners = records.banners
    unusual = banners.is_unusual & ~banners.of_epochs()
    for start, end in zip(banners.starts[unusual], banners.ends[unusual], strict=True):
        line = records.chunk.raw(start, end).decode("latin-1")
        if column := tears.hidden_start(line, openings.FIRST_NAMES):
            yield int(start) + column, True


def _suspects(records: LineRecords) -> Mask:
    """Which records are worth searching for a tear, line by line."""
    lead_ends = _lead_ends(records)
    leads = Leads(records.chunk, records.firsts, lead_ends)
    suspects = leads.suspects()
    if (unordered := leads.where(openings.may_hide_a_tear)).any():
        versions = records.written("condorversion")
        unordered &= ~mask(pc.match_substring_regex(versions, openings.REPEATING_VERSIONS))
        for lines, numbers in map(records.overridden, _IN_MOST_ADS):
            suspects[numbers[(lines < lead_ends[numbers]) & unordered[numbers]]] = True
    return suspects


def _lead_ends(records: LineRecords) -> Ints:
    """The number of the last line of each record's lead.

    A record's first line cannot end it: the next ad's line for that attribute may be hidden in a
    joined line.
    """
    lines = np.array([records.last_lines(name) for name in openings.IDENTITY])
    ends = np.where(lines > records.firsts, lines, records.closers).min(axis=0)
    found: Ints = np.where(ends < records.closers, ends, records.firsts)
    return found
