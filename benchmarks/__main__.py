import argparse
from pathlib import Path

from benchmarks import awkward, keeping, operating, peers, reconciling, scheduling
from benchmarks.inputs import Inputs
from benchmarks.timing import Bench, heading

SCALES = {"small": 0.1, "standard": 1, "large": 10}
AT_EACH_SIZE = (peers.htcondor, peers.gridengine, peers.slurm)
AT_STANDARD_SIZE = (
    reconciling.server,
    reconciling.export,
    awkward.inputs,
    keeping.manifest,
    keeping.rejects,
    operating.unattended,
    scheduling.speed,
    scheduling.policies,
)
GROUPS = {group.__name__: group for group in AT_EACH_SIZE + AT_STANDARD_SIZE}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("--sizes", nargs="+", choices=SCALES, default=list(SCALES))
parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
parser.add_argument("--runs", type=int, default=3)
parser.add_argument("--seed", type=int, default=2)
parser.add_argument("--data", type=Path, default=Path("bench-data"), help="where inputs are kept")
options = parser.parse_args()

for size in options.sizes:
    heading(size.capitalize())
    inputs = Inputs(options.data.absolute(), options.seed)
    bench = Bench(inputs, SCALES[size], 1 if size == "large" else options.runs)
    for name in options.only:
        if size == "standard" or GROUPS[name] in AT_EACH_SIZE:
            GROUPS[name](bench)
    bench.empty_lake()
