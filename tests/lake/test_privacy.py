"""Who can read a lake, and what never gets into one."""

import os
import pwd
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

import corehours
from corehours.lake import ad_store
from corehours.lake.layout import Lake
from tests.helpers import (
    DAY,
    HTCONDOR,
    MONDAY,
    PROGRAM,
    ads,
    append,
    cli,
    count,
    days_of,
    export,
    job,
    snapshot,
)
from tests.lake.sites import TUESDAY, make_site, on_day

pytestmark = pytest.mark.slow

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as two users")
NOBODY = pwd.getpwnam("nobody")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def open_folder(monkeypatch):
    """pytest's own are closed to other users."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        monkeypatch.chdir(folder)
        monkeypatch.setenv("COREHOURS_GRACC", f"{folder}/gracc.jsonl")
        yield
        os.chdir("/")


def as_nobody(*arguments):
    """It may read anything, since Python itself may lie in root's home, but write only what is its own."""
    user = [f"--reuid={NOBODY.pw_uid}", f"--regid={NOBODY.pw_gid}", "--clear-groups"]
    reads = [f"--{kind}-caps=+dac_read_search" for kind in ("inh", "ambient")]
    environment = os.environ | {"HOME": os.getcwd(), "PYTHONDONTWRITEBYTECODE": "1"}
    command = ["setpriv", *user, *reads, PROGRAM, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def rights(folder="lake"):
    statuses = (path.stat() for path in (Path(folder), *Path(folder).rglob("*")))
    return {(each.st_uid, each.st_gid, stat.S_IMODE(each.st_mode)) for each in statuses}


def modes(folder="lake"):
    return {mode for *_, mode in rights(folder)}


@pytest.mark.parametrize("is_there", [False, True])
def test_a_new_lake_and_its_backup_are_for_owner_and_group(is_there):
    if is_there:
        os.mkdir("lake")
    with on_day(6):
        make_site()
        assert cli("lake", "backup", "safe").status == 0
    assert modes() == modes("safe") == {0o750, 0o640}
    assert "chmod" not in cli("status").err


def test_a_lake_in_a_folder_of_other_things_is_closed_without_closing_that():
    os.chmod(".", 0o755)
    corehours.ingest(HTCONDOR.write([job(1)]), lake=".")
    assert (stat.S_IMODE(os.stat(".").st_mode), modes("jobs") | modes("state")) == (
        0o755,
        {0o750, 0o640},
    )


def test_the_owner_of_an_open_lake_is_told_how_to_close_it():
    corehours.ingest(HTCONDOR.write([job(1)]))
    subprocess.run(["chmod", "-R", "o+rX", "lake"], check=True)
    for command in (["status"], ["lake", "verify"]):
        assert f"chmod -R o-rwx {os.getcwd()}/lake" in cli(*command).err


@as_root
@pytest.mark.usefixtures("open_folder")
def test_a_run_as_root_leaves_the_lake_its_owners():
    os.mkdir("lake", 0o770)
    os.chown("lake", NOBODY.pw_uid, 4242)
    os.chmod("lake", 0o2770)
    with on_day(6):
        make_site()
    assert rights() == {(NOBODY.pw_uid, 4242, 0o2770), (NOBODY.pw_uid, 4242, 0o660)}
    append("spool/history", HTCONDOR.text([job(5, end=4 * DAY - 60)]))
    assert (as_nobody("ingest").returncode, count()) == (0, 98)


@as_root
@pytest.mark.usefixtures("open_folder")
def test_someone_who_may_only_read_can_check_and_export_and_stores_nothing():
    with on_day(6):
        make_site()
    before = snapshot()
    ran = as_nobody("reconcile", "--day", TUESDAY, "--source", "pool")
    assert (ran.returncode, "DRIFT, accepted" in ran.stdout, "nothing is stored" in ran.stderr) == (
        0,
        True,
        True,
    )
    assert as_nobody("reconcile", "spool", "--day", TUESDAY).returncode == 1
    exports = as_nobody("export", "--anonymize").stdout, cli("export", "--anonymize").out
    assert sorted(exports[0].splitlines()) == sorted(exports[1].splitlines())
    assert as_nobody("lake", "verify").returncode == 0
    assert snapshot() == before


@pytest.mark.parametrize("name", ["Env", "ENV", "orig_environment"])
@pytest.mark.parametrize("stump", ["ImageSize = 12", 'Iwd = "/ho', "*** Offs"])
def test_no_environment_survives_a_torn_line(name, stump):
    jobs = days_of(0, 1, 2)
    Path("history").write_text(
        ads(jobs[:15]) + f'{stump}{name} = "TOKEN=SEKRET"\n' + ads(jobs[15:])
    )
    export(HTCONDOR.documents(jobs[:12]))
    with on_day(6):
        corehours.ingest("history")
        cli("resend", TUESDAY, "--out", "out")
        said = (
            cli("explain", jobs[15].number).out + cli("sql", "FROM rejects", "--format", "json").out
        )
    kept = [text for _, text in ad_store.batches(Lake("lake"), {MONDAY, TUESDAY})]
    written = [file.read_bytes() for file in Path("out").iterdir()]
    assert kept
    assert written
    assert not any(b"SEKRET" in each for each in (*kept, *written, said.encode()))


@pytest.mark.parametrize(
    "address",
    ["me:hunter2@127.0.0.1:9/q", "hunter2@127.0.0.1:9", "http://me:hunter2@127.0.0.1:9", "http://127.0.0.1:9/q?token=hunter2",
     "http://127.0.0.1:9/q#hunter2", "127.0.0.1:9/q?token=hunter2", "me:hun/ter2@127.0.0.1:9/hunter2"],
)  # fmt: skip
def test_a_secret_in_an_address_is_not_repeated(address):
    ran = cli("reconcile", HTCONDOR.write([job(1)]), "--gracc", address)
    assert (ran.status, "COREHOURS_GRACC_PASSWORD" in ran.err, "hunter2" in ran.out + ran.err) == (
        2,
        True,
        False,
    )


@pytest.mark.parametrize(
    "lake", ["s3://me:hunter2@bucket/lake", Path("https://host/lake"), "file:///lake"]
)
def test_a_lake_is_no_address(lake):
    with pytest.raises(corehours.CorehoursError, match="must be a folder") as raised:
        corehours.ingest(HTCONDOR.write([job(1)]), lake=lake)
    assert (os.listdir(), "hunter2" in str(raised.value)) == (["history"], False)
