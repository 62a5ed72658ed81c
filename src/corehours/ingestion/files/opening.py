"""Opens a file as job history, and words what goes wrong with one."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from corehours.core.errors import CorehoursError
from corehours.coverage.extent import Extent, Form
from corehours.ingestion.files import catalog, listing
from corehours.ingestion.files.content import READ_ERRORS, Content
from corehours.lake.layout import Lake
from corehours.schedulers.reader import Reader
from corehours.schedulers.recognise import NotHistoryError, recognise

_FIRST_RECORD_BEGUN = re.compile(rb"(?:\w+ = .*\n)*+[^\n]*")


def open_history(lake: Lake, content: Content) -> tuple[Reader, catalog.KnownFile] | None:
    """Its reader and its entry in the catalog; None while it has no record."""
    head = content.head_text
    begun = listing.is_schedulers_own(content.path) and _FIRST_RECORD_BEGUN.fullmatch(head)
    try:
        reader = recognise(head)
    except NotHistoryError:
        if begun:
            return None
        raise
    if reader is None or (
        begun and reader.resembles_a_new_log and content.size == len(content.head)
    ):
        return None
    if content.is_stream:
        return reader, catalog.stream_file()
    return reader, catalog.identify(lake, content, reader)


def described(extent: Extent, reader: Reader, path: str) -> Extent:
    """With what a file's format and name say about the time that it covers."""
    form: Form = "extract" if reader.is_extract else "log"
    return replace(extent, form=form, is_original=listing.is_schedulers_own(path))


def shown(path: str) -> str:
    return "Standard input" if path == listing.STDIN else path


def unreadable(path: str, error: Exception) -> CorehoursError:
    if isinstance(error, PermissionError):
        return CorehoursError(
            f"Cannot read {path}: permission denied. Run as a user who may read it."
        )
    cause = error.strerror if isinstance(error, OSError) and error.strerror else error
    return CorehoursError(f"Cannot read {shown(path)}: {cause}. Check the file, then ingest again.")


@contextmanager
def naming_errors(lake: Lake, path: str) -> Iterator[None]:
    """Any failure to read a file becomes one line that names it."""
    try:
        yield
    except NotHistoryError as error:
        raise NotHistoryError(f"{shown(path)} {error}.") from None
    except READ_ERRORS as error:
        if lake.is_at_fault(error):
            raise
        raise unreadable(path, error) from None
