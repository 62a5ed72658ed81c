"""`report` and `export`."""

import shutil
import sys
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import click

from corehours.cli.ingesting import looking_at
from corehours.cli.options import (
    Choice,
    Shared,
    html_option,
    period_options,
    say,
    shared_options,
    warn,
)
from corehours.cli.outputs import write_page, writing
from corehours.core.errors import CorehoursError
from corehours.core.periods import Period

zone_option = click.option(
    "--tz", "zone", default="UTC", metavar="ZONE", help="Days and weeks in this time zone [UTC]."
)

_SEE_STATUS = "`corehours status` shows what the lake covers."
_EXPORTS = ("csv", "parquet", "json", "swf", "batsim-workload", "batsim-jobs")


def _listed(values: Sequence[str]) -> list[str]:
    return [part for value in values for part in value.replace(",", " ").split()]


@click.command()
@click.argument("name", required=False)
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--by", multiple=True, metavar="A,B", help="What to group by.")
@click.option("--split", is_flag=True, help="Spread each job's hours over the days that it ran.")
@click.option("--exclude", multiple=True, metavar="OWNER", help="Leave out an owner, or a pattern.")
@zone_option
@html_option
@period_options()
@shared_options
def report(
    shared: Shared,
    name: str | None,
    paths: Sequence[str],
    period: Period | None,
    by: Sequence[str],
    split: bool,
    exclude: Sequence[str],
    zone: str,
    page: Path | None,
) -> None:
    """Answer a usage question; alone, list the reports.

    Ingests any PATH first. Without a period, it covers the whole lake.
    """
    from corehours.render import reports as rendering
    from corehours.reports import answering, catalogue

    if not name:
        shared.emit(
            ("report", "about"),
            ({"report": n, "about": catalogue.find(n).about} for n in catalogue.names()),
        )
        return
    wanted = catalogue.find(name)
    # In `--by owner week`, the second word arrives as a PATH.
    more = [path for path in paths if by and path in wanted.by and not Path(path).exists()]
    groups = [group.lower() for group in _listed([*by, *more])]
    with (
        looking_at(shared, [path for path in paths if path not in more]) as (settings, source),
        answering.chosen_jobs(settings, source, period, zone, _listed(exclude)) as database,
    ):
        for problem in answering.unmatched(database, _listed(exclude)):
            warn(problem)
        answer = answering.answer(database, wanted, groups, split=split)
        parts = [
            (answering.answer(database, catalogue.find(p.name), p.by), p.title)
            for p in wanted.parts
            if page
        ]
    if shared.format == "table" and answer.rows:
        click.echo(rendering.for_terminal(answer))
    elif shared.format == "table":
        when = f" for {period}" if period else ""
        say(f"Nothing to report{when}. {_SEE_STATUS}")
    else:
        shared.emit(answer.columns, answer.rows)
        for line in answer.footer:
            say(line)
    if page:
        from corehours.render import html

        text = html.page(
            "report",
            title="Usage overview" if parts else wanted.about,
            about=f"{source or 'All sources'}, {period or 'all time'} ({zone}).",
            headline=answer.rows[0] if parts and answer.rows else None,
            sections=[rendering.for_page(*part, most_rows=8) for part in parts]
            or [rendering.for_page(answer)],
        )
        write_page(shared, page, text, paths)


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Where to write [standard output].",
)
@click.option(
    "--as",
    "kind",
    type=Choice(_EXPORTS),
    help="The form [by FILE's ending; csv].",
)
@click.option(
    "--anonymize", is_flag=True, help="Replace names with pseudonyms, and drop free text."
)
@zone_option
@period_options()
@shared_options
def export(
    shared: Shared,
    paths: Sequence[str],
    period: Period | None,
    out: Path | None,
    kind: str | None,
    anonymize: bool,
    zone: str,
) -> None:
    """Write jobs to a file, for analysis or a simulator."""
    from corehours.api.exporting import export_jobs

    ending = out.suffix[1:].lower() if out else ""
    if not kind and ending not in (*_EXPORTS, "txt", ""):
        raise CorehoursError(
            f"corehours does not write .{ending}. End the name in .csv, .parquet or .json, or give --as."
        )
    kind = kind or (ending if ending in _EXPORTS else "json" if shared.format == "json" else "csv")
    if kind == "parquet" and not out and sys.stdout.isatty():
        raise CorehoursError("Parquet is not for a terminal. Add --out FILE.")
    with (
        looking_at(shared, paths) as (settings, source),
        writing(shared, out, paths) if out else nullcontext(),
        tempfile.NamedTemporaryFile() as draft,
    ):
        key = _pseudonym_key(shared) if anonymize else None
        if not export_jobs(settings, source, period, zone, kind, Path(draft.name), key=key):
            warn(f"No job to export. {_SEE_STATUS}")
        with open(draft.name, "rb") as written, click.open_file(out or "-", "wb") as target:
            shutil.copyfileobj(written, target)


def _pseudonym_key(shared: Shared) -> bytes:
    from corehours.lake.pseudonym_key import new_key
    from corehours.reports.anonymizing import key_of

    if key := key_of(shared.settings):
        return key
    warn(
        "The lake has no key for pseudonyms that you may read, so these hold for this export alone. "
        "For lasting ones, set COREHOURS_ANONYMIZE_KEY."
    )
    return new_key()
