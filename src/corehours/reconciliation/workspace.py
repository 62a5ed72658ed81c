"""One source and period in a working database. All that is found stays there, for any process."""

from dataclasses import asdict, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from corehours.config import Settings, Source
from corehours.core import periods, spans
from corehours.core.errors import CorehoursError, nearest_name
from corehours.core.periods import Period
from corehours.coverage.known import Coverage
from corehours.lake import query, views
from corehours.lake.coverage_store import Ledgers, lose_days, read_ledgers
from corehours.lake.damage import Damage
from corehours.lake.description import read_description
from corehours.lake.forgotten import Forgotten, is_pattern
from corehours.lake.layout import Lake
from corehours.lake.sources import kept_since, read_state
from corehours.reconciliation import entrypoint


class Workspace:
    def __init__(
        self,
        database: query.Connection,
        lake: Lake,
        settings: Settings,
        source: Source,
        period: Period,
        *,
        with_undated: bool = False,
    ) -> None:
        """`with_undated` takes in the jobs that have no day too."""
        self.database, self.lake, self.settings = database, lake, settings
        self.source, self.period, self._with_undated = source, period, with_undated
        self.state = read_state(lake, source.name)
        self.schedds: list[str] = []

    @cached_property
    def has_entrypoint_history(self) -> bool:
        """Whether the source's entrypoint has been read."""
        times = read_state(self.lake, self.source.via).times if self.source.via else []
        return bool(times)

    @property
    def reported_source(self) -> str:
        """The source whose job ids GRACC is sent."""
        return self.source.via if self.has_entrypoint_history else self.source.name

    @property
    def _clusters(self) -> list[str]:
        """All the sources behind this one's entrypoint."""
        return [
            name for name, each in self.settings.all_sources.items() if each.via == self.source.via
        ]

    @property
    def may_have_local_users(self) -> bool:
        has_no_sign_of_grid_jobs = self.state.kind == "gridengine" or self.has_table("hosted_pool")
        return has_no_sign_of_grid_jobs and not self.source.users

    def load(self, *, hold_jobs: bool = True) -> None:
        name = self.source.name
        if self.state.kind == "htcondor-table":
            raise CorehoursError(
                f"Source {name!r} is a table without GlobalJobId, so its jobs cannot be matched. "
                "Ingest the history itself, or `condor_history -long`."
            )
        if self.source.via and self.state.kind == "htcondor":
            raise CorehoursError(f"`via` is for Grid Engine, and {name!r} is HTCondor. Remove it.")
        query.run(self.database, "lake/vo_names")
        self.run("setup", users=list(self.source.users))
        # Coverage is written after its rows and read before them, so it never claims too much.
        clusters = self._clusters if self.has_entrypoint_history else []
        ledgers = {
            each: read_ledgers(self.lake, each) for each in {self.reported_source, name, *clusters}
        }
        with self.lake.reading():
            damage = self._define("jobs", [self.reported_source], "reported_jobs")
            if clusters:
                damage += self._define("jobs", clusters, "cluster_jobs")
            for each in dict.fromkeys((self.reported_source, name)):
                damage += self._place_rejects(each)
            self._load_coverage(ledgers, set(damage))
            if clusters:
                entrypoint.link_lines_to_ads(self.database, self._parameters)
            self.run("records_via" if self.has_entrypoint_history else "records")
            self.run("period_jobs" if hold_jobs else "all_jobs")
            if self.state.kind == "htcondor" and self.ask("only_routed_sources"):
                raise CorehoursError(
                    f"Source {name!r} holds only the sources of routed jobs, as an entrypoint's "
                    "history does. GRACC is sent the routed jobs: read the batch schedd's spool "
                    "(usually /var/lib/condor/spool) instead."
                )

    def _define(self, table: str, sources: list[str], name: str = "") -> list[Damage]:
        near = self.period.widened(periods.DAY)
        return views.define_undamaged(self.database, self.lake, table, sources, near, name=name)

    def _load_coverage(self, ledgers: dict[str, Ledgers], damage: set[Damage]) -> None:
        """A damaged day gets no verdict, and is a gap to the days around it."""
        for file, problem, place in sorted(damage):
            assert place
            lose_days(ledgers[place.source], [place.day])
            self.database.execute(
                "INSERT INTO damage VALUES (?, ?, ?)", [place.day, str(file), problem]
            )
        self.schedds = [schedd for schedd in ledgers[self.reported_source] if schedd]
        coverage = Coverage.of(ledgers[self.reported_source])
        if self.has_entrypoint_history:
            coverage = coverage.shared_with(Coverage.of(ledgers[self.source.name]))
            for other in self._clusters:  # A document may be that of a job on any of them.
                unknown = Coverage.of(ledgers[other]).unknown
                coverage = replace(coverage, unknown=spans.union([*coverage.unknown, *unknown]))
        self.run("history", **asdict(coverage))

    def _place_rejects(self, source: str) -> list[Damage]:
        """Leaves `jobs` as that source's."""
        if source == self.reported_source:
            self.database.execute("CREATE OR REPLACE VIEW jobs AS FROM reported_jobs")
        else:
            views.define_undamaged(self.database, self.lake, "jobs", [source])
        damage = self._define("rejects", [source])
        if self.database.execute("FROM rejects LIMIT 1").fetchall():
            first, last = self.period.first, self.period.last
            days = [day for day in self.lake.days("jobs", source) if day]
            since = max((day for day in days if day < first), default=periods.EPOCH)
            until = min((day for day in days if day > last), default=last)
            self.run("unreadable", since=since, until=until)
        return damage

    @property
    def damage(self) -> list[tuple[date, Damage]]:
        """That of the period's days."""
        found = self.database.execute("FROM damage WHERE day IS NOT NULL").fetchall()
        first, last = self.period.first, self.period.last
        return [(day, Damage(Path(file), why)) for day, file, why in found if first <= day <= last]

    @property
    def kept_since(self) -> date:
        return max(kept_since(self.lake, name) for name in (self.source.name, self.reported_source))

    def refuse_unknown_users(self) -> None:
        """After a typo in `users` nothing would be expected of GRACC, and every day would pass."""
        with self.lake.reading():
            if not self.source.users or self.ask("has_job_of_users"):
                return
            owners = dict(self.run("owners").fetchall())
        if owners and not any(owners.values()):
            raise CorehoursError(
                f"`users` in [sources.{self.source.name}] matches none of the source's owners, so "
                f"no job would be checked. {nearest_name(self.source.users[0], owners)}"
            )

    def refuse_doubt_of_the_forgotten(self) -> None:
        for person in Forgotten(read_description(self.lake).forgotten).people:
            untried = set(filter(is_pattern, self.source.users)) - {"*", *person.tried}
            if untried and person.stand_in not in self.source.users:
                with self.lake.reading():
                    has_jobs = self.column("has_job_of", owner=person.stand_in)[0]
                if has_jobs:
                    raise CorehoursError(
                        f"`users` in [sources.{self.source.name}] has {min(untried)!r}, which is newer "
                        f"than the forgetting of {person.stand_in}, so it is not known whether they match. "
                        "Run `corehours lake forget` with their name once more."
                    )

    @cached_property
    def coverage(self) -> Coverage:
        return Coverage(**query.rows(self.database.execute("FROM history"))[0])

    @cached_property
    def probes(self) -> dict[date, list[str]]:
        """Those that count on each day, the main one first."""
        by_day = (
            "SELECT day, list(probe ORDER BY rank) FROM day_probes WHERE is_active GROUP BY day"
        )
        return dict(self.database.execute(by_day).fetchall())

    def has_table(self, name: str) -> bool:
        return bool(
            self.database.execute("FROM duckdb_tables() WHERE table_name = ?", [name]).fetchall()
        )

    @property
    def _parameters(self) -> dict[str, object]:
        return {
            "first_day": self.period.first,
            "last_day": self.period.last,
            "with_undated": self._with_undated,
            "source": self.source.name,
            "site": self.source.site,
            "clock_tolerance": self.source.clock_tolerance_seconds,
        }

    def run(self, transform: str, **parameters: object) -> query.Connection:
        return query.run(self.database, f"reconcile/{transform}", **self._parameters, **parameters)

    def table(self, transform: str, **parameters: object) -> Any:
        """The answer in Arrow."""
        return query.relation(
            self.database, f"reconcile/{transform}", **parameters
        ).to_arrow_table()

    def column(self, transform: str, **parameters: object) -> list[Any]:
        return [value for value, *_ in self.run(transform, **parameters).fetchall()]

    def ask(self, transform: str) -> bool:
        return bool(self.column(transform)[0])
