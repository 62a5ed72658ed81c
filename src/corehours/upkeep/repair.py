"""`lake verify --repair`: brings back what the history, the kept ads and a backup still hold."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import partial

import pyarrow as pa

from corehours.config import Settings, StrPath
from corehours.core import periods, schema, tables
from corehours.core.errors import CorehoursError
from corehours.ingestion.files import catalog, listing
from corehours.ingestion.landing import kept_ads
from corehours.ingestion.landing.admission import Admission
from corehours.ingestion.progress import Progress
from corehours.ingestion.run import ingest
from corehours.lake import ad_store, commit, format_1, manifest, moves, site, survey
from corehours.lake.coverage_store import editing_ledgers, lose_days
from corehours.lake.damage import Damage, DamageError
from corehours.lake.layout import Lake
from corehours.lake.places import CHECKS, RECORDS, TABLES, Place, day_named
from corehours.lake.sources import read_state
from corehours.lake.writing import writing, writing_to
from corehours.schedulers import registry
from corehours.upkeep import restoring
from corehours.upkeep.verify import verify

_LONGEST_STAY_DAYS = 14
"""HTCondor keeps a spooled job in the queue for ten days after its end."""


@dataclass
class Repair:
    """The damage that a repair found, and the part of it that could not be mended."""

    found: list[Damage]
    lost: list[Damage] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def repair(
    config_file: StrPath | None, lake: Lake, backup: Lake | None, progress: Progress
) -> Repair:
    """Mends the lake as far as it can. It loads the settings late, since they may be damaged too."""
    ids = {each.marker.get("id") for each in (lake, backup) if each} - {None}
    if backup and len(ids) > 1:
        raise CorehoursError(
            f"{backup.root} is another lake, not a backup of this one. Nothing was changed."
        )
    with writing_to(str(lake.root)):
        with lake.lock("upkeep"):
            with suppress(DamageError):  # Then it is finished once the state has been restored.
                if lake.is_current:
                    moves.finish_interrupted(lake)
            lake.is_moving = was_moving = lake.move_journal.exists()
            done = Repair([] if was_moving else verify(lake, progress=progress).damage)
            if lake.is_current:
                done.lost += restoring.restore_state(lake, backup)
        settings = site.load(config_file, lake.root)
        with writing(settings, alone=True) as lake:
            damage = verify(lake).damage if done.found or was_moving else []
            done.found = list({each.file: each for each in (*damage, *done.found)}.values())
            done.lost += _start_anew(lake, damage, backup)
        short = {each.place.source for each in damage if each.place and each.place.table in RECORDS}
        lacks_ads = any(entry.has_lost_ads for entry in ad_store.index(lake).values())
        for source in lake.source_names():
            has_ads = bool(read_state(lake, source).scheduler.whole_ads())
            if source in short or _lacking(lake, source) or (lacks_ads and has_ads):
                done.warnings += _read_again(settings, lake, source, progress)
        with writing(settings, alone=True) as lake:
            _mend_ads(lake, backup)
            for source in lake.source_names():
                _salvage(settings, lake, source, backup)
                done.lost += _write_off(lake, source)
    return done


def _lacking(lake: Lake, source: str) -> list[Place]:
    lacking = manifest.read(lake, source).lacking
    return [Place(table, source, day_named(day)) for table in lacking for day in lacking[table]]


def _key(lake: Lake, place: Place) -> schema.RecordKey:
    return registry.key_of(place.table, read_state(lake, place.source).kind)


def _start_anew(lake: Lake, damage: Sequence[Damage], backup: Lake | None) -> Iterator[Damage]:
    """Sets each damaged file aside, with one in its place that says what it lacks. Gives what is lost."""
    for place in dict.fromkeys(each.place for each in damage if each.place):
        if place.table in CHECKS:
            if lost := restoring.restore_check(lake, place, backup):
                yield lost
            continue
        commit.land(lake, place, _key(lake, place), (), 0)
        if place in lake.touched and lake.touched[place][1].lacks > survey.UNKNOWN_NUMBER // 2:
            # Nobody knows what it held, so its day is covered only as far as it is read again.
            with editing_ledgers(lake, place.source) as ledgers:
                lose_days(ledgers, [place.day])
            commit.change(lake, place, lambda rows: rows, forgives=True)
    # Also what a killed run left unlisted, and the times of a copy.
    for source in lake.source_names():
        survey.commit(
            lake, source, [place for table in TABLES for place in lake.places(table, source)]
        )
    with lake.lock("ads"):
        for day, entry in ad_store.index(lake).items():
            if not ad_store.is_intact(ad_store.file_of(lake, day), entry):
                ad_store.start_anew(lake, day)


def _read_again(settings: Settings, lake: Lake, name: str, progress: Progress) -> list[str]:
    """Ingests a source anew from every path that it was ever read from. Returns the errors."""
    source, others = settings.source(name), [s for n, s in settings.sources.items() if n != name]
    roots = [
        root
        for root in read_state(lake, name).roots
        if listing.can_be_reread(root)
        if not any(each.holds(root) for each in (source, *others))
    ]
    problems = []
    configured: list[list[str]] = [[]] if source.is_readable else []  # No path means the config's.
    for paths in [*configured, *([root] for root in roots)]:
        try:
            result = ingest(settings, paths, name, again=True, progress=progress)
            problems += [str(error) for error in result.with_rejects_as_warnings().errors]
        except CorehoursError as error:
            problems.append(str(error))
    return problems


def _mend_ads(lake: Lake, backup: Lake | None) -> None:
    if days := [day for day, entry in ad_store.index(lake).items() if entry.has_lost_ads]:
        admission = Admission(lake)
        for day in days:
            for frame in ad_store.frames_of(backup, day) if backup else ():
                reader, chunk, parsed = kept_ads.parsed_frame(frame)
                kept_ads.keep(lake, reader, chunk, parsed, ~admission.refuses_ads("", parsed.jobs))
        ad_store.settle(lake)
        kept_ads.drop_repeats(lake, date.fromisoformat(days[0]))
        ad_store.accept_losses(lake)


def _salvage(settings: Settings, lake: Lake, source: str, backup: Lake | None) -> None:
    admission = Admission(lake)
    for found in (partial(_in_backup, lake, backup), partial(_in_ads, settings, lake)):
        for place in _lacking(lake, source):
            admit = admission.jobs if place.table == "jobs" else admission.rejects
            pieces = [admit(source, rows) for rows in found(place)]
            commit.land(lake, place, _key(lake, place), pieces, sum(map(len, pieces)))
        survey.commit(lake, source)


def _in_backup(lake: Lake, backup: Lake | None, place: Place) -> Iterator[pa.Table]:
    if not backup:
        return
    place = restoring.in_backup(lake, backup, place)
    if backup.is_current:
        yield from commit.rows_at(backup, place)
    elif place.table == "jobs" and (file := backup.file(place)).exists():
        yield from format_1.read(file, "jobs") if survey.is_readable_parquet(file) else ()


def _in_ads(settings: Settings, lake: Lake, place: Place) -> Iterator[pa.Table]:
    """The kept ads of that day's jobs, by the source's schedds."""
    if not (
        place.table == "jobs"
        and place.day
        and (schedds := kept_ads.own_schedds(lake, place.source))
    ):
        return
    attributes = settings.source(place.source).attributes
    for name in ad_store.days_that_may_hold(lake, {place.day}):
        for frame in ad_store.frames_of(lake, name):
            if frame.first_day > place.day.toordinal() + _LONGEST_STAY_DAYS:
                continue
            jobs = kept_ads.parsed_frame(frame, attributes)[2].jobs
            on_day = (
                tables.day_numbers(tables.record_times(jobs)) == (place.day - periods.EPOCH).days
            )
            jobs = jobs.filter(on_day & kept_ads.are_from(schedds, jobs))
            origin = {
                "file": pa.repeat(str(ad_store.file_of(lake, name)), len(jobs)).dictionary_encode(),
                "file_id": pa.repeat(catalog.stream_file().id, len(jobs)),
            }
            for column, values in origin.items():
                jobs = jobs.set_column(tables.JOBS.get_field_index(column), column, values)
            yield jobs


def _write_off(lake: Lake, source: str) -> list[Damage]:
    """Queries can go on, with these days as gaps. A later repair tries them again."""
    with manifest.editing(lake, source) as listing:
        listing.written_off = {table: dict(days) for table, days in listing.lacking.items()}
    counts = {each: listing.lacking[each.table][each.day_name] for each in _lacking(lake, source)}
    return [Damage(lake.file(p), f"lacks {survey.how_many(n)}", p) for p, n in counts.items()]
