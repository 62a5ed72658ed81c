"""A TOML section as a dataclass, with each key and value checked against its field."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from corehours.config.settings import Alerts, Checks, Gracc, Names, Settings, Source
from corehours.core.errors import CorehoursError, unknown_name

_LIMIT = 1_000_000
_HOMES = {
    Settings: "above the first section",
    Gracc: "under [gracc]",
    Checks: "under [checks]",
    Alerts: "under [alerts]",
    Source: "under a [sources.NAME]",
}


def section(name: str, value: object) -> dict[str, Any]:
    """Returns the value of a TOML section, or raises an error if it was not written as a section."""
    if not isinstance(value, dict):
        heading = "sources.NAME" if name.startswith("sources") else name
        raise CorehoursError(
            f"`{name}` must be a section. Write [{heading}], in single brackets, with its keys below."
        )
    return value


def key_types(kind: type[Any]) -> dict[str, object]:
    plain = (str, int, float, Names)
    return {f.name: f.type for f in fields(kind) if f.type in plain and f.name != "name"}


def filled[Section: (Settings, Gracc, Checks, Alerts, Source)](
    defaults: Section, values: Mapping[str, Any], where: str, also: Names = ()
) -> Section:
    """The defaults with a section's values in their place. A wrong key or value is an error.

    `where` names the section in messages, and `also` has further names to suggest for a misspelt
    key.
    """
    types: dict[str, object] = key_types(type(defaults))
    checked: dict[str, Any] = {}
    for key, value in values.items():
        if key not in types:
            if homes := [home for kind, home in _HOMES.items() if key in key_types(kind)]:
                raise CorehoursError(f"`{key}` is no key of {where}. Move it {' or '.join(homes)}.")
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
    if type(value) in (int, wanted) and value >= 0:
        if value >= _LIMIT:
            raise CorehoursError(f"{what} must be below {_LIMIT:,}; it is {value!r}.")
        return value
    kind = "whole number" if wanted is int else "number"
    raise CorehoursError(f"{what} must be a {kind} from 0 up, without quotes; it is {value!r}.")
