"""Stage 1: brings a source's jobs, rejects and coverage into a workspace."""

from bisect import bisect_right
from dataclasses import asdict, replace

from corehours.core import periods, spans
from corehours.core.errors import CorehoursError, nearest_name
from corehours.coverage.known import Coverage
from corehours.lake import query, views
from corehours.lake.coverage_store import Ledgers, lose_days, read_ledgers
from corehours.lake.damage import Damage
from corehours.lake.description import read_description
from corehours.lake.forgotten import Forgotten, is_pattern
from corehours.reconciliation import entrypoint
from corehours.reconciliation.workspace import Plan, Workspace


def load(work: Workspace, plan: Plan, *, with_undated: bool = False) -> list[str]:
    """Returns the schedds whose ids GRACC is sent. `with_undated` takes in jobs that have no day."""
    _refuse_unmatchable(work)
    query.run(work.database, "lake/vo_names")
    work.run("working_tables", plan=asdict(plan), users=list(work.source.users))
    work.run("macros")
    clusters = _clusters(work)
    # Coverage is written after its rows and read before them, so it never claims too much.
    names = {work.reported_source, work.source.name, *clusters}
    ledgers = {name: read_ledgers(work.lake, name) for name in names}
    with work.lake.reading():
        _lose_damaged_days(work, ledgers, set(_define_views(work, clusters)))
        reported = Coverage.of(ledgers[work.reported_source])
        shared = _shared_coverage(work, reported, ledgers, clusters)
        work.run("coverage", shared=asdict(shared), reported=asdict(reported))
        if clusters:
            entrypoint.link_lines_to_ads(work, clusters)
        work.run("records_via" if clusters else "records")
        holds_jobs = plan.compares != "totals"
        work.run("local_rows" if holds_jobs else "local_rows_view", with_undated=with_undated)
        work.run("owners")
        if not work.is_cluster and work.is_true("has_only_routed_sources"):
            raise CorehoursError(
                f"Source {work.source.name!r} holds only the sources of routed jobs, as an "
                "entrypoint's history does. GRACC is sent the routed jobs: read the batch schedd's "
                "spool (usually /var/lib/condor/spool) instead."
            )
    return [schedd for schedd in ledgers[work.reported_source] if schedd]


def _refuse_unmatchable(work: Workspace) -> None:
    name, scheduler = work.source.name, work.state.scheduler
    if scheduler.why_unmatchable:
        raise CorehoursError(f"Source {name!r} {scheduler.why_unmatchable}")
    if work.source.via and work.state.kind and not work.is_cluster:
        raise CorehoursError(
            f"`via` is for a cluster that gives jobs new ids, and {name!r} is {scheduler.title}. "
            "Remove it."
        )


def _clusters(work: Workspace) -> list[str]:
    """All the sources behind this one's entrypoint; none unless that has been read."""
    if not work.has_entrypoint_history:
        return []
    sources = work.settings.all_sources.values()
    return [each.name for each in sources if each.via == work.source.via]


def _define_views(work: Workspace, clusters: list[str]) -> list[Damage]:
    """Defines the views on the lake, and places the rejects in time. Returns the files left out."""
    near = work.period.widened(periods.DAY)

    def define(table: str, sources: list[str], name: str) -> list[Damage]:
        return views.define_undamaged(work.database, work.lake, table, sources, near, name=name)

    damage = define("jobs", [work.reported_source], "reported_jobs")
    damage += define("rejects", [work.source.name], "rejects")
    if clusters:
        damage += define("jobs", clusters, "cluster_jobs")
        damage += define("rejects", [work.reported_source], "reported_rejects")
        views.define_undamaged(work.database, work.lake, "jobs", [work.source.name])
        _place_rejects(work, work.reported_source, "reported_jobs", "reported_rejects")
    else:
        work.database.execute("CREATE VIEW jobs AS FROM reported_jobs")
    _place_rejects(work, work.source.name, "jobs", "rejects")
    return damage


def _place_rejects(work: Workspace, source: str, jobs: str, rejects: str) -> None:
    """`jobs` and `rejects` name that source's views."""
    found = work.database.execute("SELECT DISTINCT day FROM query_table(?)", [rejects]).fetchall()
    if not found:
        return
    days = sorted(filter(None, work.lake.days("jobs", source)))
    since = max((day for day in days if day < work.period.first), default=periods.EPOCH)
    # GRACC dates a job that was held and then removed long before its record was written.
    until = work.period.last + periods.PROBE_LIMIT
    reject_days = [day for [day] in found if day and since <= day <= until]
    places = (bisect_right(days, day) for day in reject_days)
    job_days = sorted({day for place in places for day in days[max(place - 2, 0) : place + 1]})
    whose = {"jobs": jobs, "rejects": rejects, "is_reported": source == work.reported_source}
    work.run("unreadable", reject_days=reject_days, job_days=job_days, **whose)


def _lose_damaged_days(work: Workspace, ledgers: dict[str, Ledgers], damage: set[Damage]) -> None:
    """A damaged day gets no verdict, and is a gap to the days around it."""
    for file, problem, place in sorted(damage):
        assert place
        lose_days(ledgers[place.source], [place.day])
        work.database.execute(
            "INSERT INTO damage VALUES (?, ?, ?)", [place.day, str(file), problem]
        )


def _shared_coverage(
    work: Workspace, coverage: Coverage, ledgers: dict[str, Ledgers], clusters: list[str]
) -> Coverage:
    if clusters:
        coverage = coverage.shared_with(Coverage.of(ledgers[work.source.name]))
    for other in clusters:  # A document may be that of a job on any of them.
        unknown = Coverage.of(ledgers[other]).unknown
        coverage = replace(coverage, unknown=spans.union([*coverage.unknown, *unknown]))
    return coverage


def refuse_doubtful_users(work: Workspace) -> None:
    """Raises if `users` may not mean what was meant, since too little would be expected of GRACC."""
    if not work.source.users:
        return
    with work.lake.reading():
        in_period = {row["owner"]: row["is_in_users"] for row in work.rows("period_owners")}
        everyone = [] if any(in_period.values()) else work.rows("all_owners")
    where = f"`users` in [sources.{work.source.name}]"
    if everyone and not any(row["is_in_users"] for row in everyone):
        nearest = nearest_name(work.source.users[0], (row["owner"] for row in everyone))
        raise CorehoursError(
            f"{where} matches none of the source's owners, so no job would be checked. {nearest}"
        )
    for person in Forgotten(read_description(work.lake).forgotten).people:
        untried = set(filter(is_pattern, work.source.users)) - {"*", *person.tried}
        if untried and person.stand_in in in_period.keys() - work.source.users:
            raise CorehoursError(
                f"{where} has {min(untried)!r}, which is newer than the forgetting of "
                f"{person.stand_in}, so it is not known whether they match. "
                "Run `corehours lake forget` with their name once more."
            )
