"""A check as five steps that can be retried, and run on different machines.

Between steps its working databases lie in the lake; only a small `Check` is passed on.
"""

import hashlib
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import TypedDict

import orjson

from corehours.config import Settings
from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.core.periods import Period
from corehours.core.verdicts import Verdict
from corehours.gracc.opening import open_gracc
from corehours.ingestion.report import IngestResult
from corehours.lake import query, verdict_store
from corehours.lake.damage import Damage, DamageError
from corehours.lake.layout import Lake
from corehours.lake.site import is_retired
from corehours.lake.writing import writing_to
from corehours.operations import schedule
from corehours.operations.announcements import why_open
from corehours.reconciliation import judge
from corehours.reconciliation.comparison import DAYS_AT_ONCE, Comparison
from corehours.schedulers import registry

_KEEP_ABANDONED_SECONDS = 7 * 86400

Land = Callable[[str, Period | None], IngestResult]
"""Ingests a source, or a period of it, and shows what came of that."""


class Check(TypedDict):
    """One source's check, as plain data that a workflow manager can pass from step to step."""

    source: str
    run: str
    asked: list[str]
    """The first and the last day that the run is about."""
    periods: list[list[str]]
    """Those, and the days that are looked at again."""
    gracc: str | None
    """Where GRACC is, if not where the settings say."""
    as_of: str


@dataclass
class Published:
    """The verdicts that the last step made, and anything that went wrong in storing them."""

    verdicts: list[Verdict] = field(default_factory=list)
    changed: set[date] = field(default_factory=set)
    """The days that were open for another reason before, or not at all."""
    damage: list[Damage] = field(default_factory=list)
    not_stored: set[str] = field(default_factory=set)
    """Why the verdicts that were in the lake have stayed there."""

    def raise_if_short(self) -> None:
        """Raises an error if the lake is damaged, or a verdict that counts could not be stored."""
        if self.damage:
            raise DamageError.of(self.damage)
        if self.not_stored and not any(verdict.is_trial for verdict in self.verdicts):
            raise CorehoursError(
                f"The stored verdicts {' and '.join(sorted(self.not_stored))}, so this check could "
                "not replace them. See that `url` in [gracc] names the GRACC in use, whatever "
                "COREHOURS_GRACC or --gracc say, and that the clock is right."
            )


def begin(source: str, run: str, period: Period, gracc: str | None = None) -> Check:
    """A new check of a source. `run` is a name that keeps its working files apart from others'."""
    asked = _named(period)
    return Check(source=source, run=run, asked=asked, periods=[asked], gracc=gracc, as_of="")


def asked_period(check: Check) -> Period:
    """The days that the run is about, without those that it only looks at again."""
    return _period(check["asked"])


def days_of(check: Check) -> list[date]:
    """Every day that is checked, those that are looked at again included."""
    return [day for days in check["periods"] for day in _period(days).days]


def extract(
    settings: Settings, check: Check, land: Land, *, only_its_bytes: bool, recheck: bool
) -> Check:
    """Brings the source and its entrypoint up to date, and settles which days to check."""
    source, period = check["source"], asked_period(check)
    # Behind an entrypoint a job's two records can lie days apart, as when it is rerun or removed.
    configured = settings.source(source)
    is_behind_one = configured.via or any(map(registry.is_entrypoint_probe, configured.probes))
    margin = periods.DAY * (7 if is_behind_one else 0)
    for name in settings.readable_with(source):
        if name != source and is_retired(settings, name):
            continue
        # A running server cannot be asked for one week, unless it has a database.
        live = registry.of_live(settings.source(name))
        reads_part = only_its_bytes and (not live or live.has_database)
        landed = land(name, period.widened(margin) if reads_part else None)
        # Half-read history would show as drift.
        if errors := landed.with_rejects_as_warnings().errors:
            raise errors[0]
    if recheck:
        location = settings.gracc_to_use(check["gracc"])
        runs = schedule.owed_days(settings, source, period.last, location)
    else:
        runs = schedule.checkable_part(settings, source, period)
    return check | {"periods": [_named(part) for run in runs for part in run.parts(DAYS_AT_ONCE)]}


def pull(settings: Settings, check: Check) -> Check:
    """Fetches GRACC's documents for the days into the check's working files."""
    location, folder = settings.gracc_to_use(check["gracc"]), _folder(settings, check)
    as_of = periods.now()
    with writing_to(settings.lake):
        shutil.rmtree(folder, ignore_errors=True)
        Lake(settings.lake).access.make_folder(folder)
    try:
        with open_gracc(location, settings.gracc) as gracc:
            for days in check["periods"]:
                with _comparison(settings, check, _period(days)) as comparison:
                    comparison.pull(gracc, location)
    except CorehoursError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return check | {"as_of": as_of.isoformat()}


def match(settings: Settings, check: Check) -> Check:
    """Pairs the local jobs with GRACC's documents."""
    for days in check["periods"]:
        with _comparison(settings, check, _period(days)) as comparison:
            comparison.match(datetime.fromisoformat(check["as_of"]))
    return check


def validate(settings: Settings, check: Check) -> Check:
    """Runs the suites, and keeps the verdicts among the working files."""
    judge.start()
    location, as_of = settings.gracc_to_use(check["gracc"]), datetime.fromisoformat(check["as_of"])
    for days in check["periods"]:
        with _comparison(settings, check, _period(days)) as comparison:
            verdicts = comparison.validate(location, as_of)
            _verdicts_file(check, comparison).write_bytes(orjson.dumps(verdicts))
    return check


def publish(settings: Settings, check: Check) -> Published:
    """Stores the verdicts and findings in the lake, and removes the working files."""
    published = Published()
    for days in check["periods"]:
        with _comparison(settings, check, _period(days)) as comparison:
            stored = orjson.loads(_verdicts_file(check, comparison).read_bytes())
            verdicts = list(map(Verdict.from_json, stored))
            before = [
                verdict_store.read_verdict(comparison.lake, v.source, v.day) for v in verdicts
            ]
            published.not_stored |= comparison.publish(verdicts)[1]
            published.verdicts += verdicts
            published.changed |= {
                new.day
                for new, old in zip(verdicts, before, strict=True)
                if why_open(new) != why_open(old)
            }
            published.damage += [each for _, each in comparison.damage]
    _clean_up(_folder(settings, check))
    return published


def _folder(settings: Settings, check: Check) -> Path:
    name = hashlib.sha256(f"{check['run']} {check['source']}".encode()).hexdigest()[:24]
    return Path(settings.lake, "staging", "checks", name)


def _verdicts_file(check: Check, comparison: Comparison) -> Path:
    return _folder(comparison.settings, check) / f"{comparison.period.first}.json"


def _named(period: Period) -> list[str]:
    return [str(period.first), str(period.last)]


def _period(days: Iterable[str]) -> Period:
    return Period(*map(periods.parse_day, days))


@contextmanager
def _comparison(settings: Settings, check: Check, period: Period) -> Iterator[Comparison]:
    lake, folder = Lake(settings.lake), _folder(settings, check)
    with lake.lock("upkeep", shared=True):
        if not folder.exists():
            raise CorehoursError(
                "This check's working files are gone. Clear it from its pull_gracc step on."
            )
        with query.scratch_database(str(folder / f"{period.first}.duckdb")) as database:
            yield Comparison(database, lake, settings, settings.source(check["source"]), period)


def _clean_up(own: Path) -> None:
    shutil.rmtree(own, ignore_errors=True)
    for folder in own.parent.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > _KEEP_ABANDONED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
