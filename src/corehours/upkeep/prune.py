"""`lake prune`: takes out the records before a day. Verdicts, sign-offs and events stay."""

import shutil
from datetime import date

import pyarrow as pa

from corehours.config import Settings
from corehours.core import periods, tables
from corehours.core.errors import CorehoursError
from corehours.core.periods import Period
from corehours.core.tables import Mask
from corehours.ingestion.landing import kept_ads
from corehours.ingestion.landing.admission import latest_times
from corehours.ingestion.progress import Progress
from corehours.lake import ad_store, commit, manifest, survey
from corehours.lake.description import editing_description
from corehours.lake.layout import Lake
from corehours.lake.places import PRUNED
from corehours.lake.sources import chosen_names, editing_state
from corehours.lake.writing import writing
from corehours.upkeep.sources import Holding, holding


def what_goes(lake: Lake, source: str | None, before: date) -> list[Holding]:
    """What each source holds from before that day."""
    if before > periods.now().date():
        raise CorehoursError(
            f"{before} is in the future, so new records would go too. Give an earlier day."
        )
    return [holding(lake, name, before - periods.DAY) for name in chosen_names(lake, source)]


def prune(settings: Settings, source: str | None, before: date, progress: Progress) -> None:
    """Removes the records and kept ads from before that day, and bars them from later ingests."""
    with writing(settings, alone=True) as lake:
        names, start = chosen_names(lake, source), Period(before, before).milliseconds[0]
        schedds = kept_ads.own_schedds(lake, source) if source else None
        # First, so that after a crash the days that are half gone are not taken for whole.
        if not source:
            with editing_description(lake) as description:
                description.pruned_before = max(description.pruned_before, str(before))
        progress.expected += len(names)
        for name in names:
            with editing_state(lake, name) as state:
                state.pruned_before = max(state.pruned_before, str(before))
                state.times = [max(time, start) for time in state.times if state.times[-1] >= start]
            for table in PRUNED:
                listing = manifest.read(lake, name, table)
                places = survey.all_places(lake, listing, table, name)
                old = [each for each in places if each.day and each.day < before]
                if table == "rejects" and old and old[-1].day == before - periods.DAY:
                    commit.drop(lake, old.pop(), lambda rows: latest_times(rows) < start)
                manifest.remove(lake, old)
                for folder in lake.root.glob(f"damaged/**/{table}/source={name}/day=*"):
                    if folder.name < f"day={before}":
                        shutil.rmtree(folder)
            progress.advance(1)

        def is_pruned(jobs: pa.Table) -> Mask:
            is_old: Mask = tables.record_times(jobs) < start
            return is_old if schedds is None else is_old & kept_ads.are_from(schedds, jobs)

        if not source:
            ad_store.forget_before(lake, before)
        frames = (frame for day in ad_store.index(lake) for frame in ad_store.frames_of(lake, day))
        if any(frame.first_day <= before.toordinal() for frame in frames):
            kept_ads.drop(lake, is_pruned)
