"""History from a live schedd. It resumes at the last job read: resuming at a time would lose jobs."""

import json
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from corehours.config import Source
from corehours.core.errors import CorehoursError, RetryableError
from corehours.schedulers.htcondor import schedd_query

_ADS_PER_QUERY = 10_000
"""A query's whole answer is held in memory."""


@dataclass(frozen=True, order=True)
class _Job:
    cluster: int
    proc: int
    global_id: str


class ScheddHistory:
    """The jobs that a schedd has finished since the last reading. It lists them when it is made."""

    def __init__(self, source: Source, newest: Sequence[str]) -> None:
        """`newest` holds the GlobalJobIds of the last two jobs that were read, the later first."""
        self._source = source
        # `since` says nothing when its job is gone. Stopping one job later, the answer must end
        # with the last job that was read, or else some were lost.
        self._since = newest[1] if len(newest) > 1 else None
        listed = [_Job(*job) for job in self._ask("jobs")]
        ids = [job.global_id for job in listed]
        self.continues = not newest or newest[0] in ids
        """Whether the answer reaches back to the last job that was read."""
        resumes = bool(newest) and self.continues
        self.reached_cap = not resumes and 0 < self._ask("scan cap") <= len(ids)
        self._new = listed[: ids.index(newest[0])] if resumes else listed
        latest_first = [*(job.global_id for job in self._new[:2]), *newest]
        self.newest = list(dict.fromkeys(latest_first))[:2]

    @property
    def warning(self) -> str | None:
        """A message if the schedd's scan limit has left jobs out; otherwise None."""
        if not self.reached_cap:
            return None
        return (
            f"Schedd {self._source.schedd} stopped at its scan limit and left out its older "
            "jobs. Raise HISTORY_HELPER_MAX_HISTORY there, or read its spool by `path`."
        )

    def pages(self) -> Iterator[bytes]:
        """The new ads as raw history, the oldest first within each page."""
        jobs = sorted(self._new)
        for start in range(0, len(jobs), _ADS_PER_QUERY):
            page = jobs[start : start + _ADS_PER_QUERY]
            first, last, wanted = page[0], page[-1], {job.global_id for job in page}
            between = f"{_from_job(first, '>')} && {_from_job(last, '<')}"
            ads = [(job, text) for job, text in self._ask("ads", between) if job in wanted]
            if wanted - {job for job, _ in ads} and not self.reached_cap:
                raise RetryableError(
                    f"Schedd {self._source.schedd} lost history while it was being read. Try again."
                )
            yield b"".join(text + b"\n***\n" for _, text in reversed(ads))

    def _ask(self, question: str, constraint: str = "true") -> Any:
        """Puts a question to the schedd. Each has its own process, so none outlives a stopped reader."""
        source = self._source
        asked = {
            "question": question,
            "constraint": constraint,
            "since": self._since,
            "schedd": source.schedd,
            "pool": source.pool,
            "timeout_seconds": source.timeout_seconds,
        }
        ran = subprocess.run(
            [sys.executable, "-P", schedd_query.__file__],
            input=json.dumps(asked).encode(),
            capture_output=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        if ran.returncode == -signal.SIGALRM:
            raise RetryableError(
                f"Schedd {source.schedd} or its collector did not answer within "
                f"{source.timeout_seconds:g} s. Try later, or raise `timeout_seconds` under "
                f"[sources.{source.name}]."
            )
        if ran.returncode:
            said = ran.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise self._unreachable(f"HTCondor's bindings stopped ({said or 'killed'}).")
        outcome, value = pickle.loads(ran.stdout)
        if outcome == "unknown":
            raise RetryableError(
                f"The pool has no schedd named {source.schedd!r}. `condor_status -schedd` lists them."
            )
        if outcome == "failed":
            raise self._unreachable(value)
        return value

    def _unreachable(self, cause: str) -> CorehoursError:
        return RetryableError(
            f"Cannot read the history of schedd {self._source.schedd}: {cause} "
            f"Check that `condor_history -name {self._source.schedd}` works for this user."
        )


def _from_job(job: _Job, sign: str) -> str:
    """A constraint for this job and all after it (`>`) or all before it (`<`)."""
    same_cluster = f"ClusterId == {job.cluster} && ProcId {sign}= {job.proc}"
    return f"(ClusterId {sign} {job.cluster} || {same_cluster})"
