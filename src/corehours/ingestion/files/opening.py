"""Opens a file as job history, and puts into words what goes wrong with one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from corehours.core.errors import CorehoursError
from corehours.coverage.extent import Extent, Form
from corehours.ingestion.files import catalog, listing
from corehours.ingestion.files.content import READ_ERRORS, Content
from corehours.lake.layout import Lake
from corehours.schedulers import registry
from corehours.schedulers.reader import Reader, UnusableError
from corehours.schedulers.recognise import NotHistoryError, recognise


def open_history(lake: Lake, content: Content) -> tuple[Reader, catalog.KnownFile] | None:
    """A file's reader and its entry in the catalog; None while it has no whole record yet."""
    head = content.head_text
    begun = listing.is_schedulers_own(content.path) and any(
        scheduler.record_begun.fullmatch(head) for scheduler in registry.every()
    )
    try:
        reader = recognise(head)
    except NotHistoryError:
        if begun:
            return None
        raise
    if reader is None:
        return None
    if begun and reader.resembles_a_new_log and content.size == len(content.head):
        return None
    if content.is_stream:
        return reader, catalog.stream_file()
    return reader, catalog.identify(lake, content, reader)


def described(extent: Extent, reader: Reader, path: str) -> Extent:
    """The extent, marked as a log's or an extract's, and as under its scheduler's own name or not."""
    form: Form = "extract" if reader.is_extract else "log"
    form = "window" if registry.of(reader.kind).dumps_windows else form
    return replace(extent, form=form, is_original=listing.is_schedulers_own(path))


def shown(path: str) -> str:
    """A path as messages give it."""
    return "Standard input" if path == listing.STDIN else path


def unreadable(path: str, error: Exception) -> CorehoursError:
    """The error to show for a file that could not be read, with the cause and the next step."""
    if isinstance(error, PermissionError):
        return CorehoursError(
            f"Cannot read {path}: permission denied. Run as a user who may read it."
        )
    cause = error.strerror if isinstance(error, OSError) and error.strerror else error
    return CorehoursError(f"Cannot read {shown(path)}: {cause}. Check the file, then ingest again.")


def named(path: str, error: NotHistoryError) -> NotHistoryError:
    """A reader's refusal as a whole sentence, with the file's name."""
    kind = UnusableError if isinstance(error, UnusableError) else NotHistoryError
    return kind(f"{shown(path)} {error}.")


@contextmanager
def naming_errors(lake: Lake, path: str) -> Iterator[None]:
    """Turns any failure to read a file into one line that names it. The lake's own errors pass."""
    try:
        yield
    except NotHistoryError as error:
        raise named(path, error) from None
    except READ_ERRORS as error:
        if lake.is_at_fault(error):
            raise
        raise unreadable(path, error) from None
