"""What a lake knows of its site, so that a command without the config gives the same numbers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from corehours.lake.damage import Damage, DamageError
from corehours.lake.documents import from_json
from corehours.lake.layout import Lake


@dataclass
class Description:
    """The settings that a lake stores, and what upkeep has renamed, pruned and forgotten."""

    keep_ads_days: float | None = None
    reports: list[str] = field(default_factory=list)
    gracc: dict[str, Any] = field(default_factory=dict)
    checks: dict[str, Any] = field(default_factory=dict)
    alerts: dict[str, Any] = field(default_factory=dict)
    sources: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each source's settings, from the last config with which the lake was written."""
    former_sources: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Sources that have left the config. Their `via` and `users` still hold for their records."""
    renamed: dict[str, str] = field(default_factory=dict)
    """The new name for each old name of a source, which a config may still have."""
    pruned_before: str = ""
    """The first day that `lake prune` kept for all sources; empty if it never ran."""
    forgotten: list[dict[str, Any]] = field(default_factory=list)
    """A `forgotten.Person` for each name that `lake forget` took out."""
    key_digest: str = ""
    """A digest of the key for pseudonyms, by which a damaged key is noticed."""

    def rename(self, old: str, new: str) -> None:
        """Moves a source's settings to its new name, and updates whatever refers to the old one."""
        for sources in (self.sources, self.former_sources):
            if old in sources:
                settings = sources.pop(old)
                if new not in self.sources:
                    sources[new] = settings
            for settings in sources.values():
                if settings["via"] == old:
                    settings["via"] = new
        self.renamed = {was: new if now == old else now for was, now in self.renamed.items()}
        self.renamed.pop(new, None)


def file_of(lake: Lake) -> Path:
    """The path of the lake's description."""
    return lake.root / "state" / "site.json"


def read_description(lake: Lake) -> Description:
    """The lake's description. It is an error if the lake had one and it is gone."""
    return _loaded(lake, lake.read_json(file_of(lake)))


def _loaded(lake: Lake, stored: dict[str, Any]) -> Description:
    if not stored and "id" in lake.marker:
        raise DamageError.of([Damage(file_of(lake), "is missing")])
    return from_json(Description, stored)


@contextmanager
def editing_description(lake: Lake) -> Iterator[Description]:
    """Yields the lake's description to change in place, and then stores it."""
    with lake.editing(file_of(lake)) as stored:
        description = _loaded(lake, stored)
        yield description
        stored.update(asdict(description))
