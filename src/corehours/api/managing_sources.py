"""`source list`, `rename` and `retire`."""

from corehours.api.call import Call
from corehours.api.files import explaining_file_errors
from corehours.api.table import Table
from corehours.config import StrPath


@explaining_file_errors()
def sources(
    *,
    source: str | None = None,
    lake: StrPath | None = None,
    config: StrPath | None = None,
    raise_errors: bool = True,
) -> Table:
    """Lists what each source holds, and where it is read from. Damage raises CorehoursError."""
    from corehours.lake.damage import DamageError
    from corehours.upkeep.sources import Holding, damage, listed

    call = Call(lake, config)
    columns = ("source", "scheduler", "state", *Holding._fields[1:], "read_from")
    result = Table(columns=columns, rows=listed(call.settings, source))
    with result.keeping_failure():
        if damaged := damage(call.lake, source):
            raise DamageError.of(damaged)
    return result.checked(raise_errors)


@explaining_file_errors()
def rename_source(
    old: str,
    new: str,
    *,
    lake: StrPath | None = None,
    config: StrPath | None = None,
) -> Table:
    """Gives a source another name. It keeps its records, verdicts and sign-offs."""
    from corehours.lake.sources import chosen_names
    from corehours.upkeep.sources import rename

    call = Call(lake, config)
    chosen_names(call.lake, old)  # Before the lake is opened for writing, which would make one.
    rename(call.settings, old, new)
    notes = [f"Renamed {old} to {new}."]
    if old in call.settings.sources:
        notes.append(f"Rename it in the config too. Until then, [sources.{old}] stands for {new}.")
    return Table(columns=("source", "was"), rows=[{"source": new, "was": old}], notes=notes)


@explaining_file_errors()
def retire_source(
    name: str,
    *,
    undo: bool = False,
    lake: StrPath | None = None,
    config: StrPath | None = None,
) -> Table:
    """Stops reading and checking a source, or with `undo` starts again.

    A retired source keeps its records, and raises no alert.
    """
    from corehours.lake.sources import chosen_names
    from corehours.upkeep.sources import retire

    call = Call(lake, config)
    chosen_names(call.lake, name)  # Before the lake is opened for writing, which would make one.
    retire(call.settings, name, undo=undo)
    note = (
        f"{name} is back in service."
        if undo
        else f"Retired {name}. Its records still count in reports."
    )
    row = {"source": name, "retired": not undo}
    return Table(columns=list(row), rows=[row], notes=[note])
