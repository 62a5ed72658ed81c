"""For pages, banners and notifiers: what is known of each source, and who has been told of it.

Importing this loads no heavy library, and nothing here reads history or asks GRACC.
"""

import io
from collections.abc import Iterable, Iterator
from datetime import date

from corehours.config import Settings
from corehours.lake import failure_store, verdict_store
from corehours.lake.layout import Lake, NoLakeError
from corehours.lake.site import load as load_settings
from corehours.operations import failures
from corehours.operations.alerts import Alert, alerts, summary, told_in_full, worst_of_each_kind
from corehours.operations.announcements import News, announce
from corehours.operations.failures import noting as noting_failure
from corehours.operations.health import Health, last_settled_day
from corehours.operations.health import of_site as health_of_sources
from corehours.operations.schedule import sources_to_check, sources_to_read
from corehours.render import formats

__all__ = [
    "Alert",
    "Health",
    "News",
    "alerts",
    "announce",
    "clear_channel_failure",
    "findings_as_csv",
    "has_lake",
    "health_of_sources",
    "last_settled_day",
    "load_settings",
    "note_channel_failure",
    "note_unrecorded_failure",
    "noting_failure",
    "sources_to_check",
    "sources_to_read",
    "summary",
    "told_in_full",
    "worst_of_each_kind",
]

_ROWS_AT_ONCE = 10_000


def has_lake(settings: Settings) -> bool:
    """Whether the lake has been made yet."""
    try:
        Lake(settings.lake)
    except NoLakeError:
        return False
    return True


def findings_as_csv(settings: Settings, source: str, day: date) -> Iterator[str]:
    """A checked day's findings as CSV, in pieces. Any error is raised before the first piece."""
    findings = verdict_store.read_findings(Lake(settings.lake), source, day)

    def pieces() -> Iterator[str]:
        for start in range(0, findings.num_rows + 1, _ROWS_AT_ONCE):
            rows = findings.slice(start, _ROWS_AT_ONCE).to_pylist()
            formats.write(text := io.StringIO(), "csv", findings.column_names, rows)
            without_header = text.getvalue().partition("\r\n")[2]
            yield without_header if start else text.getvalue()

    return pieces()


def note_unrecorded_failure(
    settings: Settings, source: str, step: str, reason: str, days: Iterable[date]
) -> None:
    """Records a failed step, unless it did so itself. One that was killed could not."""
    known = (
        each.step for health in health_of_sources(settings, source) for each in health.failures
    )
    if step not in known:
        failures.note(settings, source, step, reason, days)


def note_channel_failure(settings: Settings, channel: str, reason: str) -> None:
    """Records that e-mail or the webhook could not be sent, which is an alert itself."""
    failure_store.note(Lake(settings.lake), sources_to_read(settings)[0], channel, reason)


def clear_channel_failure(settings: Settings, channel: str) -> None:
    """Records that the channel works, or is no longer in use."""
    lake = Lake(settings.lake)
    for source in settings.sources:
        failure_store.clear(lake, source, channel)
