"""A real HTCondor collector and schedd on loopback."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.services import HOME, free_port, require, wait_for

NAME = "ap.example.edu"

_ROOT = HOME / "condor-root"
_USER = 2001
_CONFIG = """
RELEASE_DIR = /usr
LIBEXEC = /usr/libexec/condor
LOCAL_DIR = {folder}
LOG = $(LOCAL_DIR)
LOCK = $(LOCAL_DIR)
RUN = $(LOCAL_DIR)
SPOOL = $(LOCAL_DIR)/spool
DAEMON_LIST = MASTER COLLECTOR SCHEDD
COLLECTOR_HOST = 127.0.0.1:{port}
NETWORK_INTERFACE = 127.0.0.1
BIND_ALL_INTERFACES = false
ENABLE_IPV6 = false
USE_SHARED_PORT = false
NETWORK_HOSTNAME = {name}
SCHEDD_NAME = {name}
UID_DOMAIN = example.edu
CONDOR_DEVELOPERS = NONE
CONDOR_DEVELOPERS_COLLECTOR = NONE
CONDOR_ADMIN =
ENABLE_KERNEL_TUNING = false
USE_PROCD = false
PREEN =
SEC_DEFAULT_AUTHENTICATION_METHODS = FS
SEC_READ_AUTHENTICATION = NEVER
SEC_READ_ENCRYPTION = OPTIONAL
SEC_READ_INTEGRITY = OPTIONAL
ALLOW_READ = 127.0.0.1
ALLOW_WRITE = 127.0.0.1
ALLOW_DAEMON = 127.0.0.1
ALLOW_ADMINISTRATOR = 127.0.0.1
SCHEDD_INTERVAL = 1
SCHEDD_MIN_INTERVAL = 1
HISTORY_HELPER_MAX_HISTORY = {cap}
"""


class Schedd:
    def __init__(self, folder, port):
        self.pool, self.history = f"127.0.0.1:{port}", folder / "spool/history"
        self._inside = Path("/") / folder.relative_to(_ROOT)

    def command(self, *arguments):
        environment = [
            "env",
            "-i",
            "PATH=/usr/bin:/usr/sbin",
            f"CONDOR_CONFIG={self._inside}/config",
        ]
        chroot = shutil.which("chroot", path="/usr/sbin:/usr/bin")
        script = 'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && exec "$@"'
        inside = [chroot, f"--userspec={_USER}:{_USER}", _ROOT, *environment, *arguments]
        return ["unshare", "--mount", "sh", "-c", script, _ROOT, *inside]

    def run(self, *arguments, stdin=b""):
        return subprocess.run(self.command(*arguments), input=stdin, capture_output=True).stdout

    def finish_jobs(self, count, arguments=b"one"):
        """Runs jobs in the scheduler universe, which needs no worker, and waits for their history."""
        before = self._banners()
        description = b"universe=scheduler\nexecutable=/bin/true\narguments=%s\nqueue %d\n"
        assert b"submitted" in self.run("condor_submit", stdin=description % (arguments, count))
        wait_for(lambda: self._banners() == before + count, "the jobs to finish", 30)

    @contextmanager
    def stalled(self, daemon):
        """Its port still takes connections, but nothing answers."""
        log = (self.history.parents[1] / "MasterLog").read_text()
        pid = int(re.findall(rf'condor_{daemon}", pid and pgroup = (\d+)', log)[-1])
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)

    def _banners(self):
        return self.history.read_bytes().count(b"\n*** ") if self.history.exists() else 0


@contextmanager
def running(scan_cap):
    require((_ROOT / ".installed").exists() and os.geteuid() == 0, "HTCondor's daemons, and root")
    for name in ("proc", "dev", "tmp"):
        (_ROOT / name).mkdir(exist_ok=True)
    (_ROOT / "tmp").chmod(0o1777)
    (_ROOT / "etc/passwd").write_text(f"user01:x:{_USER}:{_USER}::/tmp:/bin/sh\n")
    (_ROOT / "etc/group").write_text(f"users:x:{_USER}:\n")
    (_ROOT / "etc/hosts").write_text(f"127.0.0.1 {NAME} localhost {os.uname().nodename}\n")
    (_ROOT / "etc/nsswitch.conf").write_text("hosts: files\n")
    with tempfile.TemporaryDirectory(dir=_ROOT / "tmp") as name:
        folder, port = Path(name), free_port()
        (folder / "spool").mkdir()
        settings = {"folder": f"/tmp/{folder.name}", "port": port, "name": NAME, "cap": scan_cap}
        (folder / "config").write_text(_CONFIG.format(**settings))
        for path in (folder, folder / "spool"):
            os.chown(path, _USER, _USER)
        schedd = Schedd(folder, port)
        master = subprocess.Popen(schedd.command("condor_master", "-f"))
        try:
            wait_for(
                lambda: schedd.run("condor_status", "-schedd", "-af", "Name"), "the schedd", 60
            )
            yield schedd
        finally:
            master.send_signal(signal.SIGQUIT)
            master.wait(60)
