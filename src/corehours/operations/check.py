"""`check`: the daily DAG's steps, one source after another."""

import secrets
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from datetime import date
from functools import cache

from corehours.config import Settings, StrPath
from corehours.core.errors import CorehoursError
from corehours.core.periods import Period
from corehours.core.verdicts import Status, Verdict, worst
from corehours.ingestion import run as ingestion
from corehours.ingestion.report import IngestResult
from corehours.lake import verdict_store
from corehours.lake.writing import is_writable, open_for_writing
from corehours.operations import failures, health, schedule, steps
from corehours.operations.alerts import Alert, alerts, by_size
from corehours.reconciliation import judge

Ingest = Callable[[Settings, tuple[()], str], IngestResult]


@dataclass
class CheckResult:
    """What a check found, and what is open after it."""

    days: list[Verdict] = field(default_factory=list)
    """The verdicts that this check made."""
    open_days: list[Verdict] = field(default_factory=list)
    """All that are open now, whenever they were checked; the worst first."""
    alerts: list[Alert] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    failed: dict[str, CorehoursError] = field(default_factory=dict)
    """By source, what kept it from being checked. The others have their verdicts."""
    without_a_whole_day: list[str] = field(default_factory=list)
    """The sources whose history does not yet cover a day that could be checked."""
    is_trial: bool = False
    """Whether it asked another GRACC than the site's own."""

    @property
    def status(self) -> Status:
        """The worst status of the open days; at best incomplete, if anything is left unchecked."""
        is_unknown = bool(self.failed or self.without_a_whole_day) or any(
            alert.kind == "unchecked" or (alert.failure and alert.failure.step == "lake")
            for alert in self.alerts
        )
        unknown: list[Status] = ["incomplete"] if is_unknown else []
        return worst([*(day.status for day in self.open_days), *unknown])


def check(
    settings: Settings,
    source: str | None = None,
    gracc: StrPath | None = None,
    ingest: Ingest = ingestion.ingest,
) -> CheckResult:
    """Ingests, then checks each source's days that need it. A source that fails stops no other."""
    judge.start()
    names = schedule.sources_to_check(settings, source)
    if not is_writable(settings):
        raise CorehoursError(
            f"You may only read the lake at {settings.lake}, and `check` keeps what it finds. Run "
            "it as the lake's owner, or use `corehours reconcile`."
        )
    result, location = CheckResult(), settings.gracc_to_use(gracc)
    result.warnings += open_for_writing(settings).warnings

    @cache
    def land(name: str, _: Period | None = None) -> IngestResult:
        landed = ingest(settings, (), name)
        result.warnings += landed.with_rejects_as_warnings().warnings
        return landed

    # History may rotate away while GRACC is slow to answer, so all of it is read first.
    for name in [] if source else schedule.sources_to_read(settings):
        try:
            with failures.noting(settings, name, "ingest"):
                if errors := land(name, None).with_rejects_as_warnings().errors:
                    raise errors[0]
        except CorehoursError as error:
            result.failed[name] = error
    for name in names:
        try:
            _check_source(settings, name, location, land, result)
        except CorehoursError as error:
            result.failed.setdefault(name, error)
    _add_what_is_open(settings, source, names, result)
    return result


def _check_source(
    settings: Settings, source: str, location: str, land: steps.Land, result: CheckResult
) -> None:
    day = health.last_settled_day(settings)
    check = steps.begin(source, f"check {secrets.token_hex(8)}", Period(day, day), location)
    is_trial = verdict_store.is_trial(settings, source, location)
    result.is_trial |= is_trial

    def noting_failure(days: list[date]) -> AbstractContextManager[None]:
        return (
            nullcontext()
            if is_trial
            else failures.noting(settings, source, "check", days, location)
        )

    with noting_failure([day]):
        check = steps.extract(settings, check, land, only_its_bytes=False, recheck=True)
    if source not in settings.sources:
        result.warnings.append(
            f"{source} is not in the config, so its history is not read, and only the days that it "
            f"covers are checked. Configure it, or run `corehours source retire {source}`."
        )
    days = steps.days_of(check)
    if not days:
        return
    with noting_failure(days):
        for step in (steps.pull, steps.match, steps.validate):
            check = step(settings, check)
        published = steps.publish(settings, check)
        result.days += published.verdicts
        published.raise_if_short()


def _add_what_is_open(
    settings: Settings, only: str | None, names: list[str], result: CheckResult
) -> None:
    sources = health.of_site(settings, only)
    result.alerts = alerts(settings, sources)
    open_days = []
    for each in sources:
        # A trial's verdicts are not stored in place of the site's own, yet they are its answer.
        fresh = [v for v in result.days if v.source == each.source and v.day >= each.first_day]
        latest = {verdict.day: verdict for verdict in (*each.open_days, *fresh)}
        open_days += [verdict for verdict in latest.values() if verdict.is_open]
        is_due = each.is_damaged or each.first_day <= health.last_settled_day(settings)
        if each.source in names and each.source in settings.sources and not is_due:
            result.without_a_whole_day.append(each.source)
    result.open_days = by_size(open_days)
