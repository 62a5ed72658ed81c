"""Stage 2: brings into a workspace all of GRACC that a period's verdicts rest on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from corehours.core.periods import DAY_MS, HOUR_MS, Period
from corehours.core.spans import Span
from corehours.gracc.documents import HOURLY, Gracc, Search
from corehours.lake import scrubbing
from corehours.lake.description import read_description
from corehours.lake.forgotten import Forgotten
from corehours.lake.sources import editing_state
from corehours.lake.writing import writing_to
from corehours.reconciliation.workspace import Workspace
from corehours.schedulers.registry import ENTRYPOINT

_IDS_AT_ONCE = 200_000
_SAMPLE_DAYS = 24
_SAMPLE_PER_DAY = 40
FARTHEST_DAYS = 93
"""A document that is dated further from its job than this is a finding on its own day."""
_OWNER_DAYS = 7
"""An owner whom GRACC credits within this many days of a job is known to the probe."""


class Pull:
    """Finds the source's probes, and fetches what they sent."""

    def __init__(
        self,
        work: Workspace,
        gracc: Gracc,
        location: str,
        given: Sequence[str],
        schedds: Sequence[str],
        *,
        remembers: bool = True,
    ) -> None:
        """Unless probes are `given`, any that reports the source's jobs is one of its own."""
        self._work, self._gracc, self._location, self._given = work, gracc, location, given
        self._schedds = list(schedds)
        self._in_period = Search(ended=work.period.milliseconds)
        self._usual, self._remembers = list(given), remembers
        self._forgotten = Forgotten(read_description(work.lake).forgotten)

    def documents(self, asked_for: Sequence[str] = (), *, with_undated: bool = False) -> None:
        """Fetches the documents. The job numbers `asked_for` are looked for on other days too."""
        work = self._work
        self._find_usual_probes()
        for search in self._own_and_other_probes(self._in_period):
            self._keep(search)
        probes = self._settle_probes()
        if unusual := [probe for probe in probes if probe not in self._usual]:
            self._keep(replace(self._in_period, probes=unusual))
        work.run("documents")
        work.run("unsettled", asked_for=list(asked_for))
        self._look_on_other_days(with_undated=with_undated)
        self._summary_of_documents()

    def documents_within(self, wanted: Sequence[Span]) -> None:
        """Fetches all that the usual probes date in these spans, and looks for no id."""
        for since, until in wanted:
            self._keep(Search(self._usual, ended=(since, until)))
        self._work.run("origins", schedds=[])
        self._work.run("documents")
        self._summary_of_documents()

    def _summary_of_documents(self) -> None:
        work = self._work
        probes, first, last = work.row("summary_days")
        search = Search(probes=sorted(probes or ()), ended=Period(first, last).milliseconds)
        may_correct = self._summary(search) and work.is_true("has_wrong_names")
        self._find_corrections(self._gracc.hourly(search) if may_correct else HOURLY.empty_table())

    def probes_only(self) -> list[str]:
        """Fetches only what says which jobs are expected. Returns the probes."""
        self._find_usual_probes()
        return self._settle_probes()

    def totals(self) -> None:
        """Fetches GRACC's sums for each hour."""
        work = self._work
        self._summary(replace(self._in_period, probes=self.probes_only()))
        # With the next hour, in which an entrypoint sees the jobs that ended just before midnight.
        start, end = work.period.milliseconds
        searches = [Search(self._usual, ended=(start, end + HOUR_MS))]
        if not work.plan.lacks_entrypoint:
            with work.lake.reading():
                ended = work.row("expected_ends")
            searches = self._own_and_other_probes(Search(ended=ended))
        hourly = pa.concat_tables([HOURLY.empty_table(), *map(self._gracc.hourly, searches)])
        self._find_corrections(hourly)
        work.database.register("hourly", hourly)
        work.run("gracc_totals")

    def _find_usual_probes(self) -> None:
        """By a sample of the whole history, so that the period has no say in them."""
        work = self._work
        days = [day for day in work.lake.days("jobs", work.reported_source) if day]
        sampled = days[:: -max(len(days) // _SAMPLE_DAYS, 1)]
        with work.lake.reading():
            ids = work.column("sample", days=sampled, per_day=_SAMPLE_PER_DAY)
        if not self._given:
            self._keep(self._of_ids(ids, self._around("sample_ends")), "sample_documents")
            self._usual = self._remember([row["probe"] for row in work.rows("sample_probes")])
        work.run("usual_probes", probes=self._usual, is_given=bool(self._given))

    def _remember(self, found: list[str]) -> list[str]:
        """If GRACC has none of the sample any more, the probes that it once had stand in."""
        work = self._work
        before = work.state.probes.get(self._location, [])
        if found and found != before and self._remembers:
            with (
                writing_to(work.settings.lake),
                editing_state(work.lake, work.source.name) as state,
            ):
                state.probes[self._location] = found
        return found or before

    def _own_and_other_probes(self, when: Search) -> list[Search]:
        """All that the usual probes sent, and what any other sent from the same schedds or hosts."""
        with self._work.lake.reading():
            origins = self._work.column("origins", schedds=self._schedds)
        own = replace(when, probes=self._usual)
        others = replace(when, origins=origins, other_than=self._usual)
        return [search for search in (own, others) if search.probes or search.origins]

    def _settle_probes(self) -> list[str]:
        """Works out each day's probes, and with them which jobs are expected. Returns them all."""
        work = self._work
        with work.lake.reading():
            probes = work.column("day_probes")
            # Nothing in a hosted pool's own ads says which jobs came from the grid; `users` does.
            has_own_ads = not (work.is_cluster or work.plan.is_hosted_pool)
            if has_own_ads and not all(p.startswith(ENTRYPOINT.access_point_probe) for p in probes):
                work.run("behind_entrypoint", days_either_side=_OWNER_DAYS)
            work.run("local")
            needs_owners = work.may_have_local_users or work.is_true("needs_owners")
        if probes and needs_owners:
            start, end = work.period.milliseconds
            ended = start - _OWNER_DAYS * DAY_MS, end + _OWNER_DAYS * DAY_MS
            credited = self._gracc.credited(Search(probes, ended=ended))
            work.database.register("credited", scrubbing.owners(self._forgotten, credited))
            work.run("credited_owners", days_either_side=_OWNER_DAYS)
        return probes

    def _look_on_other_days(self, *, with_undated: bool) -> None:
        work = self._work
        ended = self._around("unsettled_ends")
        if sum(self._keep(self._of_ids(ids, ended)) for ids in self._batches("unsettled")):
            work.run("documents")
        if work.is_true("needs_other_days"):
            with work.lake.reading():
                work.run("local_rows_of_other_days", with_undated=with_undated)
        work.run("unanswered")
        for ids in self._batches("unanswered"):
            self._keep(replace(self._of_ids(ids), quarantined=True), "quarantined")

    def _of_ids(self, ids: Sequence[str], ended: tuple[int, int] | None = None) -> Search:
        shape = self._work.reported_scheduler.ids
        if not shape.match_by_number:
            return Search(ids=ids, ended=ended)
        return Search(origins=[shape.prefix], numbers=list(map(shape.number_in, ids)), ended=ended)

    def _around(self, view: str) -> tuple[int, int]:
        """The months in which to look for jobs that should have ended between two times."""
        first, last = self._work.row(view)
        return max(first - FARTHEST_DAYS * DAY_MS, 0), last + FARTHEST_DAYS * DAY_MS

    def _summary(self, search: Search) -> bool:
        """Returns whether GRACC has summaries."""
        if not search.probes or (summary := self._gracc.summary(search)) is None:
            return False
        self._work.run("summary", rows=[row._asdict() for row in summary])
        return True

    def _find_corrections(self, hourly: pa.Table) -> None:
        self._work.database.register("raw_names", hourly)
        self._work.run("corrected_names")

    def _batches(self, table: str) -> Iterator[list[str]]:
        # A cursor of its own, since each batch leads to inserts.
        with self._work.database.cursor() as cursor:
            for batch in cursor.table(table).to_arrow_reader(_IDS_AT_ONCE):
                yield batch["gracc_id"].to_pylist()

    def _keep(self, search: Search, table: str = "pulled") -> int:
        """Returns how many documents it found."""
        database, found = self._work.database, 0
        for page in self._gracc.find(search):
            if page.num_rows:
                wanted = self._with_compared_ids(page).select(database.table(table).columns)
                database.from_arrow(scrubbing.owners(self._forgotten, wanted)).insert_into(table)
                found += page.num_rows
        return found

    def _with_compared_ids(self, page: pa.Table) -> pa.Table:
        if not self._work.reported_scheduler.ids.match_by_number:
            return page.append_column("global_id", pa.nulls(page.num_rows, pa.string()))
        self._work.database.register("page", page)
        return self._work.table("compared_ids")
