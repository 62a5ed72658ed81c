"""The docs say what the program does. As a program, this rewrites their generated part."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from corehours import config
from corehours.cli.main import program
from corehours.config.sections import key_types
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
    "page",
    [p for p in PAGES if re.search("```(console|python)", p.read_text())],
    ids=lambda p: p.name,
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


def entries(page, heading=None):
    """The names that open the rows of a page's tables, or of those in one of its sections."""
    sections = re.split(r"^## ", (ROOT / "docs" / page).read_text(), flags=re.MULTILINE)
    text = "".join(each for each in sections if each.startswith(heading or ""))
    cells = re.findall(r"^\| (`[^|]*)\|", text, re.MULTILINE)
    return {name for cell in cells for name in re.findall(r"`(\w+)`", cell)}


@pytest.mark.parametrize(
    ("heading", "section"),
    [
        ("Top level", config.Settings),
        ("`[sources", config.Source),
        ("`[gracc]", config.Gracc),
        ("`[checks]", config.Checks),
        ("`[alerts]", config.Alerts),
    ],
)
def test_every_key_has_a_row_in_its_own_section(heading, section):
    assert key_types(section).keys() - entries("configuration.md", heading) == set()


def test_every_cause_and_report_has_a_row():
    assert CAUSES.keys() - entries("causes.md") == set()
    assert set(catalogue.built_in()) - entries("reports.md") == set()


def test_every_command_has_an_example_a_row_or_a_heading():
    groups = {name: getattr(command, "commands", ()) for name, command in program.commands.items()}
    commands = {f"{group} {name}".strip() for group in groups for name in groups[group] or [""]}
    # In these two, rows open with keys and columns, some of which have a command's name.
    pages = set(ROOT.glob("docs/*.md")) - {LAKE, ROOT / "docs/configuration.md"}
    manual = "".join(page.read_text() for page in pages)
    shown = r"(?m)(corehours |^\| `|^## `){}\b"
    assert {name for name in commands if not re.search(shown.format(name), manual)} == set()


def test_the_architecture_names_every_folder():
    folders = [*ROOT.glob("src/corehours/**/__init__.py"), *ROOT.glob("transforms/**/*.sql")]
    text = (ROOT / "docs/architecture.md").read_text()
    assert {each.parent.name for each in folders if f"{each.parent.name}/`" not in text} == set()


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
