"""Each day's verdict and findings in the lake."""

import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from corehours.config import Settings
from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.core.periods import Period
from corehours.core.verdicts import Acceptance, Verdict
from corehours.lake import acceptance, events, manifest, survey
from corehours.lake.damage import DamageError
from corehours.lake.events import Event
from corehours.lake.layout import Lake
from corehours.lake.places import Place
from corehours.lake.sources import read_state

if TYPE_CHECKING:
    import pyarrow as pa

_CLOCK_SLACK = timedelta(hours=1)
_last_read: dict[str, tuple[tuple[int, int, int], Verdict | None]] = {}


def read_verdict(lake: Lake, source: str, day: date) -> Verdict | None:
    """A day's stored verdict, or None if it has not been checked."""
    stored = lake.read_json(lake.file(Place("verdicts", source, day)))
    return Verdict.from_json(stored | {"source": source}) if stored else None


def read_verdicts(lake: Lake, source: str, since: date = date.min) -> list[Verdict]:
    """A source's stored verdicts, by day. One whose file has gone missing is an error.

    They must not be changed: a web server keeps them from one page to the next.
    """
    days = [day for day in lake.days("verdicts", source) if day and day >= since]
    listed = manifest.read(lake, source, "verdicts").files.get("verdicts", {})
    if gone := {day for day in listed if day >= str(since)} - set(map(str, days)):
        # A sign-off, or a drift, must not vanish with its file.
        period = Period(*map(date.fromisoformat, (min(gone), max(gone))))
        with lake.reading():
            if damage := survey.survey(lake, "verdicts", [source], period).damage:
                raise DamageError.of(damage)
    return [verdict for day in days if (verdict := _read_if_changed(lake, source, day))]


def _read_if_changed(lake: Lake, source: str, day: date) -> Verdict | None:
    path = f"{lake.root}/{Place('verdicts', source, day).path}"
    try:
        status = os.stat(path)
    except FileNotFoundError:  # Its spare may be there.
        return read_verdict(lake, source, day)
    stamp = status.st_ino, status.st_size, status.st_ctime_ns
    if _last_read.get(path, [None])[0] != stamp:
        _last_read[path] = stamp, read_verdict(lake, source, day)
    return _last_read[path][1]


def days_with_newer_records(lake: Lake, source: str, verdicts: Iterable[Verdict]) -> set[date]:
    """The days whose jobs have changed since their verdict, as when a spooled job is written late."""
    listing = manifest.cached(lake, source, "jobs")
    seals = ((each, listing.seal_of(Place("jobs", source, each.day))) for each in verdicts)
    return {v.day for v, seal in seals if seal and seal.version > periods.to_ms(v.checked_at)}


def is_trial(settings: Settings, source: str, location: str) -> bool:
    """Whether a check against `location` is only a trial, because the site uses another GRACC.

    It does if its config names one, or if the source has been checked against the default.
    """
    usual = settings.usual_graccs
    if location in usual or settings.gracc.url:
        return location not in usual
    with suppress(CorehoursError):
        stored = read_verdicts(Lake(settings.lake), source) if source in settings.sources else []
        return any(each.checked_against in usual and not each.is_trial for each in stored)
    return False


def story(lake: Lake, source: str, day: date) -> list[Event]:
    """A day's verdicts, sign-offs and resends, oldest first.

    Format 1 kept no events, so there they are made from the last verdict and the sign-offs.
    """
    if told := events.read(lake, source, day):
        return told
    verdict = read_verdict(lake, source, day)
    told = [Event.of_sign_off(each, None) for each in acceptance.sign_offs(lake, source, day)]
    told += [Event.of_verdict(verdict, None)] if verdict else []
    return sorted(told, key=lambda event: event.at)


def read_findings(lake: Lake, source: str, day: date) -> pa.Table:
    """The jobs that were not a plain match when the day's stored verdict was made."""
    from corehours.core import tables
    from corehours.lake import query, views

    with query.scratch_database() as database, lake.reading():
        views.define(database, lake, "findings", [source], Period(day, day))
        return database.sql("FROM findings").to_arrow_table().cast(tables.FINDINGS)


