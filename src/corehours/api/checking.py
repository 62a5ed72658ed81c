"""`reconcile` and `check`."""

from typing import TYPE_CHECKING

from corehours.api.call import Call, Day, Names, Paths, listed_names, listed_paths
from corehours.api.files import explaining_file_errors, write_page
from corehours.api.listener import Listener
from corehours.config import Settings, StrPath
from corehours.core import periods

if TYPE_CHECKING:
    from corehours.api.verdict_tables import Checked, Reconciled


@explaining_file_errors()
def reconcile(
    paths: Paths = (),
    *,
    source: str | None = None,
    day: Day = None,
    week: str | None = None,
    first: Day = None,
    last: Day = None,
    probes: Names = (),
    gracc: StrPath | None = None,
    totals: bool = False,
    html: StrPath | None = None,
    lake: StrPath | None = None,
    config: StrPath | None = None,
    raise_errors: bool = True,
    listener: Listener | None = None,
) -> Reconciled:
    """Ingests `paths`, or the configured sources, then checks each source and day against GRACC.

    The default period is yesterday. `gracc` is a server or an export, in place of the config's.
    With `totals`, only the days whose totals differ are compared job by job. `html` is a page to
    write. Drift is a result; failing to check a source raises CorehoursError.
    """
    from corehours.operations.workflow import ingest_and_reconcile

    period = periods.parse_period(day, week, first, last, open_end=periods.yesterday())
    call, paths = Call(lake, config, listener), listed_paths(paths)
    found = ingest_and_reconcile(
        call.settings,
        paths,
        source,
        period,
        gracc=gracc,
        probes=listed_names(probes),
        ingest=call.ingest_first,
        totals_first=totals,
    )
    # Only now, so that Great Expectations could start loading before the other libraries.
    from corehours.api.verdict_tables import COLUMNS, Reconciled, rows_of

    rows = rows_of(found.days, call.settings.usual_graccs)
    result = Reconciled(columns=COLUMNS, rows=rows, **vars(found))
    if html and result.days:
        from corehours.render.html import reconciliation

        with result.keeping_failure():
            page = reconciliation(result.days, result.findings)
            result.files.append(write_page(call.settings, html, page, [*paths, gracc]))
    return result.checked(raise_errors)


@explaining_file_errors()
def check(
    *,
    source: str | None = None,
    gracc: StrPath | None = None,
    remember: bool = False,
    lake: StrPath | None = None,
    config: StrPath | None = None,
    raise_errors: bool = True,
    listener: Listener | None = None,
) -> Checked:
    """Ingests, then checks each finished day that is unchecked, open or recent.

    With `remember`, as in the command, the result also says what has changed since the last such
    check. Drift is a result. If a source cannot be checked the others still are, and then
    CorehoursError is raised.
    """
    from corehours.api.verdict_tables import COLUMNS, Checked, rows_of
    from corehours.operations import check as checking

    call = Call(lake, config, listener)
    found = checking.check(call.settings, source, gracc, call.ingest_first)
    result = Checked(
        columns=COLUMNS,
        rows=rows_of(found.days, call.settings.usual_graccs),
        errors=list({str(error): error for error in found.failed.values()}.values()),
        **vars(found),
    )
    alerts = call.settings.alerts
    if remember and (alerts.email or alerts.webhook_connection):
        result.warnings.append(
            "`email` and `webhook_connection` in [alerts] have no effect here: only Airflow sends "
            "those. With --quiet, what this prints is the alert; give cron a MAILTO."
        )
    result.warnings += [
        f"The history of {name} covers no whole day yet, so none of its days can be ok."
        for name in result.without_a_whole_day
    ]
    if remember and not result.is_trial:  # A trial stores nothing to compare the next check with.
        _find_news(call.settings, source, result)
    return result.checked(raise_errors)


def _find_news(settings: Settings, source: str | None, result: Checked) -> None:
    from corehours.lake.writing import writing_to
    from corehours.operations.announcements import announce, unsaid

    stale = [alert.text for alert in result.alerts if alert.kind == "stale"]
    result.new_warnings = unsaid(settings, f"check {source}", [*result.warnings, *stale])
    among_alerts = {alert.failure.reason for alert in result.alerts if alert.failure}
    result.new_errors = [error for error in result.errors if str(error) not in among_alerts]
    with result.keeping_failure(), writing_to(settings.lake):
        announce(settings, "terminal", result.news.append, result.failed, source)
