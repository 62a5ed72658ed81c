"""Jobs that reached GRACC and still earn the site nothing, or that may not be its to report."""

from collections.abc import Iterator
from datetime import date

from corehours.reconciliation.diagnosis.evidence import Evidence, listed
from corehours.reconciliation.workspace import Workspace


def other_site(day: Evidence) -> Iterator[str]:
    """Names the sites that were credited in place of this one."""
    if (jobs := day.of("site_differs")).num_rows:
        yield (
            f"Jobs credited to {listed(jobs['site'].to_pylist())} rather than "
            f"{day.work.source.site}: {jobs.num_rows:,}. Mend SiteName in the probe's config, and "
            f"send OSG the ticket file from {day.resend}, for a name correction."
        )


def other_vo(day: Evidence) -> Iterator[str]:
    """Names the VOs that the ads give, and those that were credited instead."""
    if (jobs := day.of("vo_differs")).num_rows:
        credited = listed(vo or "no VO" for vo in jobs["vo"].to_pylist())
        yield (
            f"Jobs of {listed(jobs['local_vo'].to_pylist())} that are credited to {credited}: "
            f"{jobs.num_rows:,}. Mend the probe's user-VO map, and send OSG the ticket file from "
            f"{day.resend}, for a name correction."
        )
        if day.rows["vo"].null_count == day.rows.num_rows:
            yield "No document has a VOName. If you exported them, export that field too."


def no_cores(day: Evidence) -> Iterator[str]:
    """Counts the jobs that earn nothing because their records give 0 cores."""
    if (jobs := day.of("no_cores")).num_rows:
        yield (
            f"Jobs whose wall time earns nothing, since their records give 0 cores: "
            f"{jobs.num_rows:,}. Each is counted here as one core. Have the ads carry "
            f"CpusProvisioned or a plain RequestCpus, then send OSG the ticket file from {day.resend}."
        )


def unfiltered_cluster(day: Evidence) -> Iterator[str]:
    """Advises `users` if some owners look like local users, whose jobs never go to GRACC."""
    if (jobs := day.of("maybe_local")).num_rows:
        unknown = listed(jobs["owner"].to_pylist())
        yield advice_on_users(day.work, day.day, unknown)
    elif "maybe_local" in day.causes:
        yield advice_on_users(day.work, day.day)


def advice_on_users(work: Workspace, day: date, unknown: str = "several owners") -> str:
    """Says how to set `users`, with the owners whom GRACC credits around that day."""
    credited = work.database.execute("SELECT owner FROM credited_owners WHERE day = ?", [day])
    known = ", ".join(f'"{owner}"' for [owner] in sorted(credited.fetchall())[:12])
    return (
        f"Within a week either side, GRACC has no job of {unknown}, who look like local users. Say "
        f"whose jobs it should have: under [sources.{work.source.name}] in the config, set "
        f'users = [{known}]. To check everyone, set users = ["*"].'
    )