def store(lake: Lake, days: Iterable[tuple[Verdict, pa.Table]], configured_gracc: str) -> set[str]:
    """Keeps each verdict with its findings, unless the stored one is better evidence.

    That is one that is newer, job by job, or from the site's own GRACC and probes. Returns why any
    was not kept.
    """
    reasons, sources = set(), set()
    for verdict, findings in days:
        sources.add(verdict.source)
        with lake.changing_day(verdict.source, verdict.day) as draft:
            earlier = read_verdict(lake, verdict.source, verdict.day)
            reason = earlier and _why_it_stays(lake, earlier, verdict, configured_gracc)
            if reason is None:
                _write(lake, draft, verdict, findings)
            elif reason:
                reasons.add(reason)
    for source in sources:
        survey.commit(lake, source)
    return reasons


def _write(lake: Lake, draft: Path, verdict: Verdict, findings: pa.Table) -> None:
    from corehours.lake import commit

    verdict.accepted = acceptance.sign_off_in_force(lake, verdict, findings)
    events.add_verdict(lake, draft, verdict)
    place = Place("findings", verdict.source, verdict.day)
    if findings.num_rows:
        commit.put(lake, draft, place, findings.drop_columns(["source", "day"]))
    elif lake.file(place).exists() or manifest.cached(lake, place.source, "findings").seal_of(
        place
    ):
        manifest.remove(lake, [place])
    lake.write_day(draft, place._replace(table="verdicts"), verdict.as_stored())


def _why_it_stays(lake: Lake, earlier: Verdict, new: Verdict, configured_gracc: str) -> str | None:
    """None if `new` takes its place. An empty reason needs no telling."""
    if new.checked_against != earlier.checked_against:
        return None if new.checked_against == configured_gracc else "are from another GRACC"
    if new.probes_were_typed and set(new.probes) != set(earlier.probes):
        if not earlier.probes_were_typed or _found_its_probes(earlier):
            return "are of other probes"
    elif earlier.probes_were_typed and not new.probes_were_typed:
        return None
    # Pairing by times is the best that a hosted entrypoint allows, whatever share of a day it pairs.
    is_no_worse = new.unpaired_percent is not None and (
        earlier.unpaired_percent is not None or not earlier.probes
    )
    if new.compared == "totals" and earlier.compared == "jobs" and not is_no_worse:
        return ""
    if new.checked_at >= earlier.checked_at:
        return None
    if earlier.checked_at <= periods.now():  # A check that began later has ended sooner.
        return ""
    # One of the two clocks was wrong. It is this one if it has not reached the newest record.
    newest = periods.from_ms(max(read_state(lake, new.source).times, default=0))
    is_unsettled = "pending" in new.causes or new.day >= new.checked_at.date()
    is_behind = is_unsettled or new.checked_at < newest - _CLOCK_SLACK
    return "were made later than this machine's clock now shows" if is_behind else None


def _found_its_probes(verdict: Verdict) -> bool:
    """False after a typo: all the documents that there were came from other probes."""
    others = verdict.causes.get("other_probe")
    return verdict.gracc.jobs > (others.jobs if others else 0)


def accept(lake: Lake, source: str, day: date, sign_off: Acceptance) -> Verdict | None:
    """Signs off a day's differences as they stand. Returns its verdict if it had any."""
    with lake.changing_day(source, day) as draft:
        verdict = read_verdict(lake, source, day)
        if not verdict or verdict.status == "ok":
            return None
        verdict.accepted = sign_off
        acceptance.record(lake, draft, verdict, read_findings(lake, source, day))
        events.add(lake, draft, source, day, Event.of_sign_off(sign_off, verdict))
        lake.write_day(draft, Place("verdicts", source, day), verdict.as_stored())
    return verdict


def accept_gap(lake: Lake, source: str, day: date, sign_off: Acceptance, seconds: float) -> None:
    """Signs off so many seconds of missing history, on a day whose verdict does not show them yet."""
    with lake.changing_day(source, day) as draft:
        acceptance.record_gap(lake, draft, source, day, sign_off, seconds)
        events.add(lake, draft, source, day, Event.of_sign_off(sign_off, None))
