"""What a day's differences have in common, with the evidence and the next step. Silent otherwise."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours import periods
from corehours.errors import CorehoursError
from corehours.lake import query
from corehours.reconciliation.measures import DayBooks
from corehours.reconciliation.workspace import Workspace
from corehours.tables import floats, mask
from corehours.verdicts import CAUSES

_FEWEST = 3
"""Fewer jobs than this make no pattern."""
_MOST = 0.8
"""The share of a cause's jobs that a pattern has to cover."""
_CHANCE = 0.001


def diagnose(work: Workspace, days: Sequence[DayBooks]) -> dict[date, list[str]]:
    notes = {day: list(_renamed(spans)) for day, spans in work.run("probe_spans").fetchall()}
    for books in days:
        if any(CAUSES[cause].counts_as == "drift" for cause in books.causes):
            day = _Day(work, work.table("day_evidence", day=books.day))
            notes.setdefault(books.day, []).extend(s for pattern in _PATTERNS for s in pattern(day))
    return notes


def refuse_unfiltered_cluster(work: Workspace) -> None:
    """Local users' jobs never go to GRACC, and would otherwise bury the real findings."""
    if work.state.kind != "gridengine" or work.source.users:
        return
    owners = query.rows(work.run("unseen_owners"))
    seen = [owner for owner in owners if owner["absent"] < owner["jobs"]]
    all_jobs, seen_jobs = (sum(owner["jobs"] for owner in group) for group in (owners, seen))
    # In an outage, the users that GRACC does know lose jobs too.
    is_working = seen_jobs >= _FEWEST and sum(owner["absent"] for owner in seen) <= 0.2 * seen_jobs
    if is_working and len(owners) - len(seen) > 1 and all_jobs - seen_jobs > 0.1 * all_jobs:
        known = ", ".join(
            f'"{owner["owner"]}"' for owner in sorted(seen, key=lambda o: o["owner"])[:12]
        )
        raise CorehoursError(
            f"GRACC has no job at all of {len(owners) - len(seen)} of the {len(owners)} users of "
            f"{work.source.name!r} ({all_jobs - seen_jobs:,} jobs), who look like local users. Say "
            f"whose jobs it should have: under [sources.{work.source.name}] in the config, set "
            f'users = [{known}]. To check everyone, set users = ["*"].'
        )


class _Day:
    def __init__(self, work: Workspace, rows: pa.Table) -> None:
        self.work, self.rows = work, rows

    def of(self, cause: str) -> pa.Table:
        return self.rows.filter(pc.equal(self.rows["cause"], cause))


def _clock(milliseconds: float) -> str:
    return f"{periods.from_ms(milliseconds):%H:%M}"


def _share(some: int, of: int, noun: str) -> str:
    return f"All {of:,} {noun}" if some == of > 1 else f"{some:,} of the {of:,} {noun}"


def _commonest(values: pa.ChunkedArray) -> tuple[Any, int]:
    """A value that most rows have, and how many do; 0 if there is none."""
    [(value, count)] = Counter(values.to_pylist()).most_common(1) or [(None, 0)]
    return value, count if count >= max(_FEWEST, _MOST * len(values)) else 0


def _names(values: Sequence[object]) -> str:
    return ", ".join(map(str, values[:5])) + (f" and {len(values) - 5} more" if values[5:] else "")


def _hops(day: _Day) -> Iterator[str]:
    for hop, step in (
        ("cluster to entrypoint", "Compare the two records with `corehours explain`"),
        ("entrypoint to GRACC", "Check the entrypoint's probe"),
    ):
        if (jobs := day.rows.filter(pc.equal(day.rows["note"], hop))).num_rows:
            hours = pc.sum(jobs["hours"]).as_py()
            yield (
                f"On the hop from {hop}, jobs lost or changed: {jobs.num_rows:,}, worth "
                f"{hours:,.2f} core-hours. {step}."
            )


def _missing(day: _Day) -> Iterator[str]:
    jobs = day.rows.filter(day.rows["on_local"])
    set_aside = mask(pc.starts_with(jobs["note"], "in quarantine"))
    if set_aside.any():
        reason = jobs["note"].filter(set_aside)[0].as_py().partition(": ")[2]
        yield (
            f"Missing jobs that sit in GRACC's quarantine index: {set_aside.sum():,} ({reason}). "
            "A resend would land there too; ask OSG to release them."
        )
    jobs = jobs.filter(~set_aside & ~mask(pc.equal(jobs["note"], "cluster to entrypoint")))
    lost = mask(pc.equal(jobs["cause"], "missing_in_gracc"))
    if lost.all() and lost.any() and not day.work.probes and day.work.state.kind == "gridengine":
        yield (
            "No probe reports this cluster's job numbers. If it is behind an entrypoint, set "
            "`via`; or set `probes` and `users`, to compare totals."
        )
    elif len(lost) >= _FEWEST and lost.mean() >= 0.98:
        arrived = f"only {(~lost).sum():,}" if not lost.all() else "none"
        yield (
            f"GRACC has {arrived} of the day's {len(lost):,} jobs, so the probe was not reporting. "
            f"{_MEND_PROBE}"
        )
    elif lost.sum() >= _FEWEST:
        yield from filter(None, [_lost_owners(day, jobs, lost) or _outage(jobs, lost)])


_MEND_PROBE = (
    "Check its log and the permissions on PER_JOB_HISTORY_DIR, then run `corehours resend`."
)


