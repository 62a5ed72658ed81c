"""Mutates real records and checks the readers' promises. For a long run:

python -m tests.schedulers.fuzz SECONDS [PART OF A SAMPLE'S NAME]
"""

import gzip
import random
import sys
import time
from contextlib import suppress
from unittest import mock

from corehours.schedulers.chunk import Chunk
from corehours.schedulers.htcondor.named_lines import LikelyNames
from corehours.schedulers.reader import UnusableError
from corehours.schedulers.recognise import NotHistoryError, recognise
from tests.helpers import SAMPLES

ONE_LINE_JSON = "JSON on one line"
NAMES = [
    ONE_LINE_JSON,
    "gridengine/accounting",
    "gridengine/reporting",
    "htcondor/spool-later/history",
    "htcondor/parallel-23/history",
    *(f"htcondor/output/history.{form}" for form in ("long", "json", "jsonl", "xml")),
    *(f"htcondor/output/trace.{form}" for form in ("af", "af-quoted-comma")),
    *(
        f"slurm/24.11/after/{form}"
        for form in ("utc.psv", "all.psv", "comma.csv", "offset.psv", "xdmod.log")
    ),
    *(f"slurm/{version}/after/sacct.json.gz" for version in ("22.05", "26.05")),
]
_INSERTS = [
    *(bytes([byte]) for byte in b'|\n\r:"\\ \t=,#{}[]<>-.\0\xff'),
    *b"\n\n|\n*** \n|\n}\n|\n</c>\n|:NONE:| + RequestCpus".split(b"|"),
    *b"1e999 nan -1 99999999999999999999999 undefined".split(),
    b'\n{"job_number":1,"usage":{"a":{"cpu":[1]}},"slots":"x"}\n',
    b'\nGlobalJobId = "other"\n',
]


def mutated(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 5, 30))):
        at, reach = rng.randrange(len(data) + 1), rng.choice((1, 1, 4, 60, 3000))
        elsewhere = rng.randrange(len(data) + 1)
        match rng.randrange(5):
            case 0:
                del data[at : at + reach]
            case 1:
                data[at:at] = data[elsewhere : elsewhere + reach]
            case 2:
                data = data[at:] if rng.random() < 0.5 else data[:at]
            case _:
                data[at : at + rng.randrange(3)] = rng.choice(_INSERTS)
    return bytes(data)


def check(reader, data):
    """It never raises, its table is sound, and each record has one place within the input."""
    with mock.patch("corehours.schedulers.htcondor.line_records._ASKED", LikelyNames()):
        parsed, later = (reader.parse(Chunk.of(data), ["category", "Cmd"]) for _ in range(2))
    # A process's first chunk is read another way than those after it.
    assert (later.jobs.to_pylist(), later.rejects) == (parsed.jobs.to_pylist(), parsed.rejects)
    parsed.jobs.validate(full=True)
    assert len(parsed.writing_times()) == parsed.jobs.num_rows
    offsets = parsed.jobs["file_offset"].to_pylist() + [reject.offset for reject in parsed.rejects]
    assert len(set(offsets)) == len(offsets)
    assert all(0 <= offset < len(data) for offset in offsets)
    try:
        recognise(data)
    except NotHistoryError as error:
        assert str(error).startswith(("is ", "holds ", "has ", "ends "))  # noqa: PT017


def sample(name):
    if name == ONE_LINE_JSON:
        return b"[" + b",".join(sample("htcondor/output/history.jsonl").splitlines())
    data = (SAMPLES / name).read_bytes()
    return gzip.decompress(data)[:40_000] if name.endswith(".gz") else data[:14_000]


def fuzz(name, seeds):
    original = sample(name)
    reader = recognise(original).in_zone("America/Chicago")
    for seed in seeds:
        try:
            with suppress(
                UnusableError
            ):  # Damage can make a dump look like a form that is refused.
                check(reader, mutated(random.Random(seed), original))
        except Exception as error:
            error.add_note(f"sample {name}, seed {seed}")
            raise


if __name__ == "__main__":
    deadline, rounds = time.monotonic() + float(sys.argv[1]), 0
    while time.monotonic() < deadline:
        for name in NAMES:
            if "".join(sys.argv[2:]) in name:
                fuzz(name, [random.getrandbits(40)])
                rounds += 1
    print(f"{rounds:,} inputs, no failure")
