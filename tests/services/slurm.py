"""A real Slurm cluster with slurmdbd, in namespaces of its own."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.services import HOME, require, wait_for

NAME = "campus"
USERS = {"root": 0, "osg01": 2001, "alice": 2002, "daemon": 1}

_ROOT = HOME / "slurm-root"
_COMMANDS = ("sacct", "sacctmgr", "scontrol", "sdiag", "sinfo", "squeue")
_SETTINGS = "/etc/slurm/slurmdbd.conf"


class Cluster:
    def __init__(self, first_process, folder):
        self._first_process, self._folder = first_process, folder

    def _entering(self, user):
        spaces = ["--mount", "--uts", "--net", "--ipc", "--pid", "--root", "--wd"]
        identity = [f"--setuid={USERS[user]}", f"--setgid={USERS[user]}"]
        return ["nsenter", f"--target={self._first_process}", *spaces, *identity]

    def commands(self, user="root"):
        """A folder for PATH, with Slurm's commands as that user has them on a login node."""
        (folder := self._folder / user).mkdir(exist_ok=True)
        for name in _COMMANDS:
            entering = " ".join(self._entering(user))
            (folder / name).write_text(
                f'#!/bin/sh\nunset LD_PRELOAD\nexec {entering} /usr/bin/{name} "$@"\n'
            )
            (folder / name).chmod(0o755)
        return folder

    def run(self, *arguments, user="root", check=True):
        environment = {"PATH": "/usr/sbin:/usr/bin", "SLURM_TIME_FORMAT": "%s", "TZ": "UTC0"}
        command = [*self._entering(user), *map(str, arguments)]
        ran = subprocess.run(command, env=environment, capture_output=True, errors="replace")
        assert not (check and ran.returncode), ran.stderr
        return ran.stdout.strip()

    def file(self, path):
        return Path(f"/proc/{self._first_process}/root{path}")

    def submit(self, script, *options, user="osg01"):
        usual = ["--parsable", "--chdir=/tmp", "--output=/dev/null"]
        return self.run("sbatch", *usual, *options, "--wrap", script, user=user)

    def wait_until(self, job, state):
        """Waits for the job to be in that state, or with "" to have left the queue."""

        def is_so():
            return self.run("squeue", "-h", "-j", job, "-o", "%T") == state

        wait_for(is_so, f"job {job} to be {state or 'gone'}", 60, 0.1)

    def drain(self):
        """Waits until every job has ended, and slurmdbd knows."""
        wait_for(lambda: not self.run("squeue", "-h"), "the jobs to end", 60, 0.1)
        self.deliver()

    def deliver(self):
        wait_for(lambda: "DBD Agent queue size: 0" in self.run("sdiag"), "the records", 60, 0.1)

    def sql(self, statement):
        return self.run("mariadb", "--skip-column-names", "slurm_acct_db", "-e", statement)

    def move_back(self, seconds, jobs="true"):
        """Makes the records of these jobs older, since a test cannot wait for days to pass."""
        chosen = f"job_db_inx IN (SELECT job_db_inx FROM {NAME}_job_table WHERE {jobs})"
        for table, more in (("step", ()), ("job", ("submit", "eligible"))):
            times = (f"time_{name}" for name in ("start", "end", *more))
            moved = ", ".join(f"{t} = IF({t}, {t} - {seconds}, 0)" for t in times)
            self.sql(f"UPDATE {NAME}_{table}_table SET {moved} WHERE {chosen}")

    def signal(self, daemon, name):
        self.run("sh", "-c", f"kill -{name} $(cat /run/{daemon}.pid)")

    @contextmanager
    def stalled(self, daemon):
        """Its port still takes connections, but nothing answers."""
        self.signal(daemon, "STOP")
        try:
            yield
        finally:
            self.signal(daemon, "CONT")

    @contextmanager
    def without_slurmdbd(self):
        process = self.file(f"/proc/{int(self.file('/run/slurmdbd.pid').read_text())}/exe")
        self.signal("slurmdbd", "TERM")
        wait_for(lambda: not process.exists(), "slurmdbd to stop", 60, 0.05)
        try:
            yield
        finally:
            self.run("slurmdbd")
            self._wait_for_slurmdbd("DbdHost")

    @contextmanager
    def slurmdbd_with(self, **settings):
        """Changes slurmdbd.conf for a while. Of two lines with one key, the later counts."""
        file = self.file(_SETTINGS)
        before = file.read_text()
        file.write_text(before + "".join(f"{key}={value}\n" for key, value in settings.items()))
        self.run("sacctmgr", "-i", "reconfigure")
        try:
            yield
        finally:
            file.write_text(before)
            self.run("sacctmgr", "-i", "reconfigure")

    def _wait_for_slurmdbd(self, sign):
        def is_up():
            return sign in self.run("sacctmgr", "show", "config", check=False)

        wait_for(is_up, "slurmdbd", 60, 0.05)


@contextmanager
def running():
    require((_ROOT / ".installed").exists() and os.geteuid() == 0, "Slurm's daemons, and root")
    spaces = ["--mount", "--uts", "--net", "--ipc", "--pid", "--fork", "--kill-child"]
    command = ["unshare", *spaces, "bash", Path(__file__).with_name("slurm.sh"), _ROOT]
    with (
        tempfile.TemporaryDirectory() as folder,
        (log := Path(folder, "log")).open("w") as errors,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors
        ) as outer,
    ):
        assert outer.stdout.readline() == b"ready\n", log.read_text()
        first_process = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
        yield Cluster(first_process, Path(folder))
