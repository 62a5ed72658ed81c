"""corehours.toml, and the options and environment variables that override it."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeVar

from corehours.errors import CorehoursError, unknown_name
from corehours.schema import ENVIRONMENT_NAME

PUBLIC_GRACC = "https://gracc.opensciencegrid.org/q"
DEFAULT_FILE = Path("corehours.toml")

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
                and re.fullmatch(rf"{re.escape(root)}[.-]\d[^/]*", name)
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
        return [source.name for source in needed if source.path or source.schedd]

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
    return text.rstrip("/") if "://" in text else _absolute(text, folder)


def check_source_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", name) or name.upper() == "NULL":
        raise CorehoursError(
            f"{name!r} cannot name a source. Use letters, digits, dots, dashes and underscores."
        )
    return name


def config_file(given: StrPath | None) -> Path:
    return Path(given or os.getenv("COREHOURS_CONFIG") or DEFAULT_FILE)


def load(config: StrPath | None = None, lake: StrPath | None = None) -> Settings:
    file = config_file(config)
    is_optional = not config and file == DEFAULT_FILE
    settings = Settings() if is_optional and not file.exists() else _read(file.absolute())
    ca_file = os.getenv("COREHOURS_GRACC_CA_FILE") or settings.gracc.ca_file
    return replace(
        settings,
        lake=_absolute(lake or os.getenv("COREHOURS_LAKE") or settings.lake),
        gracc=replace(settings.gracc, ca_file=ca_file),
    )


def _absolute(path: StrPath, folder: Path = Path()) -> str:
    return os.path.abspath(folder / os.path.expanduser(path))


def _read(file: Path) -> Settings:
    try:
        document = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        sections = {name: _table(name, document.pop(name, {})) for name in _SECTIONS}
        settings = _fill(Settings(), document, "the top level", also=_SECTIONS)
        gracc = _fill(Gracc(), sections["gracc"], "[gracc]")
        sources = {
            name: _source(name, values, file.parent) for name, values in sections["sources"].items()
        }
        for source in sources.values():
            if source.via and source.via not in sources.keys() - {source.name}:
                raise unknown_name(
                    f"`via` in [sources.{source.name}]:", source.via, sources.keys() - {source.name}
                )
        return replace(
            settings,
            lake=_absolute(settings.lake, file.parent),
            gracc=replace(
                gracc,
                url=gracc.url and gracc_location(gracc.url, file.parent),
                ca_file=gracc.ca_file and _absolute(gracc.ca_file, file.parent),
            ),
            checks=_fill(Checks(), sections["checks"], "[checks]"),
            alerts=_fill(Alerts(), sections["alerts"], "[alerts]"),
            sources=sources,
            file=file,
        )
    except OSError as error:
        raise CorehoursError(
            f"Cannot read {file}: {error.strerror}. `corehours init` writes a config."
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise CorehoursError(f"{file} is not valid TOML in UTF-8: {error}. Mend it.") from None
    except CorehoursError as error:
        raise CorehoursError(f"{file}: {error}") from None


def _source(name: str, values: object, folder: Path) -> Source:
    where = f"[sources.{check_source_name(name)}]"
    source = _fill(Source(name), _table(f"sources.{name}", values), where)
    if source.path and source.schedd:
        raise CorehoursError(f"{where} has both `path` and `schedd`. Keep one.")
    for attribute in source.attributes:
        if re.fullmatch(ENVIRONMENT_NAME, attribute, re.IGNORECASE):
            raise CorehoursError(
                f"{where} asks for {attribute}, but job environments are never stored. Remove it."
            )
        if not re.fullmatch(r"[A-Za-z_]\w{0,199}", attribute, re.ASCII):
            raise CorehoursError(f"{attribute!r} in {where} is no attribute's name. Remove it.")
    return replace(source, path=tuple(_absolute(path, folder) for path in source.path))


_SECTIONS = ("gracc", "checks", "alerts", "sources")
_Section = TypeVar("_Section", Settings, Gracc, Checks, Alerts, Source)


def _table(name: str, value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise CorehoursError(f"`{name}` must be a section. Write [{name}] with its keys below it.")
    return value


def _fill(defaults: _Section, values: Mapping[str, Any], where: str, also: Names = ()) -> _Section:
    types: dict[str, object] = {
        f.name: f.type for f in fields(defaults) if f.type in (str, int, float, Names)
    }
    types.pop("name", None)
    checked: dict[str, Any] = {}
    for key, value in values.items():
        if key not in types:
            raise unknown_name(f"key in {where}:", key, [*types, *also])
        checked[key] = _checked(value, types[key], f"`{key}` in {where}")
    return replace(defaults, **checked)


def _checked(value: Any, wanted: object, what: str) -> Any:
    if wanted == Names:
        names = value if isinstance(value, list) else [value]
        if all(isinstance(name, str) and name for name in names):
            return tuple(dict.fromkeys(names))
        raise CorehoursError(f'{what} must be text or a list of texts, like ["a", "b"].')
    if wanted is str:
        if isinstance(value, str):
            return value
        raise CorehoursError(f"{what} must be text. Put it in quotes.")
    if type(value) in (int, wanted) and 0 <= value < 1e6:
        return value
    kind = "whole number" if wanted is int else "number"
    raise CorehoursError(f"{what} must be a {kind} from 0 up, without quotes; it is {value!r}.")
