"""Brings into a workspace all of GRACC that a period's verdicts rest on."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from corehours import tables
from corehours.gracc.documents import Gracc, Search
from corehours.lake import query
from corehours.lake.layout import writing_to
from corehours.lake.sources import editing_state
from corehours.reconciliation.workspace import Workspace

_IDS_AT_ONCE = 200_000
_SAMPLE_DAYS = 24
_SAMPLE_PER_DAY = 40


class Pull:
    def __init__(self, work: Workspace, gracc: Gracc, location: str, given: Sequence[str]) -> None:
        """Unless probes are `given`, any that reports the source's jobs is one of its own."""
        self._work, self._gracc, self._location, self._given = work, gracc, location, given
        self._remembered = [] if given else work.state.probes.get(location, [])

    def documents(self) -> None:
        work = self._work
        self._find_probes()
        self._from_own_probes(work.probes)
        self._from_other_probes()
        self._from_own_probes(self._adopt_probes())
        work.run("unsettled")
        for batch in self._batches("unsettled_ids"):
            self._keep(Search(ids=batch["gracc_id"].to_pylist()))
        if work.ask("needs_other_days"):
            with work.lake.reading():
                work.run("other_days")
        for batch in self._batches("unanswered_ids"):
            self._keep(Search(ids=batch["gracc_id"].to_pylist(), quarantined=True), "quarantined")
        self._finish()

    def totals(self) -> None:
        work = self._work
        self._find_probes()
        search = Search(probes=work.probes, ended=work.period.milliseconds)
        work.run("gracc_totals", days=[total._asdict() for total in self._gracc.totals(search)])
        self._finish()

    def _find_probes(self) -> None:
        work = self._work
        self._add_probes(self._given or self._remembered[:1], self._remembered[1:])
        days = [day for day in work.lake.days("jobs", work.source.name) if day]
        # The sample does not depend on the period, so neither does the main probe.
        sampled = [] if self._given else days[:: -max(len(days) // _SAMPLE_DAYS, 1)]
        if work.has_entrypoint_history:  # Only days near the period are joined with its ads.
            sampled = sampled and work.period.days[:_SAMPLE_DAYS]
        with work.lake.reading():
            ids = work.column("sample", days=sampled, per_day=_SAMPLE_PER_DAY)
        if not work.probes:
            self._keep(Search(ids=ids))
            self._adopt_probes(among="sample")

    def _add_probes(self, main: Sequence[str], others: Sequence[str]) -> None:
        self._work.run("add_probes", probes=list(main), is_main=True)
        self._work.run("add_probes", probes=list(others), is_main=False)

    def _adopt_probes(self, among: str = "period") -> list[str]:
        found = [] if self._given else self._work.column("found_probes", among=among)
        main = int(not self._work.probes)
        self._add_probes(found[:main], found[main:])
        return found

    def _from_own_probes(self, probes: Sequence[str]) -> None:
        if probes:
            self._keep(Search(probes=probes, ended=self._work.period.milliseconds))

    def _from_other_probes(self) -> None:
        for batch in self._batches("period_ids"):
            first, last = pc.min(batch["earliest"]).as_py(), pc.max(batch["latest"]).as_py()
            if first is not None:
                days = (first - first % tables.DAY_MS, last - last % tables.DAY_MS + tables.DAY_MS)
                ids = batch["gracc_id"].to_pylist()
                self._keep(Search(ids=ids, other_than=self._work.probes, ended=days))

    def _finish(self) -> None:
        work = self._work
        probes = work.probes
        summary = (
            self._gracc.summary(Search(probes=probes, ended=work.period.milliseconds))
            if probes
            else None
        )
        if summary is not None:
            work.run("add_summary", rows=[row._asdict() for row in summary])
        if not self._given and set(probes) != set(self._remembered):
            with (
                writing_to(work.settings.lake),
                editing_state(work.lake, work.source.name) as state,
            ):
                known = state.probes.get(self._location, [])
                state.probes[self._location] = list(dict.fromkeys(known + probes))

    def _batches(self, transform: str) -> Iterator[pa.RecordBatch]:
        # A cursor of its own, since each batch leads to inserts.
        with self._work.database.cursor() as cursor:
            yield from query.relation(cursor, f"reconcile/{transform}").to_arrow_reader(
                _IDS_AT_ONCE
            )

    def _keep(self, search: Search, table: str = "pulled") -> None:
        for page in self._gracc.find(search):
            if page.num_rows:
                columns = self._work.database.table(table).columns
                self._work.database.from_arrow(page.select(columns)).insert_into(table)
