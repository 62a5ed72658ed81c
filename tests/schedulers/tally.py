"""Tally, a made-up batch system: all that it takes to add a scheduler.

Its log has a line for each run: `TALLY number owner queue submit start end cores`.
"""

import re

import numpy as np
import pyarrow as pa

from corehours.core.schema import RecordKey
from corehours.core.tables import labels
from corehours.schedulers.reader import Problems, Reader
from corehours.schedulers.scheduler import Ids, Scheduler

LINE = re.compile(r"TALLY (\d+) (\w+) (\S+) (\d+) (\d+) (\d+) (\d+)")


class TallyReader(Reader):
    kind = "tally"

    def parse(self, chunk, attributes=()):
        starts, ends = chunk.lines
        found = [
            LINE.fullmatch(chunk.raw(*span).decode()) for span in zip(starts, ends, strict=True)
        ]
        problems, rows = Problems(len(found)), len(found)
        problems.add(np.array([not each for each in found]), "not a line of Tally")
        fields = [each.groups() if each else ("0",) * LINE.groups for each in found]
        number, owner, queue, *numbers = zip(*fields, strict=True)
        submit, start, end, cores = np.array(numbers, float)
        columns = {
            "scheduler": labels([], self.kind, rows),
            "job_id": pa.array(number),
            "gracc_id": pa.array([f"tally:head/{each}" for each in number]),
            "role": labels([], "job", rows),
            "status": labels([], "completed", rows),
            "owner": pa.array(owner),
            "queue": pa.array(queue),
            "submit_time": submit * 1000,
            "start_time": start * 1000,
            **dict.fromkeys(("end_time", "left_queue_time", "gracc_end_time"), end * 1000),
            "cores": cores,
            "wall_seconds": end - start,
            **dict.fromkeys(("core_hours", "allocated_core_hours"), (end - start) * cores / 3600),
        }
        return problems.sort_out(columns, chunk, (starts, ends))


class Tally(Scheduler):
    name = "tally"
    title = "Tally"
    formats = "a log of Tally"
    key = RecordKey(("gracc_id", "submit_time", "end_time"), repeats_count=True)
    ids = Ids("tally:", "/", job_id=r"tally:.*/(\d+)")
    record_sign = re.compile(rb"^TALLY \d+ ", re.MULTILINE)
    log_names = ("tally.log",)
    blahp_name = "tly"

    def log_reader(self):
        return TallyReader()
