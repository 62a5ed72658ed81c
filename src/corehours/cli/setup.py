"""`init` and `demo`."""

import shlex
from pathlib import Path

import click

from corehours import config
from corehours.cli.ingesting import ingest_first, report_problems
from corehours.cli.options import Shared, say, shared_options
from corehours.cli.reconcile import show
from corehours.core import periods

DEMO_FOLDER = "corehours-demo"


@click.command()
@click.option("--systemd", is_flag=True, help="Also write services and timers to run it by.")
@shared_options
def init(shared: Shared, systemd: bool) -> None:
    """Write a commented config, with any history found here."""
    from corehours.operations.starter_config import write_config
    from corehours.operations.systemd_units import write_units

    existing = config.found_file(shared.config_option)
    if systemd and existing and existing.exists():
        file = existing
    else:
        file = config.config_file(shared.config_option)
        found = write_config(file, shared.lake_option)
        sources = f", with {', '.join(found)}." if found else ". Add your sources to it."
        say(f"Wrote {file}{sources}")
    if not systemd:
        say("Then run: corehours reconcile")
        return
    units = write_units(config.load(file), Path.cwd())
    names = " ".join(unit.name for unit in units)
    timers = " ".join(unit.name for unit in units if unit.suffix == ".timer")
    say(
        f"Wrote units that use {file}. To start them, as root:\n\n"
        f"  cp {names} /etc/systemd/system/\n"
        f"  systemctl enable --now {timers}\n\n"
        "While a day is open, `systemctl --failed` lists corehours-check, and its journal says why."
    )


@click.command()
@click.argument("folder", default=DEMO_FOLDER, type=click.Path(path_type=Path))
@shared_options
def demo(shared: Shared, folder: Path) -> int:
    """Run everything on a made-up site. Needs no server or network.

    Writes three weeks of both schedulers' history and a GRACC export with a few planted faults
    into FOLDER (./corehours-demo), then ingests and reconciles them.
    """
    from corehours.demo.site import write_site
    from corehours.lake import site
    from corehours.operations.workflow import ingest_and_reconcile
    from corehours.reconciliation import judge
    from corehours.render import reconciliation

    judge.start()
    say(f"Writing a made-up site to {folder}/")
    period = write_site(folder, periods.yesterday())
    # Its own config and lake, whatever the environment says: made-up jobs must not join real ones.
    file = folder / "corehours.toml"
    settings = site.load(file, shared.lake_option or folder / "lake")
    result = ingest_and_reconcile(
        settings, [], None, period, gracc=settings.gracc.url, ingest=ingest_first
    )
    report_problems(result.warnings, result.errors)
    if result.errors:
        return 2
    drifted = [day for day in result.days if day.status == "drift"]
    day = next(each.day for each in reversed(drifted) if each.source == "pool")
    lost = next(
        f"{row['job_id']} --source {row['source']}"
        for row in result.findings.to_pylist()
        if row["cause"] == "missing_in_gracc"
    )
    if shared.format == "table":
        latest = [each for each in drifted if (each.source, each.day) == ("pool", day)]
        others = "".join(f"\n  {d.source}, {d.day}: {d.leading_cause}" for d in drifted)
        click.echo(f"\nChecked 2 sources over {period}. These days drifted:\n{others}\n")
        click.echo(reconciliation.render(latest, result.findings, 5))
    else:
        show(shared, result)
    say(
        "\nThe faults were planted. To try next:\n\n"
        f"  cd {shlex.quote(str(folder))}\n"
        f"  corehours reconcile --from {day - 6 * periods.DAY}\n"
        f"  corehours explain {lost}\n"
        f"  corehours resend {day} --out to-send\n"
        "  corehours status\n"
        '  corehours sql "SELECT owner, sum(core_hours) FROM jobs GROUP BY owner"\n\n'
        "On your own site: corehours reconcile /var/lib/condor/spool"
    )
    return 0
