"""Stage 3: pairs jobs with documents, gives each a cause, and makes the books."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from corehours.core import periods, spans
from corehours.core.spans import Span
from corehours.coverage.known import Coverage
from corehours.lake.coverage_store import read_schedds
from corehours.lake.damage import DamageError
from corehours.reconciliation import measures
from corehours.reconciliation.workspace import Workspace
from corehours.schedulers.registry import ENTRYPOINT, is_entrypoint_probe

_CROWD = 8
"""With more like jobs than this within the clock's tolerance, none is tried for a pair."""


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
    pending_since = periods.to_ms(now - timedelta(hours=work.settings.gracc.lag_hours))
    _mark_blind_spots(work)
    if work.plan.pairs_by_times:
        work.run("pairs_by_times", crowd=_CROWD)
        work.run("causes_of_pairs")
        work.run("causes_of_leftovers", pending_since=pending_since)
    else:
        _match_by_ids(work, pending_since, now)
    work.run("both_sides")
    work.run("books")
    work.run("credit_findings", summarised_until=periods.to_ms(now - measures.SUMMARY_CATCHES_UP))


def _match_by_ids(work: Workspace, pending_since: int, now: datetime) -> None:
    may_pair = [True, False]
    for own in (True, False):
        for likeness in ("all", "end", "start", "id"):
            if own in may_pair:
                may_pair = work.column("pairs", own=own, likeness=likeness)
    with work.lake.reading():
        work.run("recent_records", pending_since=pending_since, now=periods.to_ms(now))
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


def _others_origins(work: Workspace) -> list[str]:
    """How the ids begin of the schedds that only other sources hold."""
    own, others = read_schedds(work.lake, work.reported_source), set[str]()
    for name in work.lake.source_names() if own else ():
        with suppress(DamageError):
            others.update(read_schedds(work.lake, name))
    return [ENTRYPOINT.ids.origin(schedd) for schedd in others - own]


def _mark_blind_spots(work: Workspace) -> None:
    known, start = work.coverage, work.period.milliseconds[0]
    unreadable = work.database.sql(
        "SELECT start_ms, stop_ms, is_reported FROM unreadable"
    ).fetchall()
    narrow, wide = _blind_spots(work, known, [(s, e) for s, e, _ in unreadable])
    of_ads = [(s, e) for s, e, is_reported in unreadable if is_reported]
    ads_narrow, ads_wide = _blind_spots(work, work.reported_coverage, of_ads)
    doubtful = (*known.unknown, *known.completed_only)
    probes = (probe for of_a_day in work.probes.values() for probe in of_a_day)
    has_entrypoint = work.source.via or any(map(is_entrypoint_probe, probes))
    work.run(
        "blind_spots",
        narrow=narrow,
        wide=wide,
        ads_narrow=ads_narrow,
        ads_wide=ads_wide,
        # An extract without removed ads has skipped some too.
        ads_skipped=[*work.reported_coverage.unread, *work.reported_coverage.completed_only],
        skipped=known.unread if has_entrypoint else [],
        long_pauses=[(s, e) for s, e in doubtful if e > start and e - s > 10 * periods.MINUTE_MS],
        days_without_removed_jobs=[*filter(known.lacks_removed_jobs, work.period.days)],
    )


def _blind_spots(
    work: Workspace, known: Coverage, unreadable: Sequence[Span]
) -> tuple[list[Span], list[Span]]:
    """All the unknown time around the period; and that which is more than a pause."""
    # A period's ingest lands all that GRACC dates in it, but not a job's other runs or its ad.
    skipped = known.unread if work.source.via or work.plan.pairs_by_times else []
    return (
        spans.within(known.unknown, work.period.widened(periods.DAY).milliseconds),
        spans.union([*known.more_than_pauses, *unreadable, *skipped]),
    )
