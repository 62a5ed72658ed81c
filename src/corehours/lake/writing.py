"""Opens a lake in order to write to it."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from corehours.config import Settings
from corehours.core.errors import CorehoursError, system_reason
from corehours.lake import access, pseudonym_key, site
from corehours.lake.layout import Lake, NoLakeError


def open_for_writing(settings: Settings) -> Lake:
    """Opens the lake, having made or migrated it, finished any move, and stored the settings."""
    with writing_to(settings.lake):
        lake = Lake.create(settings.lake)
        if not lake.is_current:
            from corehours.lake import migration

            migration.migrate(lake)
            if warning := access.openness_warning(lake.root):
                lake.warnings.append(warning)
        if lake.move_journal.exists():
            from corehours.lake import moves

            moves.finish_interrupted(lake)
        site.store(lake, settings)
        pseudonym_key.make(lake)
        if "id" not in lake.marker:  # It also says that the lake has been described.
            with lake.editing(lake.marker_file) as marker:
                marker.setdefault("id", secrets.token_hex(8))
    return lake


@contextmanager
def writing(settings: Settings, *, alone: bool = False) -> Iterator[Lake]:
    """Opens the lake for writing, and holds its upkeep lock.

    Ingests and checks run side by side. Upkeep that renames or removes has to be `alone`.
    """
    lake = open_for_writing(settings)
    with writing_to(settings.lake), lake.lock("upkeep", shared=not alone):
        yield lake


@contextmanager
def writing_to(lake: str) -> Iterator[None]:
    """Turns an OSError inside the block into an error that names the lake and the next step."""
    try:
        yield
    except OSError as error:
        cause = system_reason(error)
        raise CorehoursError(
            f"Cannot write to the lake at {lake}: {cause}. Nothing is lost: mend that, or give "
            "another --lake, and run again."
        ) from None


def is_writable(settings: Settings) -> bool:
    """Whether this user may write to the lake. True where there is no lake yet."""
    with suppress(NoLakeError):
        return Lake(settings.lake).is_writable
    return True


@contextmanager
def scratch_lake(settings: Settings) -> Iterator[Settings]:
    """Yields settings with a temporary lake, to look at history without adding it to the site's."""
    with tempfile.TemporaryDirectory(prefix="corehours-") as folder:
        yield replace(settings, lake=f"{folder}/lake", keep_ads_days=0)
