"""`data_docs`: the stored validation results as Great Expectations' Data Docs."""

from datetime import date
from pathlib import Path

from corehours.api.call import Call, Day
from corehours.api.files import explaining_file_errors
from corehours.api.table import Table
from corehours.config import Settings, StrPath
from corehours.core import periods
from corehours.core.errors import CorehoursError, unknown_name
from corehours.core.periods import Period
from corehours.core.verdicts import Verdict

_MARK = b"<!-- Written by corehours data-docs. -->"


@explaining_file_errors()
def data_docs(
    out: StrPath,
    *,
    source: str | None = None,
    day: Day = None,
    week: str | None = None,
    first: Day = None,
    last: Day = None,
    lake: StrPath | None = None,
    config: StrPath | None = None,
) -> Table:
    """Writes a page for each checked day and suite into the folder `out`, and their index.html.

    It shows what the checks found when they ran, and checks nothing anew. The default is all days.
    """
    period = periods.parse_period(day, week, first, last)
    index = _write(Call(lake, config).settings, Path(out), source, period)
    return Table(columns=("file",), rows=[{"file": str(index)}], files=[index])


def _write(settings: Settings, out: Path, source: str | None, period: Period | None) -> Path:
    """Returns the index."""
    from corehours.reconciliation import judge

    index = out / "index.html"
    if index.exists() and _MARK not in index.read_bytes():
        raise CorehoursError(
            f"{index} is not one that this command wrote, so it is left as it is. Give --out a "
            "folder of its own."
        )
    days = _days(settings, source, period)
    if not any(verdict and verdict.validation for _, _, verdict in days):
        raise CorehoursError(
            f"The lake has no validation result{f' for {period}' if period else ''}. Check those "
            "days with `corehours reconcile` first."
        )
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    for name, day, verdict in days:
        pages = judge.call("corehours.render.data_docs:suite_pages", verdict) if verdict else []
        for page in pages:
            (out / page["file"]).write_text(page.pop("html"), encoding="utf-8")
        rows.append({"source": name, "day": day, "verdict": verdict, "pages": pages})
    html = judge.call("corehours.render.data_docs:index_page", rows, settings.usual_graccs)
    index.write_text(html, encoding="utf-8")
    return index


def _days(
    settings: Settings, source: str | None, period: Period | None
) -> list[tuple[str, date, Verdict | None]]:
    """Each source's checked days, and the finished ones since its history begins; the latest first."""
    from corehours.lake.layout import Lake
    from corehours.operations import health

    lake = Lake(settings.lake)
    if source and source not in lake.source_names():
        raise unknown_name("source", source, lake.source_names())
    found = []
    for name in [source] if source else lake.source_names():
        known = health.of_source(settings, lake, name)
        days, last = set(known.verdicts), min(known.last_day, periods.yesterday())
        if known.first_day <= last and health.can_be_reconciled(known.state):
            days.update(Period(known.first_day, last).days)
        wanted = days.intersection(period.days) if period else days
        found += [(name, day, known.verdicts.get(day)) for day in sorted(wanted, reverse=True)]
    return found
