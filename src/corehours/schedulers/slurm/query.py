"""One reading of slurmdbd: the jobs that ended in some time, and how much of that time is sure.

Times are epoch seconds here, and milliseconds in all that ingest sees.
"""

from collections.abc import Iterator
from contextlib import suppress

from corehours.config import Source
from corehours.core import periods, spans
from corehours.core.errors import RetryableError
from corehours.core.spans import Span
from corehours.schedulers.live import Bookmark
from corehours.schedulers.slurm import access, daemons
from corehours.schedulers.slurm.pages import PageReader, paged
from corehours.schedulers.slurm.programs import Programs
from corehours.schedulers.slurm.sacct import Record, Run, Sacct

_SETTLING_SECONDS = 120
"""A job's steps report after its end, within KillWait and UnkillableStepTimeout (90 s by default)."""
_NEARBY_SECONDS = 7 * 86400
_NOTABLE_LAG_SECONDS = 600


class SlurmQuery:
    """Reads the time in `asked`. It goes on from `before`, if that has an `until`."""

    def __init__(self, source: Source, asked: Span, before: Bookmark) -> None:
        self._programs, self._now = Programs(source), periods.now_ms() // 1000
        self._name, self._sacct, self._before = source.name, Sacct(self._programs), before
        self._start, self._end = asked[0] // 1000, min(asked[1] // 1000, self._now + 1)
        self.reader = PageReader(self._sacct.fields)
        self.bookmark = Bookmark(before.until, before.witness, list(before.running))
        self.warnings: list[str] = []
        self._purged_before = self._settled = 0
        self._sure_from: int | None = None
        """From when slurmdbd is known to have kept every job; None until something shows that."""

    @property
    def covered(self) -> list[Span]:
        """The time of which every record has been given."""
        if self._sure_from is None:
            return []
        return spans.union(
            [(max(self._sure_from, self._purged_before) * 1000, self.bookmark.until)]
        )

    @property
    def lost(self) -> list[Span]:
        """The time since the last reading that slurmdbd can no longer vouch for."""
        since = [(self._before.until, self.bookmark.until)] if self._before.until else []
        return spans.subtract(since, self.covered)

    def pages(self) -> Iterator[bytes]:
        """The runs that ended in the time asked for, and then those that were running last time."""
        self._prepare()
        # Before the windows: a run that ends meanwhile is then in this list, or in its window.
        running = {run.name for run in self._sacct.running(self._now) if run.start < self._end}
        awaited = set(self._before.running) - running
        self.bookmark.running = sorted(running | awaited)
        has_jobs = False
        for start, end, listed in self._sacct.windows(self._start, self._end):
            runs = listed or self._asked_again(start, end)
            yield from paged(self._all_of(runs))
            awaited -= {run.name for run in runs}
            has_jobs |= bool(runs)
            self._advance(min(end, self._settled), runs)
            yield b""
        if not (has_jobs or self._sure_from or self._before.until):
            self.warnings.append(
                f"slurmdbd shows no job that ended in the time that source {self._name!r} asked "
                "for, so none of it is covered. If there were some, see that slurmdbd's machine "
                "knows this user, and that `sacct -a` lists them."
            )
        # One that is cancelled while suspended ends at its suspension, and a runaway at its start.
        records = self._sacct.records(sorted(awaited))
        yield from paged(self._noting_unfinished(records, running))
        if awaited:
            self._check_witness()
        self.bookmark.running = sorted(running)

    def _prepare(self) -> None:
        settings = daemons.database_settings(self._programs)
        access.check_cluster(self._programs)
        earlier = (self._before.witness // 1000 or self._start) - _NEARBY_SECONDS
        access.check_sight(self._programs, settings, self._sacct.owners(earlier, self._end))
        self._sacct.check_attributes()
        if (kept_for := daemons.kept_for(settings)) is not None:
            self._purged_before = self._now - kept_for
        self._settled = self._delivered_until() - _SETTLING_SECONDS
        if witness := self._witness():
            self._sure_from, self.bookmark.witness = self._start, witness * 1000

    def _witness(self) -> int:
        """The end of an earlier job, which shows that slurmdbd's history reaches back to the start."""
        if not self._before.until:
            return self._sacct.last_end(self._start - _NEARBY_SECONDS, self._start)
        end = self._before.witness // 1000
        if any(self._has(end) for _ in range(2)):
            return end
        self.warnings.append(
            f"slurmdbd no longer has the last job that source {self._name!r} "
            "read, so it may lack later ones too. If its database is mended or restored, run "
            "`corehours ingest --again`."
        )
        return 0

    def _has(self, end: int) -> bool:
        """Whether slurmdbd gives the job that ended then, or has had cause to purge it."""
        return end < self._purged_before or bool(self._sacct.ended(end, end + 1))

    def _check_witness(self) -> None:
        if self._sure_from and not self._has(self.bookmark.witness // 1000):
            raise _unsteady("no longer gives a job that it has just given")

    def _asked_again(self, start: int, end: int) -> list[Run]:
        """Makes sure of an idle window: when its SQL fails, slurmdbd answers that there are no jobs."""
        if not self._sure_from:
            return []
        self._check_witness()
        return self._sacct.ended(start, end)

    def _delivered_until(self) -> int:
        """Up to when slurmctld has handed over its records. It keeps them while slurmdbd is down."""
        with suppress(RetryableError):  # History can be read while slurmctld is down.
            if moment := daemons.delivered_at(self._programs):
                return min(moment, self._now)
        # It hands them over in order, so those from before the latest end have arrived.
        latest = self._sacct.last_end(self._start, min(self._end + _NEARBY_SECONDS, self._now + 1))
        if (reached := max(latest, self._start)) < self._end - _NOTABLE_LAG_SECONDS:
            self.warnings.append(
                f"slurmctld may still hold records for slurmdbd, so source "
                f"{self._name!r} is not covered after "
                f"{periods.from_ms(reached * 1000):%Y-%m-%d %H:%M} UTC. It will be once `sdiag` "
                "answers, with a DBD Agent queue size of 0."
            )
        return latest

    def _all_of(self, runs: list[Run]) -> Iterator[Record]:
        unseen = {run.name for run in runs}
        for record in self._sacct.records([run.name for run in runs]):
            unseen.discard(Run.of(record[0]).name)
            yield self._as_far_as_reported(record)
        if unseen:
            raise _unsteady(f"listed job {min(unseen).partition('@')[0]}, and then did not give it")

    def _noting_unfinished(self, records: Iterator[Record], running: set[str]) -> Iterator[Record]:
        for record in records:
            if (run := Run.of(record[0])).end:
                yield self._as_far_as_reported(record)
            else:
                running.add(run.name)

    def _as_far_as_reported(self, record: Record) -> Record:
        """Leaves out a new job's usage while a step has none. The next reading fills it in."""
        job, *steps = record
        usage, cpu = map(self._sacct.fields.index, ("tresusageintot", "totalcpu"))
        if Run.of(job).end < self._settled or all(step[usage] for step in steps):
            return record
        return [[*job[:cpu], b"", *job[cpu + 1 :]]]

    def _advance(self, until: int, runs: list[Run]) -> None:
        if ends := [run.end for run in runs if run.end < until]:
            self.bookmark.witness = max(ends) * 1000
            self._sure_from = self._sure_from or min(ends)
        if self._sure_from and until > self._start:
            self.bookmark.until = until * 1000


def _unsteady(what: str) -> RetryableError:
    return RetryableError(f"slurmdbd {what}. Look for errors of its database in its log.")
