"""What coverage is built on: when records were written, when rejected jobs ended, where files start."""

import numpy as np
import pytest

from corehours.demo import gridengine, htcondor
from corehours.schedulers.chunk import Chunk
from corehours.schedulers.htcondor.history import HistoryReader
from corehours.schedulers.reader import Parsed
from tests.helpers import HOUR, MIDNIGHT, SAMPLES, job, parse

NOON = MIDNIGHT + 12 * HOUR
OLDER, NEWER = (path.read_bytes() for path in sorted(SAMPLES.glob("htcondor/spool/history.*")))


def record(number, more="", banner=""):
    return htcondor.ad(job(number), more=more) + (banner or "***") + "\n"


@pytest.mark.parametrize(
    ("text", "time"),
    [
        (record(1, "RemoteWallClockTime = 3x\n"), NOON),
        (
            record(1, f"ProcId = x\nCompletionDate = 0\nEnteredCurrentStatus = {NOON + 5}\n"),
            NOON + 5,
        ),
        (record(1, "ProcId = x\nCompletionDate = 17724\n"), None),
        (record(1, "CompletionDate = 99999999999999\n"), None),
        (f'{{"GlobalJobId": "a", "CompletionDate": {NOON}, "Cmd": "/bi\n', NOON),
        (f'{{"GlobalJobId": "a", "CompletionDate": {NOON // 10}\n', None),
        (f'[\n{{\n  "ClusterId": 1,\n  "EnteredCurrentStatus": {NOON},\n  "Own\n}}\n', NOON),
        (f'<classads>\n<c>\n    <a n="CompletionDate"><i>{NOON}</i></a>\n    <a n="Ow', NOON),
        (gridengine.HEADER + gridengine.record(job(1, cores=-1)), NOON),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "",
)
def test_a_reject_has_its_jobs_end_where_that_can_be_read(text, time):
    assert [reject.time for reject in parse(text).rejects] == [time and time * 1000]


def test_when_each_ad_was_written():
    banner = '*** Offset = 0 ClusterId = 1 ProcId = 0 Owner = "a" CompletionDate = 1 CurrentTime = '
    stays = "LeaveJobInQueue = JobStatus == 4\n"
    parsed = parse(
        record(1, stays, f"{banner}{NOON + 90}")
        + record(2, "QDate = x\n")
        + record(3, stays)
        + record(4, "LeaveJobInQueue = FALSE\n")
        + record(5).replace("LeaveJobInQueue = false\n", "")
    )
    np.testing.assert_array_equal(parsed.written / 1000, [NOON + 90, np.nan, NOON, NOON])


def test_a_real_file_is_in_the_order_of_writing():
    written = parse((SAMPLES / "htcondor/spool/history").read_bytes()).written
    assert (np.diff(written) >= 0).all()


def test_joining_keeps_each_jobs_time_of_writing():
    late = HistoryReader().parse(Chunk.of(record(1, "LeaveJobInQueue = true\n").encode(), 9000))
    joined = Parsed.join([late, Parsed(parse(record(2)).jobs)])
    assert joined.jobs["job_id"].to_pylist() == ["2.0", "1.0"]
    np.testing.assert_array_equal(joined.written, [NOON * 1000, np.nan])


@pytest.mark.parametrize(
    ("data", "offset", "starts"),
    [
        (OLDER + NEWER, 0, [len(OLDER)]),
        (OLDER + NEWER[:500] + NEWER, 0, [len(OLDER) + 500]),
        (NEWER, len(OLDER), [len(OLDER)]),
        (NEWER, len("\ufeff".encode()), []),
        ((htcondor.record(job(1)) * 3).encode(), 5000, []),
    ],
    ids=["joined", "after a torn ad", "at a chunk's start", "after a BOM", "generated"],
)
def test_where_another_file_starts(data, offset, starts):
    assert HistoryReader().parse(Chunk.of(data, offset)).file_starts == starts
