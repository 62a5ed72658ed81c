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
    keep_ads_days: float | None = None
    gracc: dict[str, Any] = field(default_factory=dict)
    checks: dict[str, Any] = field(default_factory=dict)
    alerts: dict[str, Any] = field(default_factory=dict)
    sources: dict[str, dict[str, Any]] = field(default_factory=dict)
    """As the config had them when the lake was last written with one."""
    former_sources: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Those that have left the config since. Their `via` and `users` still hold for their records."""
    renamed: dict[str, str] = field(default_factory=dict)
    """A config may still have the old name."""
    pruned_before: str = ""
    forgotten: list[dict[str, Any]] = field(default_factory=list)
    key_digest: str = ""
    """Of the key for pseudonyms."""

    def rename(self, old: str, new: str) -> None:
        for sources in (self.sources, self.former_sources):
            if old in sources:
                settings = sources.pop(old)
                if new not in self.sources:
                    sources[new] = settings
            for settings in sources.values():
                settings["via"] = new if settings["via"] == old else settings["via"]
        self.renamed = {was: new if now == old else now for was, now in self.renamed.items()}
        self.renamed.pop(new, None)


def file_of(lake: Lake) -> Path:
    return lake.root / "state" / "site.json"


def read_description(lake: Lake) -> Description:
    return _loaded(lake, lake.read_json(file_of(lake)))


def _loaded(lake: Lake, stored: dict[str, Any]) -> Description:
    if not stored and "id" in lake.marker:
        raise DamageError.of([Damage(file_of(lake), "is missing")])
    return from_json(Description, stored)


@contextmanager
def editing_description(lake: Lake) -> Iterator[Description]:
    with lake.editing(file_of(lake)) as stored:
        description = _loaded(lake, stored)
        yield description
        stored.update(asdict(description))
