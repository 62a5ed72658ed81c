"""A check as five steps that can be retried, and run on different machines.

Between steps its working databases lie in the lake; only a small `Check` is passed on.
"""

import hashlib
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TypedDict

import orjson

from corehours import periods
from corehours.errors import CorehoursError
from corehours.gracc.opening import open_gracc
from corehours.ingestion.run import ingest
from corehours.lake import query, site, verdict_store
from corehours.lake.damage import DamageError
from corehours.lake.layout import Lake
from corehours.lake.writing import writing_to
from corehours.operations import schedule
from corehours.operations.alerts import first_whole_day, summary
from corehours.operations.announcements import standing
from corehours.periods import Period
from corehours.reconciliation import judge
from corehours.reconciliation.comparison import Comparison
from corehours.verdicts import Verdict

_KEEP_ABANDONED_SECONDS = 7 * 86400


class Check(TypedDict):
    source: str
    run: str
    asked: list[str]
    """The first and the last day that the run is about."""
    periods: list[list[str]]
    """Those, and the days that are looked at again."""
    as_of: str


class OpenDaysError(CorehoursError):
    """The check was made and published, and some days need attention."""


def land(source: str, period: Period | None = None, *, for_a_check: bool = False) -> int:
    """Brings a source up to date, and returns how many jobs were new."""
    settings = site.load()
    # A schedd cannot be asked for one week's bytes.
    result = ingest(settings, (), source, None if settings.source(source).schedd else period)
    if for_a_check:
        result = result.with_rejects_as_warnings()
    for warning in result.warnings:
        print(f"Warning: {warning}")
    print(f"{source}: {result.new_jobs:,} new jobs, {result.rejects:,} rejects.")
    if result.errors:
        raise result.errors[0]
    return result.new_jobs


def extract(source: str, run: str, period: Period, *, only_its_bytes: bool, recheck: bool) -> Check:
    settings = site.load()
    entrypoint = settings.readable_with(source)[1:]
    # Behind an entrypoint a job's two records can lie days apart, as when it is rerun or removed.
    margin = 7 * periods.DAY * len(entrypoint)
    for name in (source, *entrypoint):
        wanted = Period(period.first - margin, period.last + margin) if only_its_bytes else None
        land(name, wanted, for_a_check=True)
    runs = schedule.with_rechecks(settings, source, period.last) if recheck else [period]
    asked, *checked = ([str(each.first), str(each.last)] for each in (period, *runs))
    return Check(source=source, run=run, asked=asked, periods=checked, as_of="")


def pull(check: Check) -> Check:
    settings, as_of = site.load(), periods.now()
    location, folder = settings.gracc_to_use(), _folder(check)
    with writing_to(settings.lake):
        shutil.rmtree(folder, ignore_errors=True)
        Lake(settings.lake).access.make_folder(folder)
    try:
        with open_gracc(location, settings.gracc) as gracc:
            for days in check["periods"]:
                with _comparison(check, days) as comparison:
                    comparison.pull(gracc, location)
    except CorehoursError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return check | {"as_of": as_of.isoformat()}


def match(check: Check) -> Check:
    for days in check["periods"]:
        with _comparison(check, days) as comparison:
            comparison.match(datetime.fromisoformat(check["as_of"]))
    return check


def validate(check: Check) -> Check:
    judge.start()
    location, as_of = site.load().gracc_to_use(), datetime.fromisoformat(check["as_of"])
    for days in check["periods"]:
        with _comparison(check, days) as comparison:
            verdicts = comparison.validate(location, as_of)
        _verdicts_file(check, days).write_bytes(orjson.dumps(verdicts))
    return check


def publish(check: Check) -> str:
    """Publishes first and fails last: on the run's own open days, and on others that changed."""
    lake, source = Lake(site.load().lake), check["source"]
    asked, since = _period(check["asked"]), first_whole_day(lake, source)
    failing, damage = [], []
    for days in check["periods"]:
        with _comparison(check, days) as comparison:
            verdicts = list(
                map(Verdict.from_json, orjson.loads(_verdicts_file(check, days).read_bytes()))
            )
            before = [standing(verdict_store.read_verdict(lake, source, v.day)) for v in verdicts]
            comparison.publish(verdicts)
            damage += [each for _, each in comparison.damage]
        for verdict, was in zip(verdicts, before, strict=True):
            print(summary(verdict))
            is_news = verdict.day in asked.days or standing(verdict) != was
            if is_news and verdict.is_open and verdict.day >= since:
                failing.append(verdict)
    _clean_up(_folder(check))
    if damage:
        raise DamageError.of(damage)
    if failing:
        worst_first = sorted(failing, key=lambda verdict: -verdict.unexplained_core_hours)
        raise OpenDaysError(" ".join(map(summary, worst_first[:7])))
    return f"{source}, {asked}: nothing open"


def _folder(check: Check) -> Path:
    name = hashlib.sha256(f"{check['run']} {check['source']}".encode()).hexdigest()[:24]
    return Path(site.load().lake, "staging", "checks", name)


def _verdicts_file(check: Check, days: list[str]) -> Path:
    return _folder(check) / f"{days[0]}.json"


def _period(days: list[str]) -> Period:
    return Period(*map(periods.parse_day, days))


@contextmanager
def _comparison(check: Check, days: list[str]) -> Iterator[Comparison]:
    settings, folder = site.load(), _folder(check)
    lake, source = Lake(settings.lake), settings.source(check["source"])
    with lake.lock("upkeep", shared=True):
        if not folder.exists():
            raise CorehoursError(
                "This check's working files are gone. Clear it from its pull_gracc step on."
            )
        with query.scratch_database(str(folder / f"{days[0]}.duckdb")) as database:
            yield Comparison(database, lake, settings, source, _period(days))


def _clean_up(own: Path) -> None:
    shutil.rmtree(own, ignore_errors=True)
    for folder in own.parent.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > _KEEP_ABANDONED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
