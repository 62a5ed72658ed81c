"""corehours.toml, and the options and environment variables that override it."""

from corehours.config.loading import config_file, found_file, load
from corehours.config.settings import (
    PUBLIC_GRACC,
    Alerts,
    Checks,
    Gracc,
    Settings,
    Source,
    StrPath,
    check_source_name,
    lake_folder,
)

__all__ = [
    "PUBLIC_GRACC",
    "Alerts",
    "Checks",
    "Gracc",
    "Settings",
    "Source",
    "StrPath",
    "check_source_name",
    "config_file",
    "found_file",
    "lake_folder",
    "load",
]
