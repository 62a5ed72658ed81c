"""The API keeps up with the commands."""

import inspect
import pkgutil
import subprocess
import sys
from annotationlib import Format

import pytest

import corehours
from corehours.cli.main import program
from tests.helpers import ROOT

COMMANDS_ONLY = {"demo", "airflow"}
FUNCTION_OF = {
    "data-docs": "data_docs",
    "source list": "sources",
    "source rename": "rename_source",
    "source retire": "retire_source",
    "source remove": "remove_source",
}
KEYWORD_OF = {
    "--tz": "tz", "--html": "html", "--out": "out", "--queues": "queues", "--as": "form",
}  # fmt: skip
NOT_KEYWORDS = {
    "ingest": {"follow", "every"},  # These are `corehours.follow`.
    "check": {"quiet"},
    "reconcile": {"list_jobs"},
}
SHARED = {"source", "style", "lake", "file"}


def commands():
    for name, command in program.commands.items():
        within = {f"{name} {n}": each for n, each in getattr(command, "commands", {}).items()}
        yield from (within or {name: command}).items()


@pytest.mark.parametrize("name", [name for name, _ in commands() if name not in COMMANDS_ONLY])
def test_a_command_has_a_documented_function_that_takes_its_options(name):
    command, called = dict(commands())[name], FUNCTION_OF.get(name, name.split()[-1])
    assert called in corehours.__all__
    function = getattr(corehours, called)
    assert function.__doc__
    assert f"`{called}(" in (ROOT / "docs/python.md").read_text()
    options = {
        KEYWORD_OF.get(each.opts[0], each.name)
        for each in command.params
        if each.param_type_name == "option"
    }
    keywords = inspect.signature(function, annotation_format=Format.STRING).parameters
    assert options - SHARED - set(keywords) == NOT_KEYWORDS.get(name, set())


def test_no_function_is_named_like_a_package_that_would_replace_it():
    packages = {each.name for each in pkgutil.iter_modules(corehours.__path__)}
    assert packages & set(corehours.__all__) == set()


def test_importing_corehours_loads_no_heavy_library():
    heavy = {"numpy", "pyarrow", "duckdb", "pandas", "jinja2", "click"}
    code = f"import sys, corehours; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"set()\n"
