"""`export`."""

import os
import shutil
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO

from corehours.api.call import Call, Day, Paths, listed_paths
from corehours.api.files import explaining_file_errors, safe_to_write
from corehours.api.listener import Listener
from corehours.api.reporting import SEE_STATUS
from corehours.api.table import Table
from corehours.config import StrPath
from corehours.core import periods
from corehours.core.errors import CorehoursError, unknown_name

FORMS = ("csv", "parquet", "json", "swf", "batsim-workload", "batsim-jobs")


@explaining_file_errors()
def export(
    paths: Paths = (),
    *,
    out: StrPath | BinaryIO,
    form: str | None = None,
    default_form: str = "csv",
    anonymize: bool = False,
    tz: str = "UTC",
    source: str | None = None,
    day: Day = None,
    week: str | None = None,
    first: Day = None,
    last: Day = None,
    lake: StrPath | None = None,
    config: StrPath | None = None,
    listener: Listener | None = None,
) -> Table:
    """Writes jobs to `out`, a path or an open binary file, for analysis or a simulator.

    Ingests any `paths` first. `form` is csv, parquet, json, swf, batsim-workload or batsim-jobs.
    Without it the file's ending decides, and without one of those, `default_form`. `anonymize`
    replaces names with pseudonyms, and drops free text.
    """
    import tempfile

    import click

    from corehours.render import exports
    from corehours.reports.exporting import choose_for_export
    from corehours.reports.selection import chosen_jobs

    period = periods.parse_period(day, week, first, last)
    call, paths = Call(lake, config, listener), listed_paths(paths)
    target = Path(out) if isinstance(out, str | os.PathLike) else out
    form = form or _form_by_ending(target) or default_form
    if form not in FORMS:
        raise unknown_name("form", form, FORMS)
    if form == "parquet" and not isinstance(target, Path) and target.isatty():
        raise CorehoursError("Parquet is not for a terminal. Add --out FILE.")
    with (
        call.lake_with(paths, source) as (settings, source),
        tempfile.NamedTemporaryFile() as draft,
    ):
        files = [safe_to_write(call.settings, target, paths)] if isinstance(target, Path) else []
        key = _pseudonym_key(call) if anonymize else None
        with chosen_jobs(settings, source, period, tz) as database:
            has_jobs = choose_for_export(database, key)
            exports.write(database, form, Path(draft.name))
        if not has_jobs:
            call.warn(f"No job to export. {SEE_STATUS}")
        with (
            open(draft.name, "rb") as written,
            click.open_file(target, "wb")
            if isinstance(target, Path)
            else nullcontext(target) as file,
        ):
            shutil.copyfileobj(written, file)
            row = {"form": form, "bytes": written.tell()}
    return Table(columns=list(row), rows=[row], files=files, warnings=call.warnings)


def _form_by_ending(target: Path | BinaryIO) -> str | None:
    ending = target.suffix[1:].lower() if isinstance(target, Path) else ""
    if ending not in (*FORMS, "txt", ""):
        raise CorehoursError(
            f"corehours does not write .{ending}. End the name in .csv, .parquet or .json, or give --as."
        )
    return ending if ending in FORMS else None


def _pseudonym_key(call: Call) -> bytes:
    from corehours.lake.pseudonym_key import new_key
    from corehours.reports.anonymizing import key_of

    if key := key_of(call.settings):
        return key
    call.warn(
        "The lake has no key for pseudonyms that you may read, so these hold for this export alone. "
        "For lasting ones, set COREHOURS_ANONYMIZE_KEY."
    )
    return new_key()
