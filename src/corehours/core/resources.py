"""Finds the folders that stand at the top of the repository, and inside the package once built."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def folder(name: str) -> Path:
    """The path of such a folder, like `transforms`: in the installed package, or else the checkout."""
    packaged = _PACKAGE / "bundled" / name
    return packaged if packaged.is_dir() else _PACKAGE.parents[1] / name
