"""`corehours index`: each week's jobs and byte ranges, over all the files of a PATH."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from corehours.config import Settings, StrPath
from corehours.core.workers import thread_pool
from corehours.ingestion.files import listing, weeks
from corehours.ingestion.files.content import Content
from corehours.ingestion.files.opening import naming_errors, open_history
from corehours.ingestion.naming import Naming
from corehours.ingestion.progress import Progress
from corehours.ingestion.run import absolute
from corehours.lake.writing import writing
from corehours.schedulers.reader import UnusableError
from corehours.schedulers.recognise import NotHistoryError


def index(
    settings: Settings, paths: Sequence[StrPath], progress: Progress, zone: str = ""
) -> list[dict[str, Any]]:
    """Brings the week index of each file up to date, and returns a row for each week.

    A row has the week's name, its jobs, and the number and ranges of its bytes. Undated records
    come last, in a row whose week is None.
    """
    listed = [listing.files_of(absolute(path)) for path in paths]
    files = {file: strict for found, strict in listed for file in found}
    jobs: Counter[str] = Counter()
    ranges: dict[str, list[dict[str, Any]]] = {}
    skipped = []
    with writing(settings) as lake, thread_pool() as pool:
        for path, strict in files.items():
            try:
                with naming_errors(lake, path), Content(path) as content:
                    progress.expected += content.disk_size
                    if not (opened := open_history(lake, content)):
                        continue
                    reader, known = opened
                    naming = Naming(settings, lake)
                    configured = naming.configured_zone(naming.wanted_for(path, None))
                    reader = reader.in_zone(zone or known.zone or configured)
                    found, unclosed = weeks.update(lake, pool, content, reader, known, progress, {})
            except NotHistoryError as error:
                if strict or isinstance(error, UnusableError):
                    raise
                skipped.append(error)
                continue
            if unclosed:
                found.extend(unclosed)
            jobs.update(found.jobs)
            for week, spans in found.ranges.items():
                ranges.setdefault(week, []).extend(
                    {"file": path, "start": s, "end": e} for s, e in spans
                )
    if skipped and not jobs:
        raise skipped[0]
    return [
        {
            "week": week or None,
            "jobs": jobs[week],
            "bytes": sum(span["end"] - span["start"] for span in ranges.get(week, ())),
            "ranges": ranges.get(week, []),
        }
        for week in sorted(jobs, key=lambda week: (not week, week))
    ]
