"""What can be configured, with the defaults."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from corehours.core.errors import CorehoursError
from corehours.core.periods import PROBE_LIMIT

PUBLIC_GRACC = "https://gracc.opensciencegrid.org/q"

COMPRESSED = r"\.(?:gz|bz2|xz|zst)"
ROTATED = rf"(?:[._-]\d[\w.-]*|\.old|{COMPRESSED})?"
"""What rotation may add to a file's name."""

SERVER_KEYS = ("schedd", "slurm")
"""The keys that name a running server, in place of `path`."""

StrPath = str | os.PathLike[str]
Names = tuple[str, ...]


@dataclass(frozen=True)
class Source:
    """One schedd's or one cluster's history, as a [sources.NAME] section describes it."""

    name: str
    path: Names = ()
    schedd: str = ""
    pool: str = ""
    slurm: str = ""
    probes: Names = ()
    users: Names = ()
    attributes: Names = ()
    site: str = ""
    via: str = ""
    timezone: str = ""
    clock_tolerance_seconds: float = 300
    timeout_seconds: float = 120

    @property
    def server(self) -> str:
        """The name of the running server that it is read from; empty if there is none."""
        return next(filter(None, (getattr(self, key) for key in SERVER_KEYS)), "")

    @property
    def is_readable(self) -> bool:
        """Whether it has a path or a server to read. An entrypoint may be listed only for its probe."""
        return bool(self.path or self.server)

    def no_longer_read(self) -> Source:
        """The same source, with nothing to read."""
        servers: dict[str, Any] = dict.fromkeys(SERVER_KEYS, "")
        return replace(self, path=(), **servers)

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
    """The [gracc] section: where GRACC is, and how to search it."""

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
    """The [checks] section: how much drift is tolerated, and what is checked."""

    tolerance_percent: float = 0.1
    totals_tolerance_percent: float = 5
    recheck_days: int = 7
    suites: Names = ()
    """The files of the site's own Great Expectations suites."""


@dataclass(frozen=True)
class Alerts:
    """The [alerts] section: when a source is stale, and where messages go."""

    stale_after_hours: float = 24
    email: Names = ()
    email_connection: str = "smtp_default"
    webhook_connection: str = ""


@dataclass(frozen=True)
class Settings:
    """The whole config. docs/configuration.md describes each key."""

    lake: str = "lake"
    keep_ads_days: float = PROBE_LIMIT.days
    reports: Names = ()
    """The SQL files of the site's own reports, or folders of them."""
    gracc: Gracc = Gracc()
    checks: Checks = Checks()
    alerts: Alerts = Alerts()
    sources: Mapping[str, Source] = field(default_factory=dict)
    file: Path | None = None
    """The config that was read; None if there is none."""
    states_keep_ads_days: bool = False
    """Whether the config gives `keep_ads_days` itself. Only then may it shorten the lake's."""
    former_sources: Mapping[str, Source] = field(default_factory=dict)
    """The sources that the lake remembers from an earlier config. They are no longer read."""

    @property
    def all_sources(self) -> dict[str, Source]:
        """The configured sources and the former ones, by name."""
        return {**self.former_sources, **self.sources}

    @property
    def configured_gracc(self) -> str:
        """The GRACC whose verdicts count: the config's, else COREHOURS_GRACC, else the public one."""
        return self.gracc.url or gracc_location(os.getenv("COREHOURS_GRACC") or PUBLIC_GRACC)

    def gracc_to_use(self, given: StrPath | None = None) -> str:
        """The GRACC to ask now: the one given, else COREHOURS_GRACC, else the configured one."""
        return gracc_location(given or os.getenv("COREHOURS_GRACC") or self.configured_gracc)

    @property
    def usual_graccs(self) -> set[str]:
        """The config's GRACC and the environment's. A verdict against any other is marked as such."""
        return {self.configured_gracc, self.gracc_to_use()}

    def readable_with(self, name: str) -> list[str]:
        """The sources to ingest before checking this one: it and its entrypoint, if readable."""
        needed = map(self.source, filter(None, (name, self.source(name).via)))
        return [source.name for source in needed if source.is_readable]

    def source(self, name: str) -> Source:
        """The settings of the source with this name; the defaults if it has none."""
        return self.all_sources.get(name) or Source(name)


def gracc_location(given: StrPath, folder: Path = Path()) -> str:
    """Gives GRACC's URL or export file one spelling. An address that may hold a secret is an error."""
    text = os.fspath(given).strip()
    is_url = "://" in text
    if is_url or not os.path.exists(absolute_path(text, folder)):
        _refuse_secret(text.partition("://")[2] if is_url else text, is_url=is_url)
    return text.rstrip("/") if is_url else absolute_path(text, folder)


def _refuse_secret(address: str, *, is_url: bool) -> None:
    """Raises an error if an address may hold a secret. No message may repeat such an address."""
    if re.search("@" if is_url else r"^[^/]*(?:@[^/]*[/:]|:.*@)", address):
        raise CorehoursError(
            "GRACC's address holds credentials, which would be stored and shown with it. Put them "
            "in COREHOURS_GRACC_USER and COREHOURS_GRACC_PASSWORD."
        )
    if re.search("[?#;]" if is_url else r"\?.*=", address):
        raise CorehoursError(
            "GRACC's address goes on after its path, with `?`, `#` or `;`, and that may be a secret. "
            "Leave it out. Credentials go in COREHOURS_GRACC_USER and COREHOURS_GRACC_PASSWORD."
        )


def lake_folder(given: StrPath, folder: Path = Path()) -> str:
    """The absolute path of a lake, taken from `folder` if it is relative. A URL is an error."""
    # Path() makes one slash of two.
    if found := re.match(r"([A-Za-z][\w+.-]+):/", os.fspath(given).strip()):
        raise CorehoursError(
            f"The lake must be a folder, not an address ({found[1]}://...). Give one on a local or "
            "shared disk; `corehours lake backup` makes a copy that you can upload."
        )
    return absolute_path(given, folder)


def check_source_name(name: str) -> str:
    """Returns the name if a source may have it, and else raises an error."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", name) or name.upper() == "NULL":
        raise CorehoursError(
            f"{name!r} cannot name a source. Use letters, digits, dots, dashes and underscores."
        )
    return name


def absolute_path(path: StrPath, folder: Path = Path()) -> str:
    """The path with `~` expanded, and taken from `folder` if it is relative."""
    return os.path.abspath(folder / os.path.expanduser(path))
