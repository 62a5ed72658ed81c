"""`ingest`, `follow` and `index`."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from corehours.api.call import Call, Day, Paths, listed_paths, rejects_warnings
from corehours.api.files import explaining_file_errors
from corehours.api.listener import Listener
from corehours.api.table import Table
from corehours.config import StrPath
from corehours.core import periods, zones
from corehours.ingestion.report import IngestResult

_COLUMNS = ("source", "files", "bytes_read", "records", "new_jobs", "rejects")


@dataclass(repr=False, kw_only=True)
class Ingested(Table, IngestResult):
    """What an ingest read, with a row for each source. `new_jobs` and `rejects` are the totals."""

    repeated: set[str] = field(default_factory=set)
    """The texts of the warnings and errors that the previous quiet call, or round, had too."""

    @classmethod
    def of_result(cls, result: IngestResult) -> Ingested:
        """An ingest's result as a table."""
        reports = result.sources.values()
        rows = [{name: getattr(report, name) for name in _COLUMNS} for report in reports]
        return cls(columns=_COLUMNS, rows=rows, **vars(result))

    @property
    def problems(self) -> list[str]:
        """The texts of all the warnings and errors."""
        return [*self.warnings, *map(str, self.errors)]

    @property
    def rejects_warnings(self) -> list[str]:
        """For each source with rejects, how many there were and why."""
        return rejects_warnings(self)


@explaining_file_errors()
def ingest(
    paths: Paths = (),
    *,
    source: str | None = None,
    day: Day = None,
    week: str | None = None,
    first: Day = None,
    last: Day = None,
    tz: str | None = None,
    again: bool = False,
    quiet: bool = False,
    lake: StrPath | None = None,
    config: StrPath | None = None,
    raise_errors: bool = True,
    listener: Listener | None = None,
) -> Ingested:
    """Lands what is new in `paths`, or in the configured sources.

    A path is a history or accounting file, its folder, or a glob. `tz` is the zone of times that
    carry no offset, and `again` reads everything anew.
    With `quiet` the lake remembers the warnings and errors, and `repeated` has those that the same
    call had last time. If an input cannot be read the others still land, and then CorehoursError is
    raised.
    """
    from corehours.ingestion import run

    period = periods.parse_period(day, week, first, last)
    call, paths, zone = Call(lake, config, listener), listed_paths(paths), _zone(tz)
    with call.progress() as progress:
        landed = run.ingest(
            call.settings, paths, source, period, again=again, zone=zone, progress=progress
        )
    result = Ingested.of_result(landed)
    if quiet:
        from corehours.operations.announcements import unsaid

        occasion = " ".join(["ingest", str(source), *map(run.absolute, paths)])
        result.repeated = {*result.problems} - {*unsaid(call.settings, occasion, result.problems)}
    return result.checked(raise_errors)


def follow(
    paths: Paths = (),
    *,
    source: str | None = None,
    tz: str | None = None,
    every: float = 30,
    stop: threading.Event | None = None,
    lake: StrPath | None = None,
    config: StrPath | None = None,
) -> Iterator[Ingested]:
    """Ingests every `every` seconds until `stop` is set, and yields each round's result.

    An input that cannot be read is in that round's `errors`, and is tried again in the next.
    """
    from corehours.ingestion import follow as following

    settings, stop = Call(lake, config).settings, stop or threading.Event()
    previous: set[str] = set()
    for landed in following.follow(settings, listed_paths(paths), source, every, stop, _zone(tz)):
        result = Ingested.of_result(landed)
        result.repeated = previous.intersection(result.problems)
        previous = set(result.problems)
        yield result


@explaining_file_errors()
def index(
    paths: Paths,
    *,
    tz: str | None = None,
    lake: StrPath | None = None,
    config: StrPath | None = None,
    listener: Listener | None = None,
) -> Table:
    """Lists each ISO week in the history at `paths`: its jobs, and the byte ranges that hold them."""
    from corehours.ingestion.files import index as week_index

    call = Call(lake, config, listener)
    with call.progress() as progress:
        weeks = week_index.index(call.settings, listed_paths(paths), progress, _zone(tz))
    return Table(columns=("week", "jobs", "bytes", "ranges"), rows=weeks)


def _zone(tz: str | None) -> str:
    return zones.checked(tz) if tz else ""
