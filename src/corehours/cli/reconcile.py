"""`reconcile`."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

import corehours
from corehours.cli.options import (
    PeriodOptions,
    Shared,
    gracc_option,
    html_option,
    period_options,
    probe_option,
    shared_options,
)
from corehours.core.verdicts import CAUSES, EXIT_STATUS, Verdict
from corehours.render import formats

if TYPE_CHECKING:
    from corehours.api.verdict_tables import Reconciled


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@probe_option
@gracc_option
@click.option("--jobs", "list_jobs", is_flag=True, help="List every differing job instead.")
@html_option
@click.option("--totals", is_flag=True, help="Go job by job only on days whose totals differ.")
@period_options
@shared_options
def reconcile(
    shared: Shared,
    paths: Sequence[str],
    period: PeriodOptions,
    probes: Sequence[str],
    gracc: str | None,
    list_jobs: bool,
    totals: bool,
    page: Path | None,
) -> int:
    """Check each source and day against GRACC, job by job.

    Ingests any PATH first; without one, the configured sources. The default period is yesterday,
    in UTC. Exits with 0 if all is well, 1 on drift, and 2 if a day could not be checked in full.
    """
    result = corehours.reconcile(
        paths,
        source=shared.source,
        **period,
        probes=probes,
        gracc=gracc,
        totals=totals,
        html=page,
        **shared.site,
        raise_errors=False,
        listener=shared.terminal,
    )
    if result.days:
        (_show_jobs if list_jobs else show)(shared, result)
    shared.terminal.finish(result)
    return EXIT_STATUS[result.status]


def show(shared: Shared, result: Reconciled) -> None:
    """Prints each source's verdicts."""
    from corehours.render import reconciliation

    if shared.format != "table":
        emit_verdicts(shared, result.days)
        return
    sources = [
        reconciliation.render(list(days), result.findings)
        for _, days in groupby(result.days, lambda day: day.source)
    ]
    click.echo("\n\n\n".join(sources))


def emit_verdicts(shared: Shared, verdicts: Sequence[Verdict]) -> None:
    """Prints whole verdicts as JSON or CSV."""
    rows = [verdict.as_dict() for verdict in verdicts]
    if shared.format == "csv":
        for row in rows:  # The same columns every time.
            row["causes"] = {name: {"jobs": 0, "core_hours": 0} for name in CAUSES} | row["causes"]
        rows = [dict(formats.flattened(row)) for row in rows]
    shared.emit(list(rows[0]) if rows else ["source", "day", "status"], rows)


def _show_jobs(shared: Shared, result: Reconciled) -> None:
    columns = result.findings.column_names
    if shared.format == "table":
        columns = ["source", "day", "job_id", "owner", "cause", "core_hours"]
    batches = result.findings.select(columns).to_batches(10_000)
    shared.emit(columns, (row for batch in batches for row in batch.to_pylist()))
