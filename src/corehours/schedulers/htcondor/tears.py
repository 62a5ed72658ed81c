"""Finds where, in one record, a torn ad stops and the next one starts. `openings` has the terms."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from corehours.schedulers.htcondor import openings
from corehours.schedulers.htcondor.openings import FIRST_NAMES, IDENTITY, ORDERS, descents
from corehours.schedulers.privacy import is_environment

_TOO_LONG_FOR_CHANCE = 20
"""So many names in a row are in order only if they were sorted."""


class Tear(NamedTuple):
    """The line, and the place in it, where the next ad starts."""

    line: int
    column: int = 0
    is_certain: bool = True


def hidden_start(line: str, names: Iterable[str]) -> int:
    """Where in a line, past its start, one of `names` is set; 0 if none is."""
    columns = (line.rfind(f"{name} = ") for name in names)
    return min((c for c in columns if c > 0 and openings.is_one_assignment(line[c:])), default=0)


class Record:
    """One record that may hold a torn ad and then a whole one."""

    def __init__(self, lines: Sequence[str]) -> None:
        """Takes the `Name = value` lines between two separators."""
        self._lines = lines
        self._names = [line.partition("=")[0].strip() for line in lines]
        self._keys = [name.lower() for name in self._names]
        self._last = {key: at for at, key in enumerate(self._keys)}
        self._lead_end = min(filter(None, map(self._last.get, IDENTITY)), default=0)
        version = lines[self._last["condorversion"]] if "condorversion" in self._last else ""
        self._may_repeat = bool(re.search(openings.REPEATING_VERSIONS, version))

    def tear(self, last_torn: int | None = None) -> Tear | None:
        """The record's last tear; None if it has none.

        `last_torn` is the number of the torn ad's last line, where a banner gives it.
        """
        if not self._lead_end:
            return None
        repeated = self._last_repeated()
        for at in reversed(range(max(repeated, 0), self._lead_end + 1)):
            if self._is_joined(at, after_repeat=repeated >= 0):
                return self._within(at) or self._unsure_after(at)
        start = None if last_torn is None else min(last_torn + 1, self._lead_end)
        start = start or self._by_order(repeated)
        if repeated >= 0:
            start = start or self._by_first_name(repeated) or self._by_elimination()
        if not start:
            return self._unsure_after(repeated) if repeated >= 0 else None
        if self._recurs(start - 1):
            return self._checked(start)
        # The torn ad's last line may be half a name, with the next ad's first line joined to it.
        if tear := self._within(start - 1):
            return tear
        opens_ad = self._names[start] in {*FIRST_NAMES, self._names[0]}
        return self._checked(start) if opens_ad else Tear(start, is_certain=False)

    def _recurs(self, at: int) -> bool:
        """Whether a later line sets the same attribute as this one."""
        return self._last[self._keys[at]] > at

    def _last_recurring(self) -> int:
        return max(filter(self._recurs, range(self._lead_end)), default=-1)

    def _last_repeated(self) -> int:
        """The last line of the lead that a repeat shows to be a torn ad's; -1 if there is none."""
        later = set()
        for at in reversed(range(self._lead_end + 1)):
            if self._keys[at] in later:
                return at
            later.add(self._keys[at])
        if not self._may_repeat and openings.may_hide_a_tear(self._names[: self._lead_end + 1]):
            return self._last_recurring()
        return -1

    def _missing_after(self, at: int) -> list[str]:
        """The names that could open the next ad, and that no line after this one has."""
        return [
            name
            for name in {*FIRST_NAMES, self._names[0]}
            if self._last.get(name.lower(), 0) <= at and not is_environment(name)
        ]

    def _is_joined(self, at: int, *, after_repeat: bool) -> bool:
        line, name, first = self._lines[at], self._names[at], self._names[0]
        if openings.is_two_lines(line):
            return True
        if after_repeat and name != first and name.endswith(first):
            return first in self._missing_after(at)
        return openings.is_two_names(name) and bool(self._within(at))

    def _within(self, at: int) -> Tear | None:
        """The tear inside this line, if the next ad's first line is joined to it."""
        column = hidden_start(self._lines[at], self._missing_after(at))
        return self._checked(at, column) if column else None

    def _unsure_after(self, at: int) -> Tear:
        return Tear(min(at + 1, len(self._lines) - 1), is_certain=False)

    def _checked(self, at: int, column: int = 0) -> Tear:
        """A tear at this place. It is uncertain if lines after it still look like the torn ad's."""
        first_own_line = at + 1 if column else at
        return Tear(at, column, self._may_repeat or self._last_recurring() < first_own_line)

    def _by_order(self, repeated: int) -> int | None:
        """The line at which sorted names start over."""
        if repeated < 0 and self._names[0] not in FIRST_NAMES:
            return None
        for order in ORDERS:
            start = max(descents(self._names, order), default=0)
            if (
                repeated < start <= self._lead_end
                and len(self._names) - start >= _TOO_LONG_FOR_CHANCE
                and not descents(self._names[max(repeated, 0) : max(start - 1, 0)], order)
            ):
                return start
        return None

    def _by_first_name(self, repeated: int) -> int | None:
        """The line with the record's first name again, unless a likelier first name precedes it."""
        for at in range(repeated + 1, self._lead_end + 1):
            if self._keys[at] == self._keys[0]:
                follows_first_name = self._names[at - 1] in FIRST_NAMES and not self._recurs(at - 1)
                return None if follows_first_name else at
        return None

    def _by_elimination(self) -> int | None:
        """The line that cannot be the torn ad's, if it follows the last one that must be."""
        start = self._last_recurring() + 1
        is_next_ads = self._keys[start] in (*self._keys[:start], *IDENTITY)
        return start if is_next_ads and not self._may_repeat else None
