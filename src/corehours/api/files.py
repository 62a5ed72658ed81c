"""The files that functions write, which must never be one that corehours reads."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from corehours.config import Settings, StrPath
from corehours.core.errors import CorehoursError

Inputs = Sequence[StrPath | None]


@contextmanager
def explaining_file_errors() -> Iterator[None]:
    """Turns an OSError into a CorehoursError that names the file. It also serves as a decorator."""
    try:
        yield
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        raise
    except OSError as error:
        raise CorehoursError(
            f"Cannot use {error.filename or 'a file'}: {error.strerror or error}. Mend that, and "
            "run again."
        ) from error


def safe_to_write(settings: Settings, path: StrPath, inputs: Inputs = ()) -> Path:
    """Returns the path, unless it is history, a file that the config names, or one of `inputs`."""
    file = Path(path)
    if file.is_file() and (_is_named(settings, file, inputs) or _is_history(file)):
        raise CorehoursError(
            f"{file} is a file that corehours reads, so it is left as it is. Write to another name."
        )
    return file


def write_page(settings: Settings, path: StrPath, html: str, inputs: Inputs) -> Path:
    """Writes a page, if that is safe, and returns its file."""
    file = safe_to_write(settings, path, inputs)
    file.write_text(html, encoding="utf-8")
    return file


def _is_named(settings: Settings, file: Path, inputs: Inputs) -> bool:
    names = [*inputs, settings.file, settings.configured_gracc, settings.gracc_to_use()]
    names += [path for source in settings.sources.values() for path in source.path]
    names += settings.reports
    return os.path.realpath(file) in (os.path.realpath(name) for name in names if name)


def _is_history(file: Path) -> bool:
    from corehours.ingestion.files.content import READ_ERRORS, Content
    from corehours.schedulers.reader import UnusableError
    from corehours.schedulers.recognise import NotHistoryError, recognise

    try:
        with Content(str(file)) as content:
            return recognise(content.head_text) is not None
    except (NotHistoryError, *READ_ERRORS) as error:
        return isinstance(error, UnusableError)
