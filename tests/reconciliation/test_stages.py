"""The files of transforms/reconcile can be read in the order of their numbers."""

import re

from tests.helpers import ROOT

FROM_PYTHON = {
    "jobs",
    "rejects",
    "reported_jobs",
    "cluster_jobs",
    "credited",
    "raw_names",
    "hourly",
    "page",
}


def test_each_file_names_what_it_reads_and_an_earlier_one_has_made_that():
    files = sorted(ROOT.glob("transforms/reconcile/**/*.sql"))
    made = {f: set(re.findall(r"(?:TABLE|VIEW) (\w+)", f.read_text())) for f in files}
    everything, so_far = FROM_PYTHON.union(*made.values()), set(FROM_PYTHON)
    for file in files:
        assert re.fullmatch(r"\d_\w+/\d\d_\w+", f"{file.parent.name}/{file.stem}")
        text = file.read_text()
        said = set(re.findall(r"\w+", " ".join(re.findall(r"^-- Reads: (.*)", text, re.M))))
        code = re.sub("--.*", "", text)
        own = made[file] | set(re.findall(r"(\w+) AS (?:MATERIALIZED )?\(\s", code))
        read = set(re.findall(r"(?:FROM|JOIN) (\w+)", code)) & everything - own
        assert said, file.name
        assert read <= said <= {*so_far, "nothing"}, file.name
        so_far |= made[file]
