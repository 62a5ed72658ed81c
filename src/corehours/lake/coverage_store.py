"""Each source's ledgers of covered time, which are part of its manifest."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any

from corehours.core import periods
from corehours.core.periods import Period
from corehours.coverage import pauses
from corehours.coverage.known import Coverage
from corehours.coverage.ledger import Ledger
from corehours.lake import manifest
from corehours.lake.layout import Lake
from corehours.lake.places import day_named
from corehours.lake.sources import kept_since

Ledgers = dict[str, Ledger]
"""By schedd. The name is empty for Grid Engine, and for a file that mixes schedds."""


def read_ledgers(lake: Lake, source: str) -> Ledgers:
    """Less the days that have lost rows, and with where pruning ends."""
    if not lake.is_current:
        from corehours.lake import migration

        return migration.ledgers_of(lake, source)
    listing = manifest.read(lake, source)
    ledgers, since = _loaded(listing.coverage), kept_since(lake, source)
    lose_days(ledgers, (day_named(day) for days in listing.lacking.values() for day in days))
    for ledger in ledgers.values() if since > date.min else ():
        ledger.pruned_before = Period(since, since).milliseconds[0]
    return ledgers


def read_schedds(lake: Lake, source: str) -> set[str]:
    return set(filter(None, read_ledgers(lake, source)))


def lose_days(ledgers: Ledgers, days: Iterable[date | None]) -> None:
    lost = [run.milliseconds for run in periods.runs_of(set(filter(None, days)))]
    for ledger in ledgers.values():
        ledger.lose(lost)


def _loaded(stored: dict[str, Any]) -> Ledgers:
    ledgers = {schedd: Ledger(**ledger) for schedd, ledger in stored.items()}
    for ledger in ledgers.values():
        ledger.forget_the_future(periods.now_ms())
    return ledgers


def read_coverage(lake: Lake, source: str) -> Coverage:
    return Coverage.of(read_ledgers(lake, source))


def read_pauses(lake: Lake, source: str) -> pauses.Pauses:
    ledgers = manifest.cached(lake, source, "jobs").coverage.values()
    return pauses.merged(*(ledger["pauses"] for ledger in ledgers))


@contextmanager
def editing_ledgers(lake: Lake, source: str, *, commits: bool = False) -> Iterator[Ledgers]:
    """A schedd that has no ledger yet gets one when it is asked for.

    `commits` is for a change that a checkpoint is going to rest on.
    """
    with manifest.editing(lake, source) as listing:
        ledgers = defaultdict(Ledger, _loaded(listing.coverage))
        yield ledgers
        listing.coverage = {name: vars(ledger) for name, ledger in ledgers.items()}
        if commits:
            listing.add_commit()
