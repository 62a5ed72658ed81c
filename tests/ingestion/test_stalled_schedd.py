"""A real schedd or collector that takes a connection and then never answers."""

import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from corehours import config
from corehours.core.errors import RetryableError
from corehours.schedulers.htcondor import schedd_query
from corehours.schedulers.htcondor.schedd import ScheddHistory
from tests.helpers import HTCONDOR, cli, count, job
from tests.services import schedd, wait_for

pytestmark = pytest.mark.service


@pytest.fixture(scope="module")
def running_schedd():
    with schedd.running(scan_cap=12) as running:
        running.finish_jobs(2)
        yield running


def configure(live, timeout_seconds):
    Path("corehours.toml").write_text(
        f'[sources.ap]\nschedd = "{schedd.NAME}"\npool = "{live.pool}"\n'
        f'timeout_seconds = {timeout_seconds}\n[sources.spool]\npath = "history"\n'
    )
    HTCONDOR.write([job(1)])


def questioners():
    """The processes that this test has waiting for a schedd."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_query = schedd_query.__file__.encode() in (process / "cmdline").read_bytes()
            if is_query and (process / "cwd").readlink() == Path.cwd():
                found.append(process)
    return found


@pytest.mark.parametrize("daemon", ["schedd", "collector"])
def test_it_ends_at_the_deadline_and_the_other_source_lands(running_schedd, daemon):
    configure(running_schedd, 2)
    with running_schedd.stalled(daemon):
        ran = cli("ingest")
    assert (ran.status, count(), questioners()) == (2, 1, [])
    assert "did not answer within 2 s" in ran.err
    configure(running_schedd, 60)
    assert (cli("ingest").status, count()) == (0, 3)


def test_a_stall_between_the_list_and_its_pages_can_be_retried(running_schedd):
    configure(running_schedd, 3)
    history = ScheddHistory(config.load().source("ap"), [])
    with running_schedd.stalled("schedd"), pytest.raises(RetryableError, match="within 3 s"):
        list(history.pages())


@pytest.mark.parametrize(
    ("ending", "timeout_seconds"), [(signal.SIGINT, 600), (signal.SIGKILL, 2)], ids=["INT", "KILL"]
)
def test_no_process_is_left_when_the_ingest_is_ended(running_schedd, ending, timeout_seconds):
    configure(running_schedd, timeout_seconds)
    # A shell ignores SIGINT in what it runs in the background, and children inherit that.
    program = (
        "import corehours, signal; signal.signal(2, signal.default_int_handler); corehours.ingest()"
    )
    with (
        running_schedd.stalled("schedd"),
        subprocess.Popen([sys.executable, "-c", program]) as ingest,
    ):
        try:
            [waiting] = wait_for(questioners, "the question")
            wait_for(lambda: "htcondor2" in (waiting / "maps").read_text(), "the bindings")
        finally:
            ingest.send_signal(ending)
        wait_for(lambda: not questioners(), "its process to end", 30)
