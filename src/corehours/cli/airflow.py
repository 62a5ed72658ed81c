"""`airflow`."""

import signal
import time
from pathlib import Path

import click

from corehours import config
from corehours.cli.options import Shared, say, shared_options
from corehours.cli.setup import DEMO_FOLDER
from corehours.core import periods


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=8080, metavar="N", help="[8080]")
@click.option(
    "--demo", "on_demo", is_flag=True, help="Use the demo site, even if there is a config."
)
@click.option(
    "--home", type=click.Path(path_type=Path), help="Airflow's files [airflow, beside the config]."
)
@shared_options
def airflow(shared: Shared, port: int, on_demo: bool, home: Path | None) -> None:
    """Start a local Airflow with the DAGs and the plugin.

    It listens on loopback only, and runs on your config or, if there is none, on the demo site.
    """
    from corehours.demo.site import is_demo, write_site
    from corehours.operations.local_airflow import USER, LocalAirflow
    from corehours.operations.schedule import sources_to_read

    if on_demo or not shared.settings.file:
        if is_demo(folder := Path(DEMO_FOLDER)):
            say(
                f"Using the made-up site in {folder}/ as you left it. `corehours demo` starts it afresh."
            )
        else:
            say(f"Using a made-up site, in {folder}/")
            write_site(folder, periods.yesterday())
        say(
            f"To run other commands on it, such as `corehours status`, first: cd {folder.absolute()}"
        )
        settings = config.load(folder / "corehours.toml", folder / "lake")
        extra = {"COREHOURS_GRACC": settings.gracc.url}
    else:
        settings, extra = shared.settings, {}
    sources_to_read(settings)
    extra |= {"COREHOURS_CONFIG": str(settings.file), "COREHOURS_LAKE": settings.lake}
    file = Path(str(settings.file))
    beside = (
        Path(f"{settings.lake}-airflow")
        if file.is_relative_to("/etc")
        else file.with_name("airflow")
    )
    local = LocalAirflow(home or beside, port, extra)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    say("Starting Airflow; this takes about half a minute.")
    try:
        with local.running():
            click.echo(f"Address:  {local.url}\nUser:     {USER}\nPassword: {local.password}")
            say(
                "The daily DAG checks each unchecked day once GRACC's lag has passed. Open Core "
                "hours in the menu to see what it has found."
            )
            say(f"Its logs are in {local.home}. Stop it with Ctrl-C.")
            while True:
                time.sleep(1)
                local.check_alive()
    except KeyboardInterrupt:
        say("Stopped.")
