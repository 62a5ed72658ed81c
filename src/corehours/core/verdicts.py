"""A day's verdict, as it is shown, stored and returned. Light enough for any process to import."""

import re
import zlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import date, datetime
from typing import Any, Literal, NamedTuple, Self

from corehours.core.shapes import json_reader

Status = Literal["ok", "drift", "incomplete"]
CountsAs = Literal["drift", "incomplete", "warning"]
EXIT_STATUS: dict[Status, int] = {"ok": 0, "drift": 1, "incomplete": 2}


class Cause(NamedTuple):
    """Why the history and GRACC agree or differ on a job, and what that does to its day."""

    counts_as: Literal["fine", "explained", "drift", "incomplete"]
    meaning: str


CAUSES = {
    "matched": Cause("fine", "same job, same usage"),
    "other_day": Cause("explained", "GRACC dates it otherwise"),
    "removed": Cause("explained", "not in your extract"),
    "not_reported": Cause("explained", "not for GRACC, by rule"),
    "clock_differs": Cause("explained", "the entrypoint's clock"),
    "between_polls": Cause("explained", "ran unseen, earns nothing"),
    "suspended": Cause("explained", "GRACC counts its pause"),
    "unpaired": Cause("explained", "compared only by totals"),
    "missing_in_gracc": Cause("drift", "ran here; GRACC lacks it"),
    "missing_locally": Cause("drift", "your history lacks it"),
    "duplicate_in_gracc": Cause("drift", "in GRACC more than once"),
    "cores_differ": Cause("drift", "other cores in GRACC"),
    "wall_differs": Cause("drift", "another wall time in GRACC"),
    "time_differs": Cause("drift", "another end time in GRACC"),
    "site_differs": Cause("drift", "credited to another site"),
    "vo_differs": Cause("drift", "credited to another VO"),
    "no_cores": Cause("drift", "wall time on 0 cores"),
    "other_probe": Cause("drift", "under another probe"),
    "double_counted": Cause("drift", "repeats another's time"),
    "unexpected_in_gracc": Cause("drift", "owner not in `users`"),
    "pending": Cause("incomplete", "may still arrive"),
    "outside_history": Cause("incomplete", "beyond your history"),
    "partial_record": Cause("incomplete", "your record lacks a value"),
    "maybe_local": Cause("incomplete", "may be a local user's"),
}


_TICKET = "Look at a job with `corehours explain`, then send OSG the ticket file from {resend}."
_NEXT_STEPS = {
    "missing_in_gracc": "Look for a missing job in the probe's log, then run {resend}.",
    "missing_locally": "Ingest the history that holds these jobs. If they are not yours, send OSG "
    "the list from `corehours reconcile --jobs`; if their history is gone, accept the day.",
    "other_probe": "If that probe is yours, add its name to `probes` in the config.",
    "unexpected_in_gracc": "Add their owners to `users`, or take them out of the probe's VO map.",
}

_FORMAT_1_SUITES = {"drift": "drift", "completeness": "incomplete"}
"""Format 1 did not store what a failed check counts as, and had only the built-in suites."""


def causes_that_count_as(kind: str) -> list[str]:
    """The names of the causes that are `fine`, `explained`, `drift` or `incomplete`."""
    return [name for name, cause in CAUSES.items() if cause.counts_as == kind]


@dataclass
class Totals:
    """A day's jobs added up, as the history or GRACC has them."""

    jobs: int = 0
    wall_seconds: float = 0
    core_hours: float = 0
    first_end: datetime | None = None
    last_end: datetime | None = None


@dataclass
class Share:
    """The jobs and core-hours of a day that have one cause."""

    jobs: int
    core_hours: float
    """GRACC minus local."""


@dataclass
class FailedCheck:
    """An expectation that a day did not meet."""

    suite: str
    measure: str
    message: str
    counts_as: CountsAs = "warning"
    is_built_in: bool = True
    """False if it is from one of the site's own suites."""
    jobs: int = 0
    """How many job rows or findings broke it; 0 if it is about the day as a whole."""
    job_ids: list[str] = field(default_factory=list)
    """The first few of those."""
    identity: str = ""
    """A digest of the expectation and of any figure that it found, by which a sign-off knows it."""

    @property
    def is_summary_drift(self) -> bool:
        """Whether the hours are lost in GRACC's summary index, so that no job shows the loss."""
        is_drift = self.is_built_in and self.counts_as == "drift"
        return is_drift and self.measure.startswith("summary_")

    @property
    def sentence(self) -> str:
        """The message, marked as a warning if it leaves the day's status as it is."""
        return f"Warning: {self.message}" if self.counts_as == "warning" else self.message


