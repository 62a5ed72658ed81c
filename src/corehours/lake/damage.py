"""Describes missing and damaged files of a lake, and says what to do about them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from corehours.core.errors import CorehoursError
from corehours.lake.places import Place

REMEDY = (
    "Run `corehours lake verify --repair`, which mends what it can from the history, and with "
    "--from DIR from a backup too."
)


class Damage(NamedTuple):
    """A file of the lake, and what is wrong with it."""

    file: Path
    problem: str
    """The words that follow the file's name in a sentence, such as "is missing" or "is damaged"."""
    place: Place | None = None

    def __str__(self) -> str:
        return f"{self.file} {self.problem}"


class DamageError(CorehoursError):
    """An answer would need a file of the lake that is missing or damaged."""

    @classmethod
    def of(cls, damage: Sequence[Damage | str]) -> DamageError:
        """The error that names one or two damaged files, counts any more, and gives the remedy."""
        if len(damage) > 2:
            return cls(f"{damage[0]}, and {len(damage) - 1:,} more files are damaged. {REMEDY}")
        return cls(f"{' and '.join(map(str, damage))}. {REMEDY}")
