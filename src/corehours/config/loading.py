"""Finds and reads the config, then applies what overrides it."""

import os
import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from corehours.config.sections import filled, section
from corehours.config.settings import (
    SERVER_KEYS,
    Alerts,
    Checks,
    Gracc,
    Settings,
    Source,
    StrPath,
    absolute_path,
    check_source_name,
    gracc_location,
    lake_folder,
)
from corehours.core import zones
from corehours.core.errors import CorehoursError, unknown_name
from corehours.core.schema import ENVIRONMENT_NAME

DEFAULT_FILE = Path("corehours.toml")
SYSTEM_FILE = Path("/etc/corehours.toml")

_SECTIONS = ("gracc", "checks", "alerts", "sources")


def config_file(given: StrPath | None) -> Path:
    """The config's path, even if there is no such file: as given, from COREHOURS_CONFIG, or default."""
    return Path(given or os.getenv("COREHOURS_CONFIG") or DEFAULT_FILE)


def found_file(given: StrPath | None) -> Path | None:
    """The config that is named, or else the one that is in a usual place; None if there is neither."""
    file = config_file(given)
    if given or file != DEFAULT_FILE:
        return file
    return next((each for each in (file, SYSTEM_FILE) if each.exists()), None)


def load(config: StrPath | None = None, lake: StrPath | None = None) -> Settings:
    """Reads the config, or takes the defaults, and applies `lake` and the environment's overrides."""
    file = found_file(config)
    settings = _read(file.absolute()) if file else Settings()
    ca_file = os.getenv("COREHOURS_GRACC_CA_FILE") or settings.gracc.ca_file
    return replace(
        settings,
        lake=lake_folder(lake or os.getenv("COREHOURS_LAKE") or settings.lake),
        gracc=replace(settings.gracc, ca_file=ca_file),
    )


def _read(file: Path) -> Settings:
    try:
        return _settings(tomllib.loads(file.read_text(encoding="utf-8-sig")), file)
    except OSError as error:
        raise CorehoursError(
            f"Cannot read {file}: {error.strerror}. `corehours init` writes a config."
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        step = "Put text in quotes" if "Invalid value" in str(error) else "Mend it"
        raise CorehoursError(f"{file} is not valid TOML in UTF-8: {error}. {step}.") from None
    except CorehoursError as error:
        raise CorehoursError(f"{file}: {error}") from None


def _settings(document: dict[str, Any], file: Path) -> Settings:
    folder = file.parent
    sections = {name: section(name, document.pop(name, {})) for name in _SECTIONS}
    settings = filled(Settings(), document, "the top level", also=_SECTIONS)
    gracc = filled(Gracc(), sections["gracc"], "[gracc]")
    sources = {name: _source(name, values, folder) for name, values in sections["sources"].items()}
    for name, source in sources.items():
        others = sources.keys() - {name}
        if source.via and source.via not in others:
            raise unknown_name(f"`via` in [sources.{name}]:", source.via, others)
    checks = filled(Checks(), sections["checks"], "[checks]")
    alerts = filled(Alerts(), sections["alerts"], "[alerts]")
    for address in alerts.email:
        if "@" not in address:
            raise CorehoursError(f"`email` in [alerts] has {address!r}. Write it as name@domain.")
    return replace(
        settings,
        lake=lake_folder(settings.lake, folder),
        gracc=replace(
            gracc,
            url=gracc.url and gracc_location(gracc.url, folder),
            ca_file=gracc.ca_file and absolute_path(gracc.ca_file, folder),
        ),
        reports=tuple(absolute_path(path, folder) for path in settings.reports),
        checks=replace(checks, suites=tuple(absolute_path(path, folder) for path in checks.suites)),
        alerts=alerts,
        sources=sources,
        file=file,
        states_keep_ads_days="keep_ads_days" in document,
    )


def _source(name: str, values: object, folder: Path) -> Source:
    where = f"[sources.{check_source_name(name)}]"
    source = filled(Source(name), section(f"sources.{name}", values), where)
    given = [key for key in ("path", *SERVER_KEYS) if getattr(source, key)]
    if len(given) > 1:
        raise CorehoursError(f"{where} has both `{given[0]}` and `{given[1]}`. Keep one.")
    for attribute in source.attributes:
        if re.fullmatch(ENVIRONMENT_NAME, attribute, re.IGNORECASE):
            raise CorehoursError(
                f"{where} asks for {attribute}, but job environments are never stored. Remove it."
            )
        if not re.fullmatch(r"[A-Za-z_]\w{0,199}", attribute, re.ASCII):
            raise CorehoursError(f"{attribute!r} in {where} is no attribute's name. Remove it.")
    paths = tuple(absolute_path(path, folder) for path in source.path)
    return replace(source, path=paths, timezone=source.timezone and zones.checked(source.timezone))