@dataclass
class Outcome:
    """How one expectation fared on one day, as Data Docs show it.

    It holds no value of any job, and its only free text is `note`, which `lake forget` rewrites.
    """

    suite: str
    note: str
    """What was expected, in Great Expectations' words."""
    column: str = ""
    success: bool | None = True
    """None if it did not run, for want of anything to test."""
    observed: float | None = None
    rows: int = 0
    unexpected: int = 0
    job_ids: list[str] = field(default_factory=list)


@dataclass
class Acceptance:
    """Someone's sign-off of a day's differences, after which the day raises no alert."""

    reason: str
    by: str
    at: datetime


@dataclass
class Verdict:
    """The result of checking one day of one source against GRACC."""

    source: str
    day: date
    status: Status
    local: Totals
    gracc: Totals
    unexplained_core_hours: float
    unexplained_percent: float
    causes: dict[str, Share]
    failed_checks: list[FailedCheck]
    probes: list[str]
    checked_against: str
    checked_at: datetime
    is_trial: bool = False
    """Whether the site uses another GRACC, or other probes. Such a verdict raises no alert."""
    summary_core_hours: float | None = None
    """What GRACC's summary index credits; None if there is none to ask."""
    uncovered_seconds: float = 0
    """How much of the day lies in a gap, or outside the history."""
    rejected_records: int = 0
    compared: Literal["jobs", "totals"] = "jobs"
    """`totals` if any part of the day was compared only so."""
    unpaired_percent: float | None = None
    """Behind a hosted entrypoint, how much of the core-hours that part is. None elsewhere."""
    probes_were_typed: bool = False
    """Whether its probes came from --probe, and not from the config or from GRACC itself."""
    diagnosis: list[str] = field(default_factory=list)
    accepted: Acceptance | None = None
    validation: list[Outcome] = field(default_factory=list, repr=False)
    """Every expectation, met or not. It is stored with the verdict, and shown only as Data Docs."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """The verdict that `as_stored` or `as_dict` was written from, in this format or format 1."""
        checks = [
            {"counts_as": _FORMAT_1_SUITES.get(check["suite"], "warning")} | check
            for check in stored["failed_checks"]
        ]
        verdict: Self = json_reader(cls)(stored | {"failed_checks": checks})  # type: ignore[arg-type]
        for check in verdict.failed_checks:  # In format 1, only the message had the number.
            if check.measure == "rejected_records" and "rejected_records" not in stored:
                verdict.rejected_records = int(re.sub(r"\D", "", check.message))
        return verdict

    def as_dict(self) -> dict[str, Any]:
        """The fields that `reconcile --format json` prints."""
        shown = asdict(replace(self, validation=[]))
        del shown["validation"]
        return shown

    def as_stored(self) -> dict[str, Any]:
        """All that the lake keeps of it. An outcome's defaults are left out, to keep the file small."""
        usual = vars(Outcome(suite="", note=""))
        outcomes = [
            {k: v for k, v in vars(each).items() if k in ("suite", "note") or v != usual[k]}
            for each in self.validation
        ]
        return self.as_dict() | {"validation": outcomes}

    @property
    def site_checks(self) -> list[FailedCheck]:
        """The failed checks of the site's own suites that count as drift or incomplete."""
        return [c for c in self.failed_checks if not c.is_built_in and c.counts_as != "warning"]

    @property
    def drifts_from_gracc(self) -> bool:
        """Whether it has drifted, and not only by one of the site's own suites."""
        drifted = [check for check in self.failed_checks if check.counts_as == "drift"]
        return self.status == "drift" and (not drifted or any(c.is_built_in for c in drifted))

    @property
    def is_partly_by_totals(self) -> bool:
        """Whether some of its core-hours were compared job by job, and the rest by totals."""
        share = self.unpaired_percent
        return self.compared == "totals" and share is not None and share < 100

    @property
    def notes(self) -> list[str]:
        """What a reader should know beside the failed checks."""
        notes = []
        if self.is_partly_by_totals:
            notes.append(
                f"Only totals were compared for {self.unpaired_percent:.2f}% of the core-hours: "
                "jobs and documents that could not be paired."
            )
        elif self.compared == "totals":
            notes.append("Only totals were compared, not jobs.")
        if self.is_trial:
            notes.append("This is a trial: the site uses another GRACC, or other probes.")
        notes += self.diagnosis
        if self.status == "drift" and self.is_open and not self.diagnosis:
            notes.append(self.next_step)
        if sign_off := self.accepted:
            notes.append(f"Accepted by {sign_off.by} on {sign_off.at.date()}: {sign_off.reason}")
        return notes

    @property
    def next_step(self) -> str:
        """What to do about a drift in which the diagnosis has found no pattern."""
        if not self.drifts_from_gracc:
            return "The drift is by the site's own suites. Mend what they name, or accept the day."
        if not self.leading_cause:
            return "Ask OSG to look at this day in GRACC's summary index, then check it again."
        if self.compared == "totals":
            return (
                "To find the jobs, give the entrypoint's history a `path` in the config, or ask "
                "its operator to compare this day."
            )
        step = _NEXT_STEPS.get(self.leading_cause, _TICKET)
        return step.format(resend=resend_command(self.day, self.day))

    def caveat(self, usual_graccs: Collection[str] = ()) -> str | None:
        """What makes it less than a job-by-job check against the site's own GRACC."""
        if usual_graccs and self.checked_against not in usual_graccs:
            return "against another GRACC"
        if self.is_trial:
            return "in a trial"
        if self.is_partly_by_totals:
            return "partly by totals"
        return "by totals" if self.compared == "totals" else None

    @property
    def fingerprint(self) -> str:
        """Stays the same for as long as rechecks find the same."""
        failed = [check.measure for check in self.failed_checks]
        found = (self.status, round(self.unexplained_core_hours, 3), self.uncovered_seconds, failed)
        jobs = {name: share.jobs for name, share in self.causes.items()}
        return f"{zlib.crc32(repr((found, jobs)).encode()):08x}"

    @property
    def is_open(self) -> bool:
        """Whether someone still has to look at it."""
        return self.status != "ok" and not self.accepted

    @property
    def leading_cause(self) -> str | None:
        """The cause that weighs most among those that made the status."""
        weights = {
            name: (abs(share.core_hours), share.jobs)
            for name, share in self.causes.items()
            if CAUSES[name].counts_as == self.status
        }
        return max(weights, key=weights.__getitem__, default=None)


