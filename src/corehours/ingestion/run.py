"""One ingest: read what is new, land it, and only then write down how far it got."""

import os
from collections.abc import Sequence

from corehours.config import Settings, StrPath
from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.core.periods import Period
from corehours.core.workers import thread_pool
from corehours.ingestion import adoption, checkpoints, live
from corehours.ingestion.files import listing
from corehours.ingestion.files.path_ingest import PathIngest, Run
from corehours.ingestion.landing import kept_ads, other_forms, repeats
from corehours.ingestion.landing.staging import Landing
from corehours.ingestion.naming import Naming, configured_sources
from corehours.ingestion.progress import Progress
from corehours.ingestion.reading import Reading
from corehours.ingestion.report import IngestResult
from corehours.lake import ad_store, failure_store, manifest, survey
from corehours.lake.damage import DamageError
from corehours.lake.places import RECORDS
from corehours.lake.sources import editing_state, read_state
from corehours.lake.writing import open_for_writing, writing_to
from corehours.schedulers import registry


def ingest(
    settings: Settings,
    paths: Sequence[StrPath] = (),
    source: str | None = None,
    period: Period | None = None,
    *,
    again: bool = False,
    zone: str = "",
    progress: Progress | None = None,
) -> IngestResult:
    """Lands what is new at `paths` or, without any, at the configured sources.

    An input that cannot be read is an error in the result, and the others still land. `period`
    limits what lands, and `again` ignores the checkpoints. `zone` is that of times with no offset.
    """
    configured = [] if paths else configured_sources(settings, source)
    _refuse_misplaced(settings, paths)
    roots = [(root, source) for root in dict.fromkeys(map(absolute, paths))]
    for root, _ in roots:
        listing.files_of(root)  # A mistyped PATH must not leave an empty lake behind.
    lake, result = open_for_writing(settings), IngestResult()
    result.warnings += lake.warnings
    configured = [
        each for each in configured if source or not read_state(lake, each.name).is_retired
    ]
    roots += [(path, each.name) for each in configured for path in each.path]
    with writing_to(settings.lake):
        adoption.move_newly_configured(settings, lake)
    with writing_to(settings.lake), lake.lock("upkeep", shared=True), thread_pool() as pool:
        naming = Naming(settings, lake)
        landing = Landing(lake, pool, result, settings.keep_ads_days)
        run = Run(lake, pool, naming, landing, progress or Progress(), result, period, again, zone)
        inputs = []
        for root, asked in roots:
            try:
                inputs.append(PathIngest(run, root, naming.wanted_for(root, asked)))
            except CorehoursError as error:
                result.fail(asked, error)
        _land(run, settings, inputs)
        # After the files, and one by one, so that a server that stalls holds up no other source.
        for each in configured:
            if scheduler := registry.of_live(each):
                for part in live.rounds(run, each, scheduler):
                    _land(run, settings, [part])
        kept_ads.expire(lake, settings.keep_ads_days)
        for each in configured:
            if failure := result.failed.get(each.name):
                failure_store.note(lake, each.name, "ingest", str(failure))
            else:
                failure_store.clear(lake, each.name, "ingest")
    return result


def _land(run: Run, settings: Settings, inputs: Sequence[PathIngest | live.LiveIngest]) -> None:
    """Reads the inputs, lands and commits their rows, and then records how far each was read."""
    run.landing.take((work for each in inputs for work in each.work()), run.period)
    run.naming.move_claimed()
    run.landing.finish()
    readings = [reading for each in inputs for reading in each.readings]
    _tidy(run, settings, readings)
    _commit(run, readings)
    for each in inputs:
        each.record()
    while run.given_up:
        checkpoints.uncover(run.lake, *run.given_up.popitem())


def _commit(run: Run, readings: Sequence[Reading]) -> None:
    """Brings the manifests and the index of ads up to what has landed."""
    lake, read = run.lake, {reading.source.name for reading in readings}
    if any(reading.scheduler.whole_ads() for reading in readings):
        ad_store.settle(lake)
        if run.again and (times := [time for reading in readings for time in reading.times]):
            kept_ads.drop_repeats(lake, periods.from_ms(min(times)).date())
    changed = read | {place.source for place in lake.touched}
    for source in sorted(changed.intersection(lake.source_names())):
        places = None
        if run.again or survey.was_copied(lake, source):
            listed = manifest.read(lake, source)
            places = [
                p for table in RECORDS for p in survey.all_places(lake, listed, table, source)
            ]
        if damage := survey.commit(lake, source, places):
            run.result.warnings.append(str(DamageError.of(damage)))
    lake.touched.clear()


def _refuse_misplaced(settings: Settings, paths: Sequence[StrPath]) -> None:
    """Raises for a PATH that is no file, but looks like a source's name or a period."""
    for word in map(str, paths):
        option = "--source" if word in settings.sources else periods.option_for(word)
        if option and not os.path.lexists(word):
            raise CorehoursError(f"There is no file named {word}. Did you mean {option} {word}?")


def absolute(path: StrPath) -> str:
    """A PATH as the lake stores it: absolute, with `~` expanded. `-` stays as it is."""
    return listing.STDIN if path == listing.STDIN else os.path.abspath(os.path.expanduser(path))


def _tidy(run: Run, settings: Settings, readings: Sequence[Reading]) -> None:
    """Removes the repeated rows that merging one day at a time cannot find."""
    lake = run.lake
    for name in run.result.sources.keys() & {reading.source.name for reading in readings}:
        report = run.result.of(name)
        arrivals = [reading.arrivals for reading in readings if reading.source.name == name]
        if partial_files := {file for each in arrivals for file in each.partial_files}:
            with editing_state(lake, name) as state:
                state.thin_files = sorted(partial_files.union(state.thin_files))
        _tidy_rare_cases(run, settings, name)
        own = [reading for reading in readings if reading.source.name == name]
        report.new_jobs -= other_forms.drop_spoilt(lake, name, own)
        is_insisted_on = run.again and bool(run.zone)
        report.new_jobs -= other_forms.drop_repeats(
            lake, name, own, run.result, is_insisted_on=is_insisted_on
        )
        report.new_jobs -= repeats.drop_other_copies(lake, run.pool, name, arrivals)
        report.new_jobs = max(report.new_jobs, 0)


def _tidy_rare_cases(run: Run, settings: Settings, name: str) -> None:
    """Retries rejects, and removes partial ads and rows that are in two sources.

    DuckDB is slow to load, so that happens only if there may be something to do.
    """
    lake, report, state = run.lake, run.result.of(name), read_state(run.lake, name)
    # The sources that may share jobs with the one that has the default name.
    names = [*settings.sources]
    if state.scheduler.dumps_windows:  # These overlap as a rule, whatever --source they were given.
        names += [each for each in lake.source_names() if each not in (*names, state.kind)]
    overlapping = [
        source
        for source in map(settings.source, names)
        if state.kind not in settings.sources
        and name in (source.name, state.kind)
        and read_state(lake, source.name).overlaps(read_state(lake, state.kind))
    ]
    if not (run.again or (report.records and (state.thin_files or overlapping))):
        return
    from corehours.ingestion.landing import tidying

    if run.again:
        tidying.retry_rejects(lake, settings.source(name), run.landing)
        run.landing.finish()
        tidying.drop_landed_rejects(lake, name)
    if state.thin_files:
        report.new_jobs -= tidying.drop_partial_ads(lake, name)
    for configured in overlapping:
        days = tidying.drop_rows_named_elsewhere(lake, state.kind, configured)
        report.new_jobs -= len(days)
        run.given_up.setdefault(state.kind, set()).update(filter(None, days))
