"""`airflow`."""

import signal
import time
from pathlib import Path

import click

from corehours.api.trying_out import local_airflow
from corehours.cli.options import Shared, shared_options
from corehours.cli.terminal import say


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
    local = local_airflow(port=port, on_demo=on_demo, home=home, say=say, **shared.site)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    say("Starting Airflow; this takes about half a minute.")
    try:
        with local.running():
            click.echo(f"Address:  {local.url}\nUser:     {local.user}\nPassword: {local.password}")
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
