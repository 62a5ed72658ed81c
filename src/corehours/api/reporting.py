"""`report`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from corehours.api.call import Call, Day, Names, Paths, listed_names, listed_paths
from corehours.api.files import explaining_file_errors, write_page
from corehours.api.listener import Listener
from corehours.api.table import Table
from corehours.config import StrPath
from corehours.config import load as load_config
from corehours.core import periods
from corehours.render.text import printable

if TYPE_CHECKING:
    from corehours.reports.answering import Answer
    from corehours.reports.catalogue import Catalogue

SEE_STATUS = "`corehours status` shows what the lake covers."


@dataclass(repr=False, kw_only=True)
class ReportTable(Table):
    """A report's rows. Its `notes` are the lines below the table, such as a total."""

    answer: Answer
    if_empty: str
    """What to say in place of a table without rows."""

    def for_terminal(self) -> str:
        """Every row, in sections if the report has any, fitted to the terminal's width."""
        from corehours.render.reports import for_terminal

        return for_terminal(self.answer)


@explaining_file_errors()
def report(
    name: str | None = None,
    paths: Paths = (),
    *,
    by: Names = (),
    split: bool = False,
    exclude: Names = (),
    tz: str = "UTC",
    html: StrPath | None = None,
    source: str | None = None,
    day: Day = None,
    week: str | None = None,
    first: Day = None,
    last: Day = None,
    lake: StrPath | None = None,
    config: StrPath | None = None,
    raise_errors: bool = True,
    listener: Listener | None = None,
) -> Table:
    """Answers a usage question; without a `name`, lists the reports, the site's own included.

    Ingests any `paths` first. Without a period, it covers the whole lake. `by` is what to group by,
    `split` spreads a job's hours over the days that it ran, `exclude` leaves out owners or patterns,
    and days are those of the time zone `tz`. `html` is a page to write, with charts.
    """
    period = periods.parse_period(day, week, first, last)
    catalogue = _catalogue(lake, config)
    if not name:
        reports, problems = catalogue.listing()
        rows = [{"report": each.name, "about": each.about} for each in reports]
        return Table(columns=("report", "about"), rows=rows, warnings=problems)
    from corehours.render import reports as rendering
    from corehours.reports import answering, selection

    call, paths = Call(lake, config, listener), listed_paths(paths)
    wanted, excluded = catalogue.find(name), _words(exclude)
    others = catalogue.parts_of(wanted) if html else []
    with (
        call.lake_with(paths, source) as (settings, source),
        selection.chosen_jobs(settings, source, period, tz, excluded) as database,
    ):
        call.warn(*selection.unmatched(database, excluded))
        groups = [group.lower() for group in _words(by)]
        answer = answering.answer(database, wanted, groups, split=split)
        parts = [
            answering.answer(database, other, part.by)
            for other, part in zip(others, wanted.parts, strict=False)
        ]
    when = f" for {period}" if period else ""
    result = ReportTable(
        columns=answer.columns,
        rows=answer.rows,
        notes=list(map(printable, answer.footer)),
        warnings=call.warnings,
        answer=answer,
        if_empty=f"Nothing to report{when}. {SEE_STATUS}",
    )
    if html:
        with result.keeping_failure():
            about = f"{source or 'All sources'}, {period or 'all time'} ({tz})."
            page = rendering.page(answer, parts, about)
            result.files.append(write_page(call.settings, html, page, paths))
    return result.checked(raise_errors)


def groupings(
    name: str, *, lake: StrPath | None = None, config: StrPath | None = None
) -> list[str]:
    """What a report can be grouped by; the first is its default."""
    return _catalogue(lake, config).find(name).by


def _catalogue(lake: StrPath | None, config: StrPath | None) -> Catalogue:
    from corehours.reports.catalogue import Catalogue

    return Catalogue(load_config(config, lake).reports)


def _words(names: Names) -> list[str]:
    return [word for each in listed_names(names) for word in each.replace(",", " ").split()]
