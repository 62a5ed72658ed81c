"""Each source's ledgers of covered time, in the lake."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from corehours import periods
from corehours.coverage import pauses
from corehours.coverage.known import Coverage
from corehours.coverage.ledger import Ledger
from corehours.lake.layout import Lake

Ledgers = dict[str, Ledger]
"""By schedd. The name is empty for Grid Engine, and for a file that mixes schedds."""


def file_of(lake: Lake, source: str) -> Path:
    return lake.state_file("coverage", source)


def read_ledgers(lake: Lake, source: str) -> Ledgers:
    if not lake.is_current:
        from corehours.lake import migration

        return migration.ledgers_of(lake, source)
    return _loaded(lake.read_json(file_of(lake, source)) or {})


def _loaded(stored: dict[str, Any]) -> Ledgers:
    ledgers = {schedd: Ledger(**ledger) for schedd, ledger in stored.items()}
    for ledger in ledgers.values():
        ledger.forget_the_future(periods.now_ms())
    return ledgers


def read_coverage(lake: Lake, source: str) -> Coverage:
    return Coverage.of(read_ledgers(lake, source))


def read_pauses(lake: Lake, source: str) -> pauses.Pauses:
    return pauses.merged(*(ledger.pauses for ledger in read_ledgers(lake, source).values()))


@contextmanager
def editing_ledgers(lake: Lake, source: str) -> Iterator[Ledgers]:
    """A schedd that has no ledger yet gets one when it is asked for."""
    with lake.editing(file_of(lake, source)) as stored:
        ledgers = defaultdict(Ledger, _loaded(stored))
        yield ledgers
        stored.clear()
        stored.update({name: vars(ledger) for name, ledger in ledgers.items()})
