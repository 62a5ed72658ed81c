"""The files that commands write, which must never be one that they read."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from corehours.cli.options import Shared, say
from corehours.errors import CorehoursError
from corehours.ingestion import listing
from corehours.lake.layout import NoLakeError
from corehours.lake.sources import read_state


def refuse_input(shared: Shared, file: Path, inputs: Sequence[str | None] = ()) -> None:
    """`inputs` are the command's own, besides the config's and the lake's."""
    if file.is_file() and _is_input(shared, os.path.realpath(file), inputs):
        raise CorehoursError(
            f"{file} is a file that corehours reads, so it is left as it is. Write to another name."
        )


@contextmanager
def writing(shared: Shared, file: Path, inputs: Sequence[str | None]) -> Iterator[None]:
    refuse_input(shared, file, inputs)
    yield
    say(f"Wrote {file}.")


def write_page(shared: Shared, file: Path, html: str, inputs: Sequence[str | None]) -> None:
    with writing(shared, file, inputs):
        file.write_text(html, encoding="utf-8")


def _is_input(shared: Shared, file: str, given: Sequence[str | None]) -> bool:
    settings = shared.settings
    roots = [*given, settings.file, settings.configured_gracc, settings.gracc_to_use()]
    roots += [path for source in settings.sources.values() for path in source.path]
    with suppress(NoLakeError):
        lake = shared.lake
        roots += [root for name in lake.source_names() for root in read_state(lake, name).roots]
    return (
        listing.is_schedulers_own(file)
        or listing.is_per_job(file)
        or any(
            file in map(os.path.realpath, [root, *listing.rotations_of(os.fspath(root))])
            for root in roots
            if root
        )
    )
