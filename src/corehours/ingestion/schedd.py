"""History from a live schedd, resumed by job identity: by time, jobs would be lost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from corehours.config import Source
from corehours.errors import CorehoursError, RetryableError

_ADS_PER_QUERY = 10_000
"""A query's whole answer is held in memory."""
_SCAN_CAP = "HISTORY_HELPER_MAX_HISTORY"


@dataclass(frozen=True, order=True)
class _Job:
    cluster: int
    proc: int
    global_id: str


class ScheddHistory:
    def __init__(self, source: Source, newest: Sequence[str]) -> None:
        """`newest` holds the GlobalJobIds of the last two jobs that were read, the later first."""
        import htcondor2

        self._source, self._error = source, htcondor2.HTCondorException
        try:
            collector = htcondor2.Collector(source.pool or None)
            self._location = collector.locate(htcondor2.DaemonType.Schedd, source.schedd)
        except self._error as error:
            raise self._unreachable(error) from None
        if self._location is None:
            raise RetryableError(
                f"The pool has no schedd named {source.schedd!r}. "
                "`condor_status -schedd` lists them."
            )
        self._schedd = htcondor2.Schedd(self._location)
        # `since` says nothing when its job is gone. Stopping one job later, the answer must end
        # with the last job that was read, or else some were lost.
        self._since = f"GlobalJobId == {_quoted(newest[1])}" if len(newest) > 1 else None
        listed = [
            _Job(ad.get("ClusterId", 0), ad.get("ProcId", 0), ad.get("GlobalJobId", ""))
            for ad in self._history("true", ["ClusterId", "ProcId", "GlobalJobId"])
        ]
        ids = [job.global_id for job in listed]
        self.continues = not newest or newest[0] in ids
        """Whether the answer reaches back to the last job that was read."""
        self.reached_cap = not (newest and self.continues) and 0 < self._scan_cap() <= len(ids)
        self._new = listed[: ids.index(newest[0])] if newest and self.continues else listed
        self.newest = list(dict.fromkeys([*(job.global_id for job in self._new[:2]), *newest]))[:2]

    def pages(self) -> Iterator[bytes]:
        """The new ads as raw history, the oldest first within each page."""
        jobs = sorted(self._new)
        for start in range(0, len(jobs), _ADS_PER_QUERY):
            page = jobs[start : start + _ADS_PER_QUERY]
            first, last, wanted = page[0], page[-1], {job.global_id for job in page}
            between = f"{_beyond(first, '>')} && {_beyond(last, '<')}"
            ads = [ad for ad in self._history(between, []) if ad.get("GlobalJobId", "") in wanted]
            if wanted - {ad.get("GlobalJobId", "") for ad in ads} and not self.reached_cap:
                raise RetryableError(
                    f"Schedd {self._source.schedd} lost history while it was being read. Try again."
                )
            yield b"".join(_written(ad) + b"\n***\n" for ad in reversed(ads))

    def _history(self, constraint: str, projection: list[str]) -> list[Any]:
        try:
            return list(self._schedd.history(constraint, projection, match=-1, since=self._since))
        except self._error as error:
            raise self._unreachable(error) from None

    def _scan_cap(self) -> int:
        import htcondor2

        try:
            return int(htcondor2.RemoteParam(self._location)[_SCAN_CAP])
        except (self._error, KeyError, ValueError):
            return 0  # Only the wording of a warning depends on it.

    def _unreachable(self, error: Exception) -> CorehoursError:
        return RetryableError(
            f"Cannot read the history of schedd {self._source.schedd}: {error} "
            f"Check that `condor_history -name {self._source.schedd}` works for this user."
        )


def _beyond(job: _Job, sign: str) -> str:
    """A constraint for the job and all on one side of it."""
    same_cluster = f"ClusterId == {job.cluster} && ProcId {sign}= {job.proc}"
    return f"(ClusterId {sign} {job.cluster} || {same_cluster})"


def _quoted(text: str) -> str:
    import classad2

    return str(classad2.quote(text))


def _written(ad: Any) -> bytes:
    try:
        return str(ad.printOld()).encode()
    except UnicodeDecodeError as error:
        # The bindings offer only text, but the error carries all the bytes.
        return bytes(error.object)
