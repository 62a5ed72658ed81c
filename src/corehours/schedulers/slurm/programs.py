"""Runs Slurm's commands with a deadline, whatever the caller's environment asks of their output."""

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from corehours.config import Source
from corehours.core.errors import CorehoursError, RetryableError, system_reason

_CHANGES_OUTPUT = re.compile(r"(?:SACCT|SINFO|SQUEUE|SCONTROL)_.*|SLURM_(?:CLUSTERS|JSON|YAML)")
_FIXED = {"SLURM_TIME_FORMAT": "%s", "TZ": "UTC0", "LC_ALL": "C"}
_COMPLAINT = re.compile(r"\b(?:error|fatal)\b", re.IGNORECASE)
_OLD_SETTING = re.compile(r"obsolete|defunct|deprecated", re.IGNORECASE)
"""Every command complains of such a line in slurm.conf, and then does its work."""
_TOO_MUCH = re.compile(r"Too wide of a date range|result exceeds size limit")
_NO_ACCOUNTING = re.compile(r"accounting storage is disabled|not running a supported accounting_")


class TooMuchError(CorehoursError):
    """slurmdbd refused a query for its time range or for the size of its answer."""


@dataclass(frozen=True)
class Programs:
    """Slurm's commands, as they are run for one source."""

    source: Source
    otherwise: str = "give the source a `path` of dumps"
    """What the user can do if they do not work."""

    def text(self, *command: str) -> str:
        """A short output, whole."""
        with self.output(*command) as out:
            return out.read().decode(errors="replace")

    @contextmanager
    def output(self, *command: str) -> Iterator[IO[bytes]]:
        """The output of a command that has succeeded. It lies in a file, since it can be large."""
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
            status = self._run(command, out, errors)
            errors.seek(0)
            said = errors.read(2**16).decode(errors="replace").splitlines()
            said = [line for line in said if line.strip() and not _OLD_SETTING.search(line)]
            # They can exit with 0 after an error.
            if status or any(map(_COMPLAINT.search, said)):
                raise self._failure(command[0], said or [f"exit status {status}"])
            out.seek(0)
            yield out

    def _run(self, command: tuple[str, ...], out: IO[bytes], errors: IO[bytes]) -> int:
        name, seconds = command[0], self.source.timeout_seconds
        kept = {k: v for k, v in os.environ.items() if not _CHANGES_OUTPUT.fullmatch(k)}
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=errors,
                env=kept | _FIXED,
                process_group=0,  # A site's wrapper has children, which must end with it.
            )
        except OSError as error:
            raise CorehoursError(
                f"Cannot run `{name}`: {system_reason(error)}. Put Slurm's commands on the PATH "
                f"that corehours runs with, or {self.otherwise}."
            ) from None
        try:
            return process.wait(seconds or None)
        except subprocess.TimeoutExpired:
            raise RetryableError(
                f"Slurm did not answer `{name}` within {seconds:g} s. Try later, or raise "
                f"`timeout_seconds` under [sources.{self.source.name}]."
            ) from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait()

    def _failure(self, name: str, said: list[str]) -> CorehoursError:
        if any(map(_NO_ACCOUNTING.search, said)):
            return CorehoursError(
                "Slurm's accounting is switched off here, so it keeps no history to read. Run "
                "slurmdbd, with AccountingStorageType=accounting_storage/slurmdbd in slurm.conf."
            )
        cause = re.sub(rf"^{name}: (?:error: |fatal: )?", "", said[-1]).strip(" .")
        if any(map(_TOO_MUCH.search, said)):
            return TooMuchError(
                f"slurmdbd refuses even the smallest query: {cause}. Raise MaxQueryTimeRange in "
                "slurmdbd.conf, or make this user an operator."
            )
        return RetryableError(
            f"`{name}` failed: {cause}. See that Slurm's daemons are up and that `{name}` works "
            f"for this user, or {self.otherwise}."
        )
