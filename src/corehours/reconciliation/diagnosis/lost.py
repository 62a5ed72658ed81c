"""Patterns among the jobs that were lost on their way to GRACC."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import Mask, floats, mask
from corehours.reconciliation.diagnosis.evidence import (
    FEWEST_JOBS,
    LEAST_SHARE,
    Evidence,
    clock,
    listed,
    share,
)

_CHANCE = 0.001


def _mend_probe(day: Evidence) -> str:
    return f"Check its log and the permissions on PER_JOB_HISTORY_DIR, then run {day.resend}."


def missing(day: Evidence) -> Iterator[str]:
    """Why jobs are missing: quarantine, no probe, a probe that was down, or an unmapped owner."""
    jobs = day.rows.filter(
        mask(day.rows["on_local"]) & mask(pc.not_equal(day.rows["cause"], "maybe_local"))
    )
    set_aside = mask(jobs["quarantine_reason"].is_valid())
    if set_aside.any():
        reason = jobs["quarantine_reason"].drop_null()[0].as_py()
        yield (
            f"Missing jobs that sit in GRACC's quarantine index: {set_aside.sum():,} ({reason}). "
            "A resend would land there too; ask OSG to release them."
        )
    jobs = jobs.filter(~set_aside & ~mask(pc.equal(jobs["hop"], "to_entrypoint")))
    lost = mask(pc.equal(jobs["cause"], "missing_in_gracc"))
    if lost.all() and lost.any() and not day.probes and day.work.is_cluster:
        yield (
            "No probe reports this cluster's job numbers. If it is behind an entrypoint, set "
            "`via`; or, without that history, `probes` and `users`."
        )
    elif lost.all() and lost.any() and not day.probes:
        yield (
            "No job of this source was found in GRACC, on this day or others. Check that this is "
            "the right server or export; if it is, the probe is not reporting."
        )
    elif len(lost) >= FEWEST_JOBS and lost.mean() >= 0.98:
        arrived = f"only {(~lost).sum():,}" if not lost.all() else "none"
        yield (
            f"GRACC has {arrived} of the day's {len(lost):,} jobs, so the probe was not reporting. "
            f"{_mend_probe(day)}"
        )
    elif lost.sum() >= FEWEST_JOBS and (
        note := _lost_owners(day, jobs, lost) or _outage(day, jobs, lost)
    ):
        yield note


def _lost_owners(day: Evidence, jobs: pa.Table, lost: Mask) -> str | None:
    arrived = set(pc.unique(jobs["owner"].filter(~lost)).to_pylist())
    unseen = Counter(
        owner for owner in jobs["owner"].filter(lost).to_pylist() if owner not in arrived
    )
    by_chance = lost.mean() ** unseen.total() * (len(arrived) + len(unseen))
    if (
        unseen.total() < LEAST_SHARE * lost.sum()
        or by_chance > _CHANCE
        or (len(unseen) > 1 and _outage(day, jobs, lost))
    ):
        return None
    local = "" if day.work.source.users else " If they are not grid jobs, set `users`."
    return (
        f"{share(unseen.total(), int(lost.sum()), 'missing jobs')} belong to {listed(unseen)}, "
        "of whom GRACC has no job, so there is probably no VO mapping. "
        f"Mend the probe's user-VO map.{local}"
    )


def _outage(day: Evidence, jobs: pa.Table, lost: Mask) -> str | None:
    # The stretch of the day in which losses most outweigh arrivals.
    score = np.append(0, np.cumsum(np.where(lost, 1, -4)))
    end = int(np.argmax(score - np.minimum.accumulate(score)))
    start = int(np.argmin(score[:end]))
    within = int(lost[start:end].sum())
    if (
        within < LEAST_SHARE * lost.sum()
        or within < 0.9 * (end - start)
        or lost.mean() ** within * (~lost).sum() > 10 * _CHANCE
    ):
        return None
    ends = floats(jobs["end_ms"])
    return (
        f"{share(within, int(lost.sum()), 'missing jobs')} ended between {clock(ends[start])} and "
        f"{clock(ends[end - 1])} UTC, so the probe was probably down. {_mend_probe(day)}"
    )
