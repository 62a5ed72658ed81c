"""The people whom `lake forget` took out. The lake keeps digests, to know their names if they return."""

import hashlib
import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

WORD_BREAK = r"[^0-9A-Za-z]"


@dataclass
class Person:
    """What it takes to recognise a forgotten name without storing it: salted digests and lengths."""

    stand_in: str
    """The name that replaces it, such as `forgotten-1`."""
    salt: str
    digest: str
    length: int
    word_digest: str
    """The digest of the name's first word, by which the name is found in longer text."""
    word_length: int
    word_start: int
    patterns: list[str] = field(default_factory=list)
    """The patterns in the sources' `users` that the name matched."""

    tried: list[str] = field(default_factory=list)
    """All the patterns that the name was tried against. Whether a newer one matches is unknown."""
    longer_names: list[list[str]] = field(default_factory=list)
    """For each other owner's name that contains this one, the text around it. Those names stay."""

    @classmethod
    def named(cls, name: str, number: int, owners: Iterable[str]) -> Person:
        """The `number`th person to be forgotten. `owners` are all the owners' names in the lake."""
        salt, word = secrets.token_hex(16), next(filter(None, re.split(WORD_BREAK, name)), "")
        return cls(
            stand_in=f"forgotten-{number}",
            salt=salt,
            digest=_digest(salt, name),
            length=len(name),
            word_digest=_digest(salt, word),
            word_length=len(word),
            word_start=name.find(word),
            longer_names=[each.split(name) for each in owners if name in each and each != name],
        )

    def try_patterns(self, name: str, users: Iterable[str]) -> None:
        """Records which patterns in `users` match the name, while the name is still at hand."""
        self.tried = sorted({*self.tried, *filter(is_pattern, users)})
        self.patterns = [pattern for pattern in self.tried if fnmatchcase(name, pattern)]

    def names_to_keep(self, name: str) -> list[str]:
        """The other owners' names that contain this person's `name`."""
        return [name.join(parts) for parts in self.longer_names]

    def is_named(self, name: str) -> bool:
        """Whether this is the person's name."""
        return len(name) == self.length and _digest(self.salt, name) == self.digest

    def has_first_word(self, word: str) -> bool:
        """Whether this is the first word of the person's name."""
        return _digest(self.salt, word) == self.word_digest

    def name_in(self, text: str, word: str) -> str | None:
        """The person's name, if `text` holds it. `word` is known to be the name's first word."""
        starts = (found.start() - self.word_start for found in re.finditer(word, text))
        return next(filter(self.is_named, (text[at : at + self.length] for at in starts)), None)


def is_pattern(user: str) -> bool:
    """Whether an entry of `users` has a wildcard."""
    return bool(re.search(r"[*?\[]", user))


def _digest(salt: str, text: str) -> str:
    return hashlib.sha256(f"{salt} {text}".encode(errors="replace")).hexdigest()


class Forgotten:
    """All the people whom a lake has forgotten."""

    def __init__(self, stored: Sequence[Mapping[str, Any]]) -> None:
        self.people = [Person(**each) for each in stored]

    def stand_in(self, name: str) -> str | None:
        """The name that replaces this one; None if it has not been forgotten."""
        return next((person.stand_in for person in self.people if person.is_named(name)), None)

    def in_users(self, users: Sequence[str]) -> tuple[str, ...]:
        """A source's `users` with stand-ins, so that it picks the same jobs as it did by real names."""
        matched = (each.stand_in for each in self.people if {*each.patterns} & {*users})
        return tuple(dict.fromkeys([*(self.stand_in(name) or name for name in users), *matched]))
