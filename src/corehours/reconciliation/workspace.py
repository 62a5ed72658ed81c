"""One source and period in a working database. All that is found stays there, for any process."""

import re
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from corehours.config import Settings, Source
from corehours.core import resources
from corehours.core.periods import Period
from corehours.coverage.known import Coverage
from corehours.lake import query
from corehours.lake.damage import Damage
from corehours.lake.layout import Lake
from corehours.lake.sources import kept_since, read_state
from corehours.schedulers.registry import ENTRYPOINT
from corehours.schedulers.scheduler import Ids, Scheduler


@dataclass(frozen=True)
class Plan:
    """What a check compares. The pull settles it, and later steps read it from the table `plan`."""

    compares: Literal["jobs", "totals", "nothing"]
    """`nothing` is for a question about a job that GRACC knows only by another id."""
    lacks_entrypoint: bool
    """Whether GRACC knows the jobs only by the ids of an entrypoint that there is no history of."""
    is_hosted_pool: bool = False
    """Whether that is so of a schedd's jobs, as opposed to a cluster's."""
    is_matched: bool = False

    @property
    def pairs_by_times(self) -> bool:
        """Whether jobs are compared though no id joins them to their documents."""
        return self.lacks_entrypoint and self.compares == "jobs"


@cache
def _transforms() -> dict[str, str]:
    """The files of transforms/reconcile by their names, without their stage and number."""
    files = (resources.folder("transforms") / "reconcile").glob("*/*.sql")
    return {f.stem.partition("_")[2]: f"reconcile/{f.parent.name}/{f.stem}" for f in files}


def _job_id_rule(ids: Ids) -> dict[str, str]:
    groups = range(1, re.compile(ids.job_id).groups + 1)
    return {"pattern": f"^{ids.job_id}$", "groups": "".join(f"\\{group}" for group in groups)}


class Workspace:
    """Runs the files of transforms/reconcile for one source and period, and reads what they made."""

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
        self.run("variables", rules=self._rules())

    def _rules(self) -> dict[str, object]:
        own, reported = self.state.scheduler, self.reported_scheduler
        return {
            "id_prefix": reported.ids.prefix,
            "id_separator": reported.ids.separator,
            "unique_ids": reported.ids.unique,
            "job_id": _job_id_rule(reported.ids),
            "entrypoint_job_id": _job_id_rule(ENTRYPOINT.ids),
            "match_by_number": reported.ids.match_by_number,
            "probe_sends_gpus": reported.probe_sends_gpus,
            "probe_sends_a_core": reported.probe_sends_a_core,
            "wall_omits_suspension": own.wall_omits_suspension,
            "final_codes": list(own.final_codes),
            "spooled_dirs": ENTRYPOINT.spooled_dirs,
            "entrypoint_probe": ENTRYPOINT.entrypoint_probe,
            "access_point_probe": ENTRYPOINT.access_point_probe,
        }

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
    def reported_scheduler(self) -> Scheduler:
        """That source's scheduler."""
        has_own_ids = self.state.kind and not self.has_entrypoint_history
        return self.state.scheduler if has_own_ids else ENTRYPOINT

    @property
    def is_cluster(self) -> bool:
        """Whether the source's scheduler is one that an entrypoint hands jobs to under new ids."""
        return bool(self.state.scheduler.blahp_name)

    @property
    def may_have_local_users(self) -> bool:
        """Whether neither the records nor the config say which jobs came from the grid."""
        return (self.is_cluster or self.plan.is_hosted_pool) and not self.source.users

    @property
    def kept_since(self) -> date:
        """The first day that has not been pruned, at the source or at its entrypoint."""
        return max(kept_since(self.lake, name) for name in (self.source.name, self.reported_source))

    @property
    def plan(self) -> Plan:
        """What is compared. It is there once the source has been loaded."""
        return Plan(**self.rows("plan")[0])

    @property
    def damage(self) -> list[tuple[date, Damage]]:
        """The damaged files of the period's days."""
        found = self.database.execute("FROM damage WHERE in_period(day)").fetchall()
        return [(day, Damage(Path(file), problem)) for day, file, problem in found]

    @cached_property
    def coverage(self) -> Coverage:
        """The time that the history covered when its jobs were loaded."""
        return Coverage(**self.rows("coverage")[0])

    @cached_property
    def reported_coverage(self) -> Coverage:
        """The same for the history whose ids GRACC is sent: behind an entrypoint, that alone."""
        return Coverage(**self.rows("reported_coverage")[0])

    @cached_property
    def probes(self) -> dict[date, list[str]]:
        """The probes that count on each day, the main one first."""
        by_day = (
            "SELECT day, list(probe ORDER BY rank) FROM day_probes WHERE is_active GROUP BY day"
        )
        return dict(self.database.execute(by_day).fetchall())

    def _bound(self, parameters: dict[str, object]) -> dict[str, object]:
        return {
            "first_day": self.period.first,
            "last_day": self.period.last,
            "source": self.source.name,
            "site": self.source.site,
            "clock_tolerance": self.source.clock_tolerance_seconds,
            **parameters,
        }

    def run(self, transform: str, **parameters: object) -> query.Connection:
        """Runs a file by its name alone, such as `books`."""
        return query.run(self.database, _transforms()[transform], **self._bound(parameters))

    def table(self, transform: str, **parameters: object) -> pa.Table:
        """A file's answer, in Arrow."""
        answer = query.relation(self.database, _transforms()[transform], **self._bound(parameters))
        return answer.to_arrow_table()

    def column(self, transform: str, **parameters: object) -> list[Any]:
        """The first column of a file's answer."""
        return [value for value, *_ in self.run(transform, **parameters).fetchall()]

    def rows(self, name: str) -> list[query.Row]:
        """All of a table or view that an earlier file has made."""
        return query.rows(self.database.execute("FROM query_table(?)", [name]))

    def row(self, name: str) -> tuple[Any, ...]:
        """The values of such a view that has one row."""
        [only] = self.database.execute("FROM query_table(?)", [name]).fetchall()
        return only

    def is_true(self, name: str) -> bool:
        """The answer of such a view that asks a question."""
        return bool(self.row(name)[0])
