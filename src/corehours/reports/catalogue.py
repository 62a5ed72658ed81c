"""The reports. Each is one SQL file, whose opening comments say how to show it."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from corehours.core import resources
from corehours.core.errors import unknown_name


class Chart(NamedTuple):
    kind: str
    columns: list[str]
    unit: str
    caption: str


class Part(NamedTuple):
    """Another report on the same page."""

    name: str
    by: list[str]
    title: str


@dataclass(frozen=True)
class Report:
    name: str
    about: str
    by: list[str]
    """What it can be grouped by; the first is the default."""
    sections: str | None
    charts: list[Chart]
    parts: list[Part]
    can_split: bool


def names() -> list[str]:
    return sorted(file.stem for file in (resources.folder("transforms") / "reports").glob("*.sql"))


def find(name: str) -> Report:
    if (name := name.lower()) not in names():
        raise unknown_name("report", name, names())
    text = (resources.folder("transforms") / "reports" / f"{name}.sql").read_text(encoding="utf-8")

    def said(word: str) -> list[list[str]]:
        lines = re.findall(rf"^-- {word}: (.*)", text, re.MULTILINE)
        return [[part.strip() for part in line.split("|")] for line in lines]

    return Report(
        name,
        next((about for [about] in said("about")), name),
        [column for [line] in said("by") for column in line.split()],
        next((column for [column] in said("sections")), None),
        [Chart(kind, columns.split(), *rest) for kind, columns, *rest in said("chart")],
        [Part(call.split()[0], call.split()[1:], title) for call, title in said("with")],
        "$split" in text,
    )
