"""Notices a cluster whose `users` should have been set."""

from corehours.errors import CorehoursError
from corehours.lake import query
from corehours.reconciliation.diagnosis.evidence import FEWEST_JOBS
from corehours.reconciliation.workspace import Workspace


def refuse_unfiltered_cluster(work: Workspace) -> None:
    """Local users' jobs never go to GRACC, and would otherwise bury the real findings."""
    if work.state.kind != "gridengine" or work.source.users:
        return
    owners = query.rows(work.run("unseen_owners"))
    seen = [owner for owner in owners if owner["absent"] < owner["jobs"]]
    all_jobs, seen_jobs = (sum(owner["jobs"] for owner in group) for group in (owners, seen))
    # In an outage, the users that GRACC does know lose jobs too.
    is_working = (
        seen_jobs >= FEWEST_JOBS and sum(owner["absent"] for owner in seen) <= 0.2 * seen_jobs
    )
    if is_working and len(owners) - len(seen) > 1 and all_jobs - seen_jobs > 0.1 * all_jobs:
        known = ", ".join(f'"{name}"' for name in sorted(owner["owner"] for owner in seen)[:12])
        raise CorehoursError(
            f"GRACC has no job at all of {len(owners) - len(seen)} of the {len(owners)} users of "
            f"{work.source.name!r} ({all_jobs - seen_jobs:,} jobs), who look like local users. Say "
            f"whose jobs it should have: under [sources.{work.source.name}] in the config, set "
            f'users = [{known}]. To check everyone, set users = ["*"].'
        )