def _lost_owners(day: _Day, jobs: pa.Table, lost: Any) -> str | None:
    arrived = set(pc.unique(jobs["owner"].filter(~lost)).to_pylist())
    unseen = Counter(
        owner for owner in jobs["owner"].filter(lost).to_pylist() if owner not in arrived
    )
    by_chance = lost.mean() ** unseen.total() * (len(arrived) + len(unseen))
    if (
        unseen.total() < _MOST * lost.sum()
        or by_chance > _CHANCE
        or (len(unseen) > 1 and _outage(jobs, lost))
    ):
        return None
    local = " If they are not grid jobs, set `users`." * (not day.work.source.users)
    return (
        f"{_share(unseen.total(), lost.sum(), 'missing jobs')} belong to "
        f"{_names(sorted(unseen, key=str))}, "
        "of whom GRACC has no job, so there is probably no VO mapping. Mend the probe's user-VO "
        f"map.{local}"
    )


def _outage(jobs: pa.Table, lost: Any) -> str | None:
    # The stretch of the day in which losses most outweigh arrivals.
    score = np.append(0, np.cumsum(np.where(lost, 1, -4)))
    end = int(np.argmax(score - np.minimum.accumulate(score)))
    start = int(np.argmin(score[:end]))
    within = int(lost[start:end].sum())
    if (
        within < _MOST * lost.sum()
        or within < 0.9 * (end - start)
        or lost.mean() ** within * (~lost).sum() > 10 * _CHANCE
    ):
        return None
    ends = floats(jobs["end_ms"])
    return (
        f"{_share(within, lost.sum(), 'missing jobs')} ended between {_clock(ends[start])} and "
        f"{_clock(ends[end - 1])} UTC, so the probe was probably down. {_MEND_PROBE}"
    )


def _cores(day: _Day) -> Iterator[str]:
    jobs = day.of("cores_differ")
    cores, count = _commonest(jobs["gracc_cores"])
    if count:
        gave = floats(jobs["local_cores"].filter(pc.equal(jobs["gracc_cores"], cores)).fill_null(0))
        given = f"{gave.min():g}" + f" to {gave.max():g}" * bool(gave.max() > gave.min())
        yield (
            f"GRACC has {cores:g} core{'s' * (cores != 1)} for {count:,} jobs where the site gave "
            f"{given}. "
            "Check that the ads carry CpusProvisioned and that the probe is 2.7.0 or later, then "
            "send OSG the ticket file from `corehours resend`."
        )


def _absurd_walls(day: _Day) -> Iterator[str]:
    jobs = day.of("wall_differs")
    theirs, ours = floats(jobs["gracc_wall_seconds"]), floats(jobs["local_wall_seconds"])
    if (absurd := (theirs > 10 * ours) & (theirs > 30 * 86400)).any():
        yield (
            f"Jobs with an absurd wall time in GRACC: {absurd.sum():,}, up to "
            f"{theirs[absurd].max() / 86400:,.0f} "
            "days. Send OSG the ticket file from `corehours resend`, to have them removed."
        )


def _time_zone(day: _Day) -> Iterator[str]:
    jobs = day.of("time_differs")
    seconds, count = _commonest(jobs["late_seconds"])
    if count and seconds and seconds % 3600 == 0:
        hours = abs(seconds) // 3600
        yield (
            f"{_share(count, jobs.num_rows, 'differing end times')} are exactly {hours} "
            f"hour{'s' * (hours > 1)} {'later' if seconds > 0 else 'earlier'} in GRACC. Check the "
            "time zone of the probe's host."
        )


def _other_probe(day: _Day) -> Iterator[str]:
    probe, count = _commonest(day.of("other_probe")["probe"])
    if count:
        yield (
            f"{count:,} jobs are under {probe}, so the probe was probably renamed. Add that name "
            "to `probes`."
        )


def _renamed(spans: Sequence[tuple[str, int, int]]) -> Iterator[str]:
    for (old, _, until), (new, since, _) in pairwise(spans):
        if until <= since:
            yield (
                f"The probe was renamed from {old} to {new} at about {_clock(since)} UTC. Both "
                "count; register the new name with OSG."
            )


def _duplicates(day: _Day) -> Iterator[str]:
    if len(ends := floats(day.of("duplicate_in_gracc")["end_ms"])) >= _FEWEST:
        yield (
            f"{len(ends):,} documents repeat jobs that ended between {_clock(ends[0])} and "
            f"{_clock(ends[-1])} "
            "UTC, as after a resend with another probe name or version. Send OSG the ticket file "
            "from `corehours resend`, to have them removed."
        )


def _local_users(day: _Day) -> Iterator[str]:
    if (jobs := day.of("unexpected_in_gracc")).num_rows >= _FEWEST:
        yield (
            f"GRACC credits {jobs.num_rows:,} jobs of local users "
            f"({_names(sorted(set(jobs['owner'].to_pylist()), key=str))}). "
            "Take them out of the probe's user-VO map, or add them to `users`."
        )


def _task_lines(day: _Day) -> Iterator[str]:
    role, count = _commonest(day.of("double_counted")["role"])
    if count and role == "task":
        yield (
            f"GRACC counts {count:,} task lines of parallel jobs, each with its job's full slots. "
            "Set `accounting_summary TRUE` in the parallel environment."
        )


_PATTERNS: tuple[Callable[[_Day], Iterator[str]], ...] = (
    _hops, _missing, _cores, _absurd_walls, _time_zone, _other_probe, _duplicates, _local_users, _task_lines,
)  # fmt: skip
