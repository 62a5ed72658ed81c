"""`init`."""

from pathlib import Path

from corehours.api.files import explaining_file_errors
from corehours.api.table import Table
from corehours.config import StrPath, config_file, found_file
from corehours.config import load as load_config


@explaining_file_errors()
def init(
    *,
    systemd: bool = False,
    lake: StrPath | None = None,
    config: StrPath | None = None,
    raise_errors: bool = True,
) -> Table:
    """Writes a commented config, with any history found on this host, and lists the files written.

    With `systemd`, it also writes services and timers into the current folder; a config that exists
    is then used as it is.
    """
    from corehours.operations.starter_config import write_config
    from corehours.operations.systemd_units import write_units

    written: list[Path] = []
    result = Table(columns=("file",), rows=[])
    file = found_file(config)
    if not (systemd and file and file.exists()):
        file = config_file(config)
        found = write_config(file, lake)
        written.append(file)
        sources = f", with {', '.join(found)}." if found else ". Add your sources to it."
        result.notes.append(f"Wrote {file}{sources}")
    if systemd:
        with result.keeping_failure():
            units = write_units(load_config(file), Path.cwd())
            written += units
            result.notes.append(_how_to_start(units, file))
    else:
        result.notes.append("Then run: corehours reconcile")
    result.rows = [{"file": str(each)} for each in written]
    return result.checked(raise_errors)


def _how_to_start(units: list[Path], config: Path) -> str:
    names = " ".join(unit.name for unit in units)
    timers = " ".join(unit.name for unit in units if unit.suffix == ".timer")
    return (
        f"Wrote units that use {config}. To start them, as root:\n\n"
        f"  cp {names} /etc/systemd/system/\n"
        f"  systemctl enable --now {timers}\n\n"
        "While a day is open, `systemctl --failed` lists corehours-check, and its journal says why."
    )