def resend_command(first: date, last: date) -> str:
    """The command that resends these days' missing jobs, as a message quotes it."""
    period = first if first == last else f"--from {first} --to {last}"
    return f"`corehours resend {period} --out DIR`"


def worst(statuses: Iterable[Status]) -> Status:
    """The status of several days or checks together: drift outranks incomplete."""
    seen = set(statuses)
    return "drift" if "drift" in seen else "incomplete" if "incomplete" in seen else "ok"


def percent(part: float, whole: float) -> float:
    """`part` as a percentage of `whole`. Anything out of nothing is 100."""
    if whole > 0:
        return 100 * part / whole
    return 100.0 if part else 0.0


def combined(days: Sequence[Verdict]) -> Verdict:
    """One source's days added up."""
    if len(days) == 1:
        return days[0]

    def add(sides: Sequence[Totals]) -> Totals:
        ends = [end for side in sides for end in (side.first_end, side.last_end) if end]
        return Totals(
            sum(side.jobs for side in sides),
            sum(side.wall_seconds for side in sides),
            sum(side.core_hours for side in sides),
            min(ends, default=None),
            max(ends, default=None),
        )

    shares = {name: [day.causes[name] for day in days if name in day.causes] for name in CAUSES}
    causes = {
        name: Share(sum(s.jobs for s in each), round(sum(s.core_hours for s in each), 9))
        for name, each in shares.items()
        if each
    }
    local, gracc = add([day.local for day in days]), add([day.gracc for day in days])
    reported = local.core_hours + causes.get("not_reported", Share(0, 0)).core_hours
    unexplained = sum(day.unexplained_core_hours for day in days)
    return replace(
        days[-1],
        status=worst(day.status for day in days),
        local=local,
        gracc=gracc,
        causes=causes,
        probes=list(dict.fromkeys(probe for day in days for probe in day.probes)),
        unexplained_core_hours=unexplained,
        unexplained_percent=percent(unexplained, max(reported, gracc.core_hours)),
    )
