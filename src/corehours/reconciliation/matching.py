"""One source's jobs and GRACC's documents, gathered into a database and set against each other."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corehours import periods, tables
from corehours.config import Settings, Source
from corehours.errors import CorehoursError
from corehours.gracc.documents import Gracc, Search
from corehours.lake import query
from corehours.lake.layout import Lake
from corehours.lake.sources import read_state
from corehours.periods import Period
from corehours.reconciliation.coverage import Coverage

_IDS_AT_ONCE = 200_000
_SAMPLE_DAYS = 24
_SAMPLE_PER_DAY = 40


class Matching:
    """Its steps run in the order in which they stand here. All that they find is in the database,
    so each can run in another process."""

    def __init__(
        self,
        database: query.Connection,
        lake: Lake,
        settings: Settings,
        source: Source,
        period: Period,
    ) -> None:
        self.database, self.lake, self.settings = database, lake, settings
        self.source, self.period = source, period
        self.state = read_state(lake, source.name)

    def load(self) -> None:
        name = self.source.name
        if self.state.kind == "htcondor-table":
            raise CorehoursError(
                f"Source {name!r} is a table without GlobalJobId, so its jobs cannot be matched. "
                "Ingest the history itself, or `condor_history -long`."
            )
        self.run("setup", users=list(self.source.users))
        with self.lake.reading():
            query.define_jobs(self.database, self.lake, name)
            query.define_rejects(self.database, self.lake, name)
            self.run("records")
            self.run("local")
            coverage = Coverage.of(self.database, self.state)
            self.run("history", **asdict(coverage), is_extract=not self.state.whole_history)
            if self._ask("only_routed_sources"):
                raise CorehoursError(
                    f"Source {name!r} holds only the sources of routed jobs, as an entrypoint's "
                    "history does. GRACC is sent the routed jobs: read the batch schedd's spool "
                    "(usually /var/lib/condor/spool) instead."
                )

    @cached_property
    def coverage(self) -> Coverage:
        return Coverage(*self.database.sql("SELECT first, last, gaps FROM history").fetchall()[0])

    @property
    def probes(self) -> list[str]:
        """The main ones first."""
        names = self.database.sql("SELECT probe FROM probes ORDER BY is_main DESC, probe")
        return [name for [name] in names.fetchall()]

    def run(self, transform: str, **parameters: object) -> query.Connection:
        days = {"first_day": self.period.first, "last_day": self.period.last}
        return query.run(self.database, f"reconcile/{transform}", **days, **parameters)

    def column(self, transform: str, **parameters: object) -> list[Any]:
        return [value for value, *_ in self.run(transform, **parameters).fetchall()]

    def _ask(self, transform: str) -> bool:
        return bool(self.column(transform)[0])

    def pull(self, gracc: Gracc, given: Sequence[str], remembered: Sequence[str]) -> None:
        """Unless probes are `given`, any that reports the source's jobs is one of its own."""
        self._add_probes(given or remembered[:1], remembered[1:] if not given else [])
        days = [day for day in self.lake.days("jobs", self.source.name) if day]
        # The sample does not depend on the period, so neither does the main probe.
        sampled = [] if given else days[:: -max(len(days) // _SAMPLE_DAYS, 1)]
        with self.lake.reading():
            sample = self.column("sample", days=sampled, per_day=_SAMPLE_PER_DAY)
        self._pull_period(gracc, self.probes)
        if not self.probes:
            self._keep(gracc.find(Search(ids=sample)))
            self._adopt_probes(gracc)
        self._pull_from_other_probes(gracc)
        if not given:
            self._adopt_probes(gracc)
        self._pull_other_days(gracc)

    def _add_probes(self, main: Sequence[str], others: Sequence[str]) -> None:
        self.run("add_probes", probes=list(main), is_main=True)
        self.run("add_probes", probes=list(others), is_main=False)

    def _adopt_probes(self, gracc: Gracc) -> None:
        found, main = self.column("found_probes"), int(not self.probes)
        self._pull_period(gracc, found)
        self._add_probes(found[:main], found[main:])

    def _pull_period(self, gracc: Gracc, probes: Sequence[str]) -> None:
        if probes:
            self._keep(gracc.find(Search(probes=probes, ended=self.period.milliseconds)))

    def _pull_from_other_probes(self, gracc: Gracc) -> None:
        for batch in self._batches("period_ids"):
            first, last = pc.min(batch["earliest"]).as_py(), pc.max(batch["latest"]).as_py()
            if first is not None:
                days = (first - first % tables.DAY_MS, last - last % tables.DAY_MS + tables.DAY_MS)
                ids = batch["gracc_id"].to_pylist()
                self._keep(gracc.find(Search(ids=ids, other_than=self.probes, ended=days)))

    def _pull_other_days(self, gracc: Gracc) -> None:
        self.run("unsettled")
        for batch in self._batches("unsettled_ids"):
            self._keep(gracc.find(Search(ids=batch["gracc_id"].to_pylist())))
        if self._ask("needs_other_days"):
            with self.lake.reading():
                self.run("other_days")

    def _batches(self, transform: str) -> Iterable[pa.RecordBatch]:
        # A cursor of its own, since each batch leads to inserts.
        with self.database.cursor() as cursor:
            yield from query.relation(cursor, f"reconcile/{transform}").to_arrow_reader(
                _IDS_AT_ONCE
            )

    def _keep(self, pages: Iterable[pa.Table]) -> None:
        for page in pages:
            if page.num_rows:
                self.database.register("page", page)
                self.database.execute("INSERT INTO pulled BY NAME FROM page")

    def match(self, now: datetime) -> None:
        self.run("documents")
        for own in (True, False):
            for likeness in ("all", "end", "start", "id"):
                if (own and likeness == "all") or own in self.column("open_documents"):
                    self.run("pair", own=own, likeness=likeness)
        self.run(
            "causes",
            pending_since=periods.to_ms(now - timedelta(hours=self.settings.gracc.lag_hours)),
            uncovered=self.coverage.uncovered,
        )
        self.run("entries")
