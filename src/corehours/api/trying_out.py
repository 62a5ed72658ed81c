"""`demo` and `airflow`: a made-up site, and a local Airflow. They are commands only."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from corehours.api.call import Call
from corehours.api.checking import reconcile
from corehours.api.listener import Listener
from corehours.api.table import Row
from corehours.config import StrPath
from corehours.config import load as load_config
from corehours.core import periods
from corehours.core.verdicts import Verdict

if TYPE_CHECKING:
    from corehours.api.verdict_tables import Reconciled
    from corehours.operations.local_airflow import LocalAirflow

DEMO_FOLDER = "corehours-demo"


class Demo(NamedTuple):
    """The made-up site's days, and what checking them found."""

    period: periods.Period
    result: Reconciled

    @property
    def drifted(self) -> list[Verdict]:
        """The days with a planted fault."""
        return [day for day in self.result.days if day.status == "drift"]

    @property
    def example_day(self) -> Verdict:
        """The day on which the pool's probe was down."""
        return [day for day in self.drifted if day.source == "pool"][-1]

    @property
    def example_job(self) -> Row:
        """The finding of a job that is missing in GRACC."""
        findings: list[Row] = self.result.findings.to_pylist()
        return next(row for row in findings if row["cause"] == "missing_in_gracc")


def run_demo(
    folder: Path, *, lake: StrPath | None = None, listener: Listener | None = None
) -> Demo:
    """Writes a made-up site into `folder`, then ingests and reconciles it."""
    from corehours.demo.site import write_site
    from corehours.reconciliation import judge

    judge.start()
    period = write_site(folder, periods.yesterday())
    # Its own config and lake, whatever the environment says: made-up jobs must not join real ones.
    config, lake = folder / "corehours.toml", lake or folder / "lake"
    result = reconcile(
        first=period.first,
        last=period.last,
        gracc=load_config(config, lake).gracc.url,
        lake=lake,
        config=config,
        raise_errors=False,
        listener=listener,
    )
    return Demo(period, result)


def local_airflow(
    *,
    port: int,
    on_demo: bool,
    home: Path | None,
    say: Callable[[str], object],
    lake: StrPath | None = None,
    config: StrPath | None = None,
) -> LocalAirflow:
    """Prepares an Airflow for the config or, if there is none or `on_demo`, for the demo site."""
    from corehours.operations.local_airflow import LocalAirflow
    from corehours.operations.schedule import sources_to_read

    call = Call(lake, config)
    if on_demo or not call.settings.file:
        folder = _demo_site(say)
        settings = load_config(folder / "corehours.toml", folder / "lake")
        environment = {"COREHOURS_GRACC": settings.gracc.url}
    else:
        settings, environment = call.settings, {}
    sources_to_read(settings)
    file = Path(str(settings.file))
    environment |= {"COREHOURS_CONFIG": str(file), "COREHOURS_LAKE": settings.lake}
    is_in_etc = file.is_relative_to("/etc")
    usual_home = Path(f"{settings.lake}-airflow") if is_in_etc else file.with_name("airflow")
    return LocalAirflow(home or usual_home, port, environment)


def _demo_site(say: Callable[[str], object]) -> Path:
    from corehours.demo.site import is_demo, write_site

    if is_demo(folder := Path(DEMO_FOLDER)):
        say(
            f"Using the made-up site in {folder}/ as you left it. `corehours demo` starts it afresh."
        )
    else:
        say(f"Using a made-up site, in {folder}/")
        write_site(folder, periods.yesterday())
    say(f"To run other commands on it, such as `corehours status`, first: cd {folder.absolute()}")
    return folder
