"""Reads and edits each source's ledgers of covered time, which are part of its manifest."""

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
"""A source's ledgers by schedd. The name is empty for records of no schedd, or of several."""


def read_ledgers(lake: Lake, source: str) -> Ledgers:
    """A source's ledgers, with days that damage took rows from as lost, and pruned time marked."""
    if not lake.is_current:
        from corehours.lake import migration

        return migration.ledgers_of(lake, source)
    listing = manifest.read(lake, source)
    ledgers, since = _loaded(listing.coverage), kept_since(lake, source)
    lose_days(ledgers, (day_named(day) for days in listing.lacking.values() for day in days))
    if since > date.min:
        for ledger in ledgers.values():
            ledger.pruned_before = Period(since, since).milliseconds[0]
    return ledgers


def read_schedds(lake: Lake, source: str) -> set[str]:
    """The names of the schedds whose history a source holds."""
    return set(filter(None, read_ledgers(lake, source)))


def lose_days(ledgers: Ledgers, days: Iterable[date | None]) -> None:
    """Marks whole days as lost in each of the ledgers. None, for undated records, is passed over."""
    lost = [run.milliseconds for run in periods.runs_of(set(filter(None, days)))]
    for ledger in ledgers.values():
        ledger.lose(lost)


def _loaded(stored: dict[str, Any]) -> Ledgers:
    ledgers = {schedd: Ledger(**ledger) for schedd, ledger in stored.items()}
    for ledger in ledgers.values():
        ledger.forget_the_future(periods.now_ms())
    return ledgers


def read_coverage(lake: Lake, source: str) -> Coverage:
    """Which of a source's time is unknown, and why."""
    return Coverage.of(read_ledgers(lake, source))


def read_pauses(lake: Lake, source: str) -> pauses.Pauses:
    """The longest pause between a source's records on each day, over all its schedds."""
    ledgers = manifest.cached(lake, source, "jobs").coverage.values()
    return pauses.merged(*(ledger["pauses"] for ledger in ledgers))


@contextmanager
def editing_ledgers(lake: Lake, source: str, *, commits: bool = False) -> Iterator[Ledgers]:
    """Yields a source's ledgers to change in place, and then stores them.

    A schedd that has no ledger yet gets one when it is asked for. `commits` adds a commit to the
    manifest, for a change that a checkpoint is going to rest on.
    """
    with manifest.editing(lake, source) as listing:
        ledgers = defaultdict(Ledger, _loaded(listing.coverage))
        yield ledgers
        listing.coverage = {name: vars(ledger) for name, ledger in ledgers.items()}
        if commits:
            listing.add_commit()
