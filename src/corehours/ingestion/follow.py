"""`corehours ingest --follow`: the same ingest, again and again."""

import itertools
import threading
from collections.abc import Iterator, Sequence

import pyarrow as pa

from corehours.config import Settings, StrPath
from corehours.core.errors import CorehoursError
from corehours.ingestion.progress import Progress
from corehours.ingestion.report import IngestResult
from corehours.ingestion.run import ingest
from corehours.lake import site


def follow(
    settings: Settings,
    paths: Sequence[StrPath],
    source: str | None,
    every: float,
    stop: threading.Event,
    zone: str = "",
) -> Iterator[IngestResult]:
    """Ingests every `every` seconds until `stop` is set, and yields each round's result.

    An error in the first round is raised. A later one is yielded, since its cause may pass: a full
    disk can be emptied.
    """
    for round_ in itertools.count():
        try:
            if round_:  # A source may have been renamed, by command or in the config.
                settings = site.load(settings.file, settings.lake)
            progress = Progress(should_stop=stop.is_set)
            yield ingest(settings, paths, source, zone=zone, progress=progress)
        except CorehoursError as error:
            if not round_:
                raise
            yield IngestResult(errors=[error])
        pa.default_memory_pool().release_unused()
        if stop.wait(every):
            return
