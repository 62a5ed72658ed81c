"""Stage 3: pairs jobs with documents, gives each a cause, and makes the books."""

from contextlib import suppress
from datetime import datetime, timedelta

from corehours.core import periods, spans
from corehours.lake.coverage_store import read_schedds
from corehours.lake.damage import DamageError
from corehours.reconciliation import measures
from corehours.reconciliation.workspace import Workspace
from corehours.schedulers.registry import ENTRYPOINT, is_entrypoint_probe


def match(work: Workspace, now: datetime) -> None:
    """All or nothing, and only once, so that Airflow may retry it."""
    plan = work.plan
    if plan.is_matched or plan.compares == "nothing":
        return
    work.database.begin()
    if plan.compares == "totals":
        with work.lake.reading():  # These are views on the lake's files.
            work.run("both_sides_expected")
            work.run("books")
    else:
        _match_jobs(work, now)
    work.database.execute("UPDATE plan SET is_matched = true")
    work.database.commit()


def _match_jobs(work: Workspace, now: datetime) -> None:
    may_pair = [True, False]
    for own in (True, False):
        for likeness in ("all", "end", "start", "id"):
            if own in may_pair:
                may_pair = work.column("pairs", own=own, likeness=likeness)
    pending_since = periods.to_ms(now - timedelta(hours=work.settings.gracc.lag_hours))
    with work.lake.reading():
        work.run("recent_records", pending_since=pending_since, now=periods.to_ms(now))
    _mark_blind_spots(work)
    work.run("causes_of_pairs")
    work.run(
        "causes_of_jobs",
        pending_since=pending_since,
        may_have_local_users=work.may_have_local_users,
    )
    work.run(
        "causes_of_documents",
        others_origins=_others_origins(work),
        line_ends_earlier_ms=1000 * work.source.clock_tolerance_seconds if work.source.via else 0,
    )
    work.run("both_sides")
    work.run("books")
    work.run("credit_findings", summarised_until=periods.to_ms(now - measures.SUMMARY_CATCHES_UP))


def _others_origins(work: Workspace) -> list[str]:
    """How the ids begin of the schedds that only other sources hold."""
    own, others = read_schedds(work.lake, work.reported_source), set[str]()
    for name in work.lake.source_names() if own else ():
        with suppress(DamageError):
            others.update(read_schedds(work.lake, name))
    return [ENTRYPOINT.ids.origin(schedd) for schedd in others - own]


def _mark_blind_spots(work: Workspace) -> None:
    known = work.coverage
    unreadable = work.database.sql("SELECT start_ms, stop_ms FROM unreadable").fetchall()
    start, end = work.period.milliseconds
    # A period's ingest lands all that GRACC dates in it, but not a job's other runs or its ad.
    skipped = known.unread if work.source.via else []
    doubtful = (*known.unknown, *known.completed_only)
    probes = (probe for of_a_day in work.probes.values() for probe in of_a_day)
    has_entrypoint = work.source.via or any(map(is_entrypoint_probe, probes))
    work.run(
        "blind_spots",
        narrow=spans.within(known.unknown, (start - periods.DAY_MS, end + periods.DAY_MS)),
        wide=spans.union([*known.more_than_pauses, *unreadable, *skipped]),
        skipped=known.unread if has_entrypoint else [],
        long_pauses=[(s, e) for s, e in doubtful if e > start and e - s > 10 * periods.MINUTE_MS],
        days_without_removed_jobs=[*filter(known.lacks_removed_jobs, work.period.days)],
    )
