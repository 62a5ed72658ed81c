"""Reads suite files, the built-in ones and a site's own. Whatever is unclear in one is an error."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from string import Formatter
from typing import Any, get_args

from corehours.core import resources
from corehours.core.errors import CorehoursError, nearest_name
from corehours.core.verdicts import CountsAs

BUILT_IN = ("drift", "completeness", "health", "credit")
"""The files of expectations/, in the order in which their failures are shown."""

_SUITE_KEYS = "name expectations meta notes id suite_parameters".split()
_EXPECTATION_KEYS = "type kwargs meta notes id description severity rendered_content".split()
_CHOICES = {
    "table": ("days", "jobs", "findings"),
    "counts_as": get_args(CountsAs),
    "by_totals": ("report", "skip"),
}
_DEFAULTS: dict[str, Any] = {"table": "days", "counts_as": "warning", "by_totals": "report"}
_META_KEYS = (*_CHOICES, "measure", "message")


@dataclass(frozen=True)
class Check:
    """One expectation of a suite, with what its own `meta` and the suite's say about it."""

    file: str
    number: int
    """Its place in the file, from 1."""
    suite: str
    is_built_in: bool
    type: str
    kwargs: dict[str, Any]
    parameters: dict[str, Any]
    """The values of `$PARAMETER`s, and of the names in its message."""
    table: str
    counts_as: CountsAs
    by_totals: str
    measure: str
    message: str
    """Empty if the file gives none."""
    as_written: str = ""
    """Its type and arguments, before any forgotten person's name is replaced."""

    @property
    def columns(self) -> list[str]:
        """Those whose values it tests."""
        return _columns(self.kwargs)

    def error(self, cause: str) -> CorehoursError:
        """The error for this expectation being unable to run."""
        return _error(self.file, f"expectation {self.number} ({self.type}) cannot run. {cause}")


@dataclass(frozen=True)
class Result:
    """What Great Expectations found for one check on one day."""

    expected: str
    """The expectation as a sentence."""
    success: bool | None
    """None if there was nothing to test."""
    observed: Any = None
    rows: int = 0
    unexpected: int = 0
    """How many of the rows broke it."""
    job_ids: Sequence[str] = ()
    """The first few of those."""


def load(site_files: Sequence[str], tolerances: Mapping[str, float]) -> list[Check]:
    """The expectations of the built-in suites, then those of the site's files."""
    built_in = [str(resources.folder("expectations") / f"{name}.json") for name in BUILT_IN]
    files = dict.fromkeys([*built_in, *site_files])
    return [check for f in files for check in _checks(f, f in built_in, tolerances)]


def _error(file: str, cause: str) -> CorehoursError:
    return CorehoursError(
        f"In the suite {file}, {cause} No verdict is made until the file is mended, or taken out "
        "of `suites` in [checks]."
    )


def _read(file: str) -> Any:
    try:
        text = Path(file).read_text(encoding="utf-8-sig")
        if not text.strip():
            raise _error(file, "there is nothing: the file is empty.")
        return json.loads(text)
    except OSError as error:
        raise CorehoursError(
            f"Cannot read the suite {file}: {error.strerror}. Put the file there, or mend `suites` "
            "in [checks]."
        ) from None
    except ValueError as error:
        raise _error(file, f"the text is not JSON: {error}.") from None


def _checks(file: str, is_built_in: bool, tolerances: Mapping[str, float]) -> Iterator[Check]:
    suite = _object(file, "the top level", _read(file), _SUITE_KEYS)
    name, expectations = suite.get("name") or Path(file).stem, suite.get("expectations")
    if name in BUILT_IN and not is_built_in:
        raise _error(
            file, f"the name {name!r} is that of a built-in suite. Give it another `name`."
        )
    if not (isinstance(expectations, list) and expectations):
        raise _error(file, "`expectations` must be a list of at least one expectation.")
    parameters = _object(file, "`suite_parameters`", suite.get("suite_parameters"))
    parameters = {**tolerances, **parameters}
    shared = _DEFAULTS | _meta(file, "`meta`", suite.get("meta"), parameters)
    for number, written in enumerate(expectations, 1):
        where = f"expectation {number}"
        written = _object(file, where, written, _EXPECTATION_KEYS)
        if not isinstance(kind := written.get("type"), str):
            raise _error(file, f"{where} has no `type`.")
        kwargs = _object(file, f"`kwargs` of {where}", written.get("kwargs"))
        meta = shared | _meta(file, f"`meta` of {where}", written.get("meta"), parameters)
        yield Check(
            file=file,
            number=number,
            suite=str(name),
            is_built_in=is_built_in,
            type=kind,
            kwargs=kwargs,
            parameters=parameters,
            table=meta["table"],
            counts_as=meta["counts_as"],
            by_totals=meta["by_totals"],
            measure=meta.get("measure") or ",".join(_columns(kwargs)) or kind,
            message=meta.get("message", ""),
            as_written=json.dumps([kind, kwargs], sort_keys=True),
        )


def _columns(kwargs: Mapping[str, Any]) -> list[str]:
    listed = kwargs.get("column_list")
    named = [kwargs.get(key) for key in ("column", "column_A", "column_B")]
    return [str(name) for name in (listed if isinstance(listed, list) else named) if name]


def _object(file: str, what: str, value: Any, keys: Collection[str] = ()) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise _error(file, f"{what} must be a JSON object.")
    for key in value or ():
        if keys and key not in keys:
            hint = "It belongs in `meta`." if key in _META_KEYS else nearest_name(key, keys)
            raise _error(file, f"{what} has the unknown key {key!r}. {hint}")
    return value or {}


def _meta(file: str, what: str, value: Any, parameters: Collection[str]) -> dict[str, Any]:
    meta = _object(file, what, value)
    for key, given in meta.items():
        if key not in _META_KEYS:
            # Other keys are the site's to use, but a misspelt `counts_as` would leave a mere warning.
            if meant := get_close_matches(key.lower(), _META_KEYS, n=1, cutoff=0.7):
                raise _error(file, f"{what} has the key {key!r}. Did you mean {meant[0]!r}?")
        elif not isinstance(given, str):
            raise _error(file, f"`{key}` in {what} must be text.")
        elif key in _CHOICES and given not in _CHOICES[key]:
            hint = nearest_name(given, _CHOICES[key])
            raise _error(file, f"`{key}` in {what} cannot be {given!r}. {hint}")
    if not _has_only_fields(meta.get("message", ""), known := ("value", *parameters)):
        fields = " and ".join(f"{{{name}}}" for name in known)
        raise _error(file, f"`message` in {what} may hold only {fields}. Double any other brace.")
    return meta


def _has_only_fields(message: str, known: Collection[str]) -> bool:
    try:
        return all(
            name in (None, *known) and conversion is None and "{" not in (spec or "")
            for _, name, spec, conversion in Formatter().parse(message)
        )
    except ValueError:
        return False
