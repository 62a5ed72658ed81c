"""What can be configured, with the defaults."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from corehours.errors import CorehoursError

PUBLIC_GRACC = "https://gracc.opensciencegrid.org/q"

COMPRESSED = r"\.(?:gz|bz2|xz|zst)"
ROTATED = rf"(?:[._-]\d[\w.-]*|\.old|{COMPRESSED})?"
"""What rotation may add to a file's name."""

StrPath = str | os.PathLike[str]
Names = tuple[str, ...]


@dataclass(frozen=True)
class Source:
    name: str
    path: Names = ()
    schedd: str = ""
    pool: str = ""
    probes: Names = ()
    users: Names = ()
    attributes: Names = ()
    site: str = ""
    via: str = ""
    clock_tolerance_seconds: float = 300
    timeout_seconds: float = 120

    @property
    def is_readable(self) -> bool:
        """An entrypoint may be listed only for its probe's name."""
        return bool(self.path or self.schedd)

    def holds(self, file: StrPath) -> bool:
        """Whether a file is at or under one of the source's paths, or is a rotation of one."""
        name = os.path.realpath(file)
        is_file = not os.path.isdir(name)
        return any(
            f"{name}/".startswith(f"{root}/")
            or fnmatchcase(name, root)
            or (
                is_file
                and not os.path.isdir(root)
                and re.fullmatch(re.escape(root) + ROTATED, name)
            )
            for root in map(os.path.realpath, self.path)
        )


@dataclass(frozen=True)
class Gracc:
    url: str = ""
    # This pattern leaves out gracc.osg.raw3-quarantine, whose records earn no credit.
    index: str = "gracc.osg.raw3-2*"
    summary_index: str = "gracc.osg.summary"
    quarantine_index: str = "gracc.osg.raw3-quarantine"
    ca_file: str = ""
    timeout_seconds: float = 120
    retries: int = 3
    lag_hours: float = 2


@dataclass(frozen=True)
class Checks:
    tolerance_percent: float = 0.1
    totals_tolerance_percent: float = 5
    recheck_days: int = 7


@dataclass(frozen=True)
class Alerts:
    stale_after_hours: float = 24
    email: Names = ()
    email_connection: str = "smtp_default"
    webhook_connection: str = ""


@dataclass(frozen=True)
class Settings:
    lake: str = "lake"
    keep_ads_days: float = 30
    gracc: Gracc = Gracc()
    checks: Checks = Checks()
    alerts: Alerts = Alerts()
    sources: Mapping[str, Source] = field(default_factory=dict)
    file: Path | None = None

    @property
    def configured_gracc(self) -> str:
        """The GRACC whose verdicts count."""
        return self.gracc.url or gracc_location(os.getenv("COREHOURS_GRACC") or PUBLIC_GRACC)

    def gracc_to_use(self, given: StrPath | None = None) -> str:
        return gracc_location(given or os.getenv("COREHOURS_GRACC") or self.configured_gracc)

    def readable_with(self, name: str) -> list[str]:
        """What has to be up to date to check a source: itself and its entrypoint."""
        needed = map(self.source, filter(None, (name, self.source(name).via)))
        return [source.name for source in needed if source.is_readable]

    def source(self, name: str) -> Source:
        return self.sources.get(name) or Source(name)


def gracc_location(given: StrPath, folder: Path = Path()) -> str:
    """One spelling for a URL or an export file."""
    text = os.fspath(given).strip()
    if "@" in text.partition("://")[2]:
        raise CorehoursError(
            "GRACC's address holds credentials, which would be stored and shown with it. Put them "
            "in COREHOURS_GRACC_USER and COREHOURS_GRACC_PASSWORD."
        )
    return text.rstrip("/") if "://" in text else absolute_path(text, folder)


def check_source_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", name) or name.upper() == "NULL":
        raise CorehoursError(
            f"{name!r} cannot name a source. Use letters, digits, dots, dashes and underscores."
        )
    return name


def absolute_path(path: StrPath, folder: Path = Path()) -> str:
    return os.path.abspath(folder / os.path.expanduser(path))
