"""Patterns among the jobs of a cluster that an entrypoint reports."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from corehours.core.tables import floats
from corehours.reconciliation.diagnosis.evidence import Evidence, clock, listed

_ON_FIRST_HOP = pc.field("hop") == "to_entrypoint"
_LACKS_AN_AD = (
    _ON_FIRST_HOP & (pc.field("cause") == "missing_in_gracc") & pc.field("ad_status").is_null()
)
HAS_ITS_REQUEST = (
    _ON_FIRST_HOP & (pc.field("cause") == "cores_differ") & (pc.field("ad_status") == "removed")
)
"""A job that was removed, and so is reported with the cores that it asked the entrypoint for."""


def _worth(jobs: pa.Table) -> str:
    return f"{jobs.num_rows:,}, worth {pc.sum(jobs['hours']).as_py():,.2f} core-hours"


def _largest(jobs: pa.Table) -> dict[str, object]:
    return dict(jobs.slice(int(floats(jobs["hours"]).argmax()), 1).to_pylist()[0])


def hops(day: Evidence) -> Iterator[str]:
    """How much was lost or changed on each of the two hops."""
    rows = day.rows.filter(day.rows["quarantine_reason"].is_null())
    if (jobs := rows.filter(_ON_FIRST_HOP)).num_rows:
        has_others = jobs.filter(_LACKS_AN_AD | HAS_ITS_REQUEST).num_rows < jobs.num_rows
        step = " Compare the two records with `corehours explain`." * has_others
        yield f"On the hop from cluster to entrypoint, jobs lost or changed: {_worth(jobs)}.{step}"
    if (jobs := rows.filter(pc.field("hop") == "to_gracc")).num_rows:
        yield (
            f"On the hop from entrypoint to GRACC, jobs lost or changed: {_worth(jobs)}. "
            f"Check the entrypoint's probe, then run {day.resend}."
        )


def removed_with_their_request(day: Evidence) -> Iterator[str]:
    """A removed job's ad lacks the cores that the cluster gave, so the probe sends its request."""
    if (jobs := day.rows.filter(HAS_ITS_REQUEST)).num_rows:
        job = _largest(jobs)
        yield (
            f"Removed jobs that GRACC has with other cores than the cluster gave: {jobs.num_rows:,}. "
            f"Job {job['job_id']} has {job['gracc_cores']:g} for {job['local_cores']}. A removed "
            "job's ad has no CpusProvisioned, so the probe sends RequestCpus. Have the route set "
            f"that to what the cluster gives, and send OSG the ticket file from {day.resend}."
        )


def without_ads(day: Evidence) -> Iterator[str]:
    """Jobs of grid users that the entrypoint's history does not know, though it covers their time."""
    if (jobs := day.rows.filter(_LACKS_AN_AD)).num_rows:
        source = day.work.source
        users = "narrow `users`" if source.users else "set `users`"
        yield (
            f"Jobs of {listed(jobs['owner'].to_pylist())} that have no ad in {source.via}: "
            f"{jobs.num_rows:,}. So there is nothing to resend. Look for job "
            f"{_largest(jobs)['job_id']} in the entrypoint's GridmanagerLog. If another entrypoint "
            f"sent it, add that history to the `path` of {source.via}; if none did, {users} or "
            "accept the day."
        )
        if day.work.state.zones and day.of("missing_locally").num_rows >= jobs.num_rows / 2:
            yield f"GRACC has jobs that {source.name} lacks too, so check the zone of its dumps."


def without_documents(day: Evidence) -> Iterator[str]:
    """Behind a hosted entrypoint whose totals are short: the jobs that no document fits."""
    jobs = day.rows.filter(pc.field("why_unpaired") == "no document fits")
    if jobs.num_rows and "missing_in_gracc" in day.causes:
        ends = floats(jobs["end_ms"])
        yield (
            f"Jobs that no document fits: {_worth(jobs)}. They are of "
            f"{listed(jobs['owner'].to_pylist())}, and ended between {clock(ends[0])} and "
            f"{clock(ends[-1])} UTC. Send the entrypoint's operator the list from `corehours "
            "reconcile --jobs --format csv`, since only its probe can send them."
        )
