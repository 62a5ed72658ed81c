"""`init` and `demo`."""

import shlex
from pathlib import Path

import click

import corehours
from corehours.api.trying_out import DEMO_FOLDER, run_demo
from corehours.cli.options import Shared, shared_options
from corehours.cli.reconcile import show
from corehours.cli.terminal import say
from corehours.core import periods


@click.command()
@click.option("--systemd", is_flag=True, help="Also write services and timers to run it by.")
@shared_options
def init(shared: Shared, systemd: bool) -> None:
    """Write a commented config, with any history found here."""
    shared.terminal.finish(corehours.init(systemd=systemd, **shared.site, raise_errors=False))


@click.command()
@click.argument("folder", default=DEMO_FOLDER, type=click.Path(path_type=Path))
@shared_options
def demo(shared: Shared, folder: Path) -> int:
    """Run everything on a made-up site. Needs no server or network.

    Writes three weeks of HTCondor, Grid Engine and Slurm history and a GRACC export with a few
    planted faults into FOLDER (./corehours-demo), then ingests and reconciles them.
    """
    say(f"Writing a made-up site to {folder}/")
    made = run_demo(folder, lake=shared.site["lake"], listener=shared.terminal)
    shared.terminal.finish(made.result)
    if made.result.errors:
        return 2
    if shared.format == "table":
        from corehours.render import reconciliation

        listed = "".join(f"\n  {d.source}, {d.day}: {d.leading_cause}" for d in made.drifted)
        sources = len({day.source for day in made.result.days})
        click.echo(
            f"\nChecked {sources} sources over {made.period}. These days drifted:\n{listed}\n"
        )
        click.echo(reconciliation.render([made.example_day], made.result.findings, 5))
    else:
        show(shared, made.result)
    day, job = made.example_day.day, made.example_job
    say(
        "\nThe faults were planted. To try next:\n\n"
        f"  cd {shlex.quote(str(folder))}\n"
        f"  corehours reconcile --from {day - 6 * periods.DAY}\n"
        f"  corehours explain {job['job_id']} --source {job['source']}\n"
        f"  corehours resend {day} --out to-send\n"
        "  corehours status\n"
        '  corehours sql "SELECT owner, sum(core_hours) FROM site_jobs GROUP BY owner"\n\n'
        "On your own site: corehours reconcile /var/lib/condor/spool\n"
        "For Slurm or Grid Engine, start with: corehours init"
    )
    return 0
