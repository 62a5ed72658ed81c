"""The docs say what the program does. As a program, this rewrites their generated part."""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

from corehours import config
from corehours.cli.main import program
from corehours.core import schema
from corehours.core.verdicts import CAUSES
from corehours.reports import catalogue
from tests.helpers import ROOT, cli

PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
ALL_TEXT = "\n".join(page.read_text() for page in PAGES)
LAKE = ROOT / "docs/lake.md"


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def with_column_tables(text):
    tables = "".join(
        f"\n### `{name}`\n\n| Column | Type | Meaning |\n|---|---|---|\n"
        + "".join(f"| `{c.name}` | {schema.SQL_TYPES[c.type]} | {c.meaning} |\n" for c in columns)
        for name, columns in (
            ("jobs", schema.JOBS),
            ("rejects", schema.REJECTS),
            ("findings", schema.FINDINGS),
            ("events", schema.EVENTS),
        )
    )
    return re.sub(r"(?s)(?<=`make docs`. -->\n).*(?=<!-- End)", lambda _: tables + "\n", text)


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("docs") / "corehours-demo"


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```console" in p.read_text()], ids=lambda p: p.name
)
def test_the_commands_run(page, demo_folder, monkeypatch):
    monkeypatch.setenv("COREHOURS_GRACC", str(demo_folder / "gracc.jsonl"))
    monkeypatch.chdir(demo_folder.parent)
    text = page.read_text()
    if "$ corehours demo" not in text:
        if not demo_folder.exists():
            cli("demo")
        os.chdir(demo_folder)
    for line in "".join(blocks(text, "console")).splitlines():
        _, command, *arguments = shlex.split(line)
        if command == "cd":
            os.chdir(*arguments)
        else:
            ran = cli(*arguments)
            assert (command, ran.status) == ("corehours", 0), f"{line}\n{ran.err}"
    for code in blocks(text, "python"):
        exec(code, {})


def test_the_config_examples_load():
    for example in blocks(ALL_TEXT, "toml"):
        Path("corehours.toml").write_text(example)
        assert config.load().sources


def test_every_command_key_cause_and_report_is_documented():
    sections = (config.Settings, config.Source, config.Gracc, config.Checks, config.Alerts)
    keys = {f.name for section in sections for f in fields(section)} - {
        "name",
        "file",
        "gracc",
        "checks",
        "alerts",
        "sources",
        "former_sources",
        "states_keep_ads_days",
    }
    groups = {name: getattr(command, "commands", ()) for name, command in program.commands.items()}
    within = (f"{group} {name}" for group, names in groups.items() for name in names)
    names = {*groups, *within, *keys, *CAUSES, *catalogue.names()}
    assert {name for name in names if not re.search(rf"(`|corehours ){name}\b", ALL_TEXT)} == set()


def test_links_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def test_the_column_tables_are_those_of_the_schema():
    assert LAKE.read_text() == with_column_tables(LAKE.read_text()), "run `make docs`"


def test_the_requirements_are_parts_of_the_lock():
    def pins(name):
        return set(re.findall(r"^\S+==\S+", (ROOT / name).read_text(), re.MULTILINE))

    assert pins("requirements.txt") < pins("docker/requirements.txt") < pins("requirements.lock")
    assert (
        subprocess.run(
            [sys.executable, "-m", "uv", "pip", "check", "--python", sys.executable]
        ).returncode
        == 0
    )


if __name__ == "__main__":
    LAKE.write_text(with_column_tables(LAKE.read_text()))
