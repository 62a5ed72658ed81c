import bz2
import gzip
import lzma
from pathlib import Path

import pytest

from corehours.scheduling import swf
from tests.helpers import SAMPLES, cli, cli_json


def line(number, submit=0, wait=-1, run=100, cores=4, status=1, queue=1):
    return (
        f"{number} {submit} {wait} {run} {cores} -1 -1 4 -1 -1 {status} 1 1 -1 {queue} -1 -1 -1\n"
    )


JOBS = line(1) + line(2, submit=10) + line(3, submit=20)
PLAIN = "; MaxProcs: 4\n" + JOBS


def read(text):
    return swf.read_workload("jobs.swf", text.encode())


def replayed(data, name="jobs"):
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    return cli("replay", name, "--policy", "star", "--format", "json")


def each_job(change):
    return "; MaxProcs: 4\n" + "".join(change(job.split()) + "\n" for job in JOBS.splitlines())


WRITINGS = {
    "plain": PLAIN,
    "gzip": gzip.compress(PLAIN.encode()),
    "bzip2": bz2.compress(PLAIN.encode()),
    "xz": lzma.compress(PLAIN.encode()),
    "from Windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "other comments": "# by hand\n\n" + PLAIN.replace("-1\n", "-1 ; a job\n"),
    "tabs": each_job("\t".join),
    "decimals": each_job(lambda cells: " ".join(f"{cell}.00" for cell in cells)),
    "exponents": each_job(lambda cells: " ".join(f"{int(cell):e}" for cell in cells)),
    "5 fields": each_job(lambda cells: " ".join(cells[:5])),
    "more fields": each_job(lambda cells: " ".join([*cells, "node1", "7"])),
    "names": each_job(
        lambda cells: " ".join([*cells[:11], "ann", "bio", "a.out", "long", *cells[15:]])
    ),
    "epoch times": each_job(lambda c: " ".join([c[0], str(1_700_000_000 + int(c[1])), *c[2:]])),
    "queues that share": "; MaxNodes: 4\n" + line(1) + line(2, 10, queue=0) + line(3, 20, queue=2),
}


@pytest.mark.parametrize("writing", WRITINGS)
def test_the_same_jobs_however_they_are_written(writing):
    [row] = replayed(WRITINGS[writing]).json
    assert (row["jobs"], row["mean_wait_seconds"]) == (3, 90)


@pytest.mark.parametrize(
    ("header", "cpus"),
    [
        ("; MaxNodes: 8", 8),
        ("; MaxNodes: 8\n; MaxProcs: 16", 16),
        ("; MaxNodes: 8\n; MaxProcs: -1", 8),
        (";maxprocs:\t16.0", 16),
        (" ;  Max Processors = 1,024", 1024),
        ("; MaxProcs: 416 (48 352 16)", 416),
        ("; MaxProcs: 416 48 352 16", 416),
        ("; MaxProcs: 128, 256", 384),
        ("; MaxProcs: (64 64)", 128),
        ("; MaxProcs: 16\n; MaxProcs: 32", 32),
        ("; Note: MaxProcs: 16 was too low", None),
        ("; MaxNodes: 2", None),
    ],
)
def test_the_machines_size(header, cpus):
    assert read(f"{header}\n{JOBS}").cpus == cpus


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("; MaxNodes: 2\n" + JOBS, "MaxNodes is not used"),
        ("; MaxProcs: 4\n" + line(1, wait=0) + line(2, wait=100, queue=2), "shared 4 CPUs"),
        (WRITINGS["queues that share"], "replayed as one"),
        (JOBS + line(4, run=0, cores=-1, status=5) + line(5, run=-1), "Left out 2 jobs"),
    ],
)
def test_a_replay_says_where_it_departs_from_the_file(text, words):
    assert words in " ".join(replayed(text).err.split())


@pytest.mark.parametrize("summary", ["", line(1, wait=5, run=100)])
def test_a_preempted_job_is_one_job(summary):
    parts = (
        line(1, 0, 5, 30, status=2) + line(1, -1, 9, 30, status=2) + line(1, -1, 9, 40, status=3)
    )
    workload = read(summary + parts + line(2, 10, 0, 7))
    assert workload.ids.to_pylist() == ["1", "2"]
    assert (workload.start.tolist(), workload.run.tolist(), workload.left_out) == (
        [5, 10],
        [100, 7],
        0,
    )


def test_any_negative_queue_is_unknown():
    queues = [-1, -10, "-1.0", 10, "10.0"]
    assert read("".join(line(n, queue=q) for n, q in enumerate(queues))).queue_names == [
        "10",
        "all",
    ]


def test_a_repeated_number_does_not_spoil_the_schedules():
    Path("jobs.swf").write_text(line(1) + line(1, submit=5))
    cli("replay", "jobs.swf", "--out", "out")
    assert cli_json("distance", "out/star_jobs.csv", "out/recorded_jobs.csv") == 0


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (PLAIN + "4 30 -1 100 1", "line 5 is not an SWF job: it has fewer than 18 fields"),
        (PLAIN + line(4, run="1,5"), "line 5 is not an SWF job: field 4 is no number"),
        ("; MaxProcs: 4\n", "has no job"),
        (gzip.compress(PLAIN.encode())[:-9], "Cannot read jobs.swf"),
    ],
)
def test_a_damaged_file_is_named(data, words):
    ran = replayed(data, "jobs.swf")
    assert (ran.status, words in ran.err) == (2, True)


def test_history_is_not_taken_for_swf():
    paths = [*SAMPLES.glob("htcondor/output/*"), *SAMPLES.glob("gridengine/*ing")]
    assert {swf.is_swf(str(path), path.read_bytes()) for path in paths} == {False}
