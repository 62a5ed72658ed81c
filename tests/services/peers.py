"""The schedulers' own readers: oracles for the tests, and peers for the benchmark."""

import os
from pathlib import Path

from tests.services import HOME, require

_QACCT = Path("/usr/lib/gridengine/qacct")
_CONDOR_HISTORY = HOME / "htcondor/bin/condor_history"


def qacct(scratch, *arguments):
    """The command and its environment. It needs a cell's files, but no daemon."""
    require(_QACCT.exists(), "qacct")
    common = scratch / "cell/default/common"
    common.mkdir(parents=True, exist_ok=True)
    (common / "act_qmaster").write_text("localhost\n")
    (common / "bootstrap").write_text(Path("/usr/share/gridengine/default-bootstrap").read_text())
    return [_QACCT, *arguments], os.environ | {"SGE_ROOT": str(scratch / "cell"), "TZ": "UTC"}


def condor_history(*arguments):
    require(_CONDOR_HISTORY.exists(), "condor_history")
    return [_CONDOR_HISTORY, *arguments], os.environ | {"CONDOR_CONFIG": "/dev/null"}
