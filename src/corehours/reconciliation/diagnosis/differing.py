"""Patterns among the documents that GRACC has wrong, or should not have."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import pyarrow.compute as pc

from corehours.core.tables import floats
from corehours.reconciliation.diagnosis.evidence import (
    FEWEST_JOBS,
    Evidence,
    clock,
    commonest,
    listed,
    share,
)
from corehours.reconciliation.diagnosis.forwarding import HAS_ITS_REQUEST


def _ask_for_removal(day: Evidence) -> str:
    return f"Send OSG the ticket file from {day.resend}, to have them removed."


def wrong_cores(day: Evidence) -> Iterator[str]:
    """Says so if GRACC has the same wrong number of cores for most of the jobs that differ in it."""
    jobs = day.of("cores_differ").filter(pc.coalesce(~HAS_ITS_REQUEST, pc.scalar(True)))
    cores, count = commonest(jobs["gracc_cores"])
    if count:
        gave = floats(jobs["local_cores"].filter(pc.equal(jobs["gracc_cores"], cores)).fill_null(0))
        least, most = gave.min(), gave.max()
        given = f"{least:g} to {most:g}" if most > least else f"{least:g}"
        yield (
            f"GRACC has {cores:g} core{'s' * (cores != 1)} for {count:,} jobs where the site gave "
            f"{given}. Check that the ads carry CpusProvisioned and that the probe is 2.7.0 or "
            f"later, then send OSG the ticket file from {day.resend}."
        )


def absurd_walls(day: Evidence) -> Iterator[str]:
    """Says so if GRACC has wall times of over a month that are ten times the site's or more."""
    jobs = day.of("wall_differs")
    theirs, ours = floats(jobs["gracc_wall_seconds"]), floats(jobs["local_wall_seconds"])
    if (absurd := (theirs > 10 * ours) & (theirs > 30 * 86400)).any():
        yield (
            f"Jobs with an absurd wall time in GRACC: {absurd.sum():,}, "
            f"up to {theirs[absurd].max() / 86400:,.0f} days. {_ask_for_removal(day)}"
        )


def time_zone(day: Evidence) -> Iterator[str]:
    """Says so if most differing end times are off by the same whole number of hours."""
    jobs = day.of("time_differs")
    seconds, count = commonest(jobs["late_seconds"])
    if count and seconds and seconds % 3600 == 0:
        hours = abs(seconds) // 3600
        yield (
            f"{share(count, jobs.num_rows, 'differing end times')} are exactly {hours} "
            f"hour{'s' * (hours > 1)} {'later' if seconds > 0 else 'earlier'} in GRACC. Check the "
            "time zone of the probe's host."
        )


def other_probe(day: Evidence) -> Iterator[str]:
    """Names the probe, outside the config's, that most of the strayed jobs are under."""
    probe, count = commonest(day.of("other_probe")["probe"])
    if count:
        yield (
            f"{count:,} jobs are under {probe}, so the probe was probably renamed. "
            "Add that name to `probes`."
        )


def renamed(spans: Sequence[tuple[str, int, int]]) -> Iterator[str]:
    """Says when one probe took over from another. `spans` has each one's first and last end."""
    for (old, _, until), (new, since, _) in pairwise(spans):
        if until <= since:
            yield (
                f"The probe was renamed from {old} to {new} at about {clock(since)} UTC. Both "
                "count; register the new name with OSG."
            )


def duplicates(day: Evidence) -> Iterator[str]:
    """Says when the jobs ended that GRACC has more than once."""
    if len(ends := floats(day.of("duplicate_in_gracc")["end_ms"])) >= FEWEST_JOBS:
        yield (
            f"{len(ends):,} documents repeat jobs that ended between {clock(ends[0])} and "
            f"{clock(ends[-1])} UTC, as after a resend with another probe name or version. "
            f"{_ask_for_removal(day)}"
        )


def local_users(day: Evidence) -> Iterator[str]:
    """Names the owners outside `users` whose jobs GRACC credits."""
    if (jobs := day.of("unexpected_in_gracc")).num_rows >= FEWEST_JOBS:
        yield (
            f"GRACC credits {jobs.num_rows:,} jobs of local users "
            f"({listed(jobs['owner'].to_pylist())}). "
            "Take them out of the probe's user-VO map, or add them to `users`."
        )


def task_lines(day: Evidence) -> Iterator[str]:
    """Says so if the time that GRACC counts twice is that of parallel jobs' task lines."""
    role, count = commonest(day.of("double_counted")["role"])
    if count and role == "task":
        yield (
            f"GRACC counts {count:,} task lines of parallel jobs, each with its job's full slots. "
            "Set `accounting_summary TRUE` in the parallel environment."
        )
