"""Beside `condor_history` and `qacct`, on the same files."""

from benchmarks.timing import row, size_of
from tests.services import peers

_FIVE = ("GlobalJobId", "Owner", "RemoteWallClockTime", "RequestCpus", "CompletionDate")


def htcondor(bench):
    count = bench.sized(200_000)
    file = bench.inputs.file("history", count)
    peer = bench.time(*peers.condor_history("-file", file, "-af", *_FIVE))
    row(
        f"Ingest {count:,} ads ({size_of(file) / 1e9:.2f} GB)",
        bench.ingest(file),
        "`condor_history`",
        peer,
    )


def gridengine(bench):
    count = bench.sized(4_000_000)
    file = bench.inputs.file("accounting", count)
    peer = bench.time(*peers.qacct(bench.inputs.folder, "-f", file, "-o"))

    def beside_qacct(work, ours):
        row(work, ours, "`qacct`", peer)

    beside_qacct("Week index", bench.ours("index", file, before=bench.empty_lake))
    ingest = bench.ingest(file)
    share = size_of(bench.lake) / size_of(file)
    beside_qacct(
        f"Ingest {count:,} lines ({size_of(file) / 1e9:.2f} GB; the lake is {share:.0%} of that)",
        ingest,
    )
    row("Ingest with nothing new", bench.ours("ingest", file))
