"""The files that commands write, which must never be one that they read."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from corehours.cli.options import Shared, say
from corehours.core.errors import CorehoursError


def refuse_input(shared: Shared, file: Path, inputs: Sequence[str | None] = ()) -> None:
    """`inputs` are the command's own, besides the config's."""
    if file.is_file() and (_is_named(shared, file, inputs) or _is_history(file)):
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


def _is_named(shared: Shared, file: Path, given: Sequence[str | None]) -> bool:
    settings = shared.settings
    names = [*given, settings.file, settings.configured_gracc, settings.gracc_to_use()]
    names += [path for source in settings.sources.values() for path in source.path]
    return os.path.realpath(file) in (os.path.realpath(name) for name in names if name)


def _is_history(file: Path) -> bool:
    from corehours.ingestion.files.content import READ_ERRORS, Content
    from corehours.schedulers.recognise import NotHistoryError, recognise

    with suppress(NotHistoryError, *READ_ERRORS), Content(str(file)) as content:
        return recognise(content.head[content.start :]) is not None
    return False
