"""One source and period in a working database. All that is found stays there, for any process."""

from dataclasses import asdict
from functools import cached_property
from typing import Any

from corehours.config import Settings, Source
from corehours.errors import CorehoursError, nearest_name
from corehours.lake import query, views
from corehours.lake.layout import Lake
from corehours.lake.sources import read_state
from corehours.periods import Period
from corehours.reconciliation.coverage import Coverage


class Workspace:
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

    @cached_property
    def has_entrypoint_history(self) -> bool:
        """Whether the source's entrypoint has been read."""
        times = read_state(self.lake, self.source.via).times if self.source.via else []
        return bool(times)

    def load(self, *, hold_jobs: bool = True) -> None:
        name = self.source.name
        if self.state.kind == "htcondor-table":
            raise CorehoursError(
                f"Source {name!r} is a table without GlobalJobId, so its jobs cannot be matched. "
                "Ingest the history itself, or `condor_history -long`."
            )
        if self.source.via and self.state.kind == "htcondor":
            raise CorehoursError(f"`via` is for Grid Engine, and {name!r} is HTCondor. Remove it.")
        self.run("setup", users=list(self.source.users))
        with self.lake.reading():
            coverage = self._coverage_of(name)
            if self.has_entrypoint_history:
                coverage = coverage.shared_with(self._coverage_of(self.source.via))
                views.define_jobs(self.database, self.lake, self.source.via, name="entrypoint")
            views.define_jobs(self.database, self.lake, name)
            views.define_rejects(self.database, self.lake, name)
            self.run("records_via" if self.has_entrypoint_history else "records")
            self.run("period_jobs" if hold_jobs else "all_jobs")
            self.run("skips")
            self.run("history", **asdict(coverage), is_extract=not self.state.whole_history)
            if self.state.kind == "htcondor" and self.ask("only_routed_sources"):
                raise CorehoursError(
                    f"Source {name!r} holds only the sources of routed jobs, as an entrypoint's "
                    "history does. GRACC is sent the routed jobs: read the batch schedd's spool "
                    "(usually /var/lib/condor/spool) instead."
                )

    def refuse_unknown_users(self) -> None:
        """After a typo in `users` nothing would be expected of GRACC, and every day would pass."""
        with self.lake.reading():
            if not (self.source.users and self.ask("none_of_users")):
                return
            owners = dict(self.run("owners").fetchall())
        if not any(owners.values()):
            raise CorehoursError(
                f"`users` in [sources.{self.source.name}] matches none of the source's owners, so "
                f"no job would be checked. {nearest_name(self.source.users[0], owners)}"
            )

    def _coverage_of(self, name: str) -> Coverage:
        views.define_jobs(self.database, self.lake, name)
        return Coverage.of(self.database, read_state(self.lake, name))

    @cached_property
    def coverage(self) -> Coverage:
        return Coverage(*self.database.sql("SELECT first, last, gaps FROM history").fetchall()[0])

    @property
    def probes(self) -> list[str]:
        """The main ones first."""
        names = self.database.sql("SELECT probe FROM probes ORDER BY is_main DESC, probe")
        return [name for [name] in names.fetchall()]

    def has_table(self, name: str) -> bool:
        return bool(
            self.database.execute("FROM duckdb_tables() WHERE table_name = ?", [name]).fetchall()
        )

    @property
    def _parameters(self) -> dict[str, object]:
        return {
            "first_day": self.period.first,
            "last_day": self.period.last,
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
