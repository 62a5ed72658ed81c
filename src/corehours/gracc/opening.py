"""Chooses between a server and an export file."""

from contextlib import AbstractContextManager, closing

from corehours import config
from corehours.gracc.documents import Gracc
from corehours.gracc.export import Export


def open_gracc(location: str, settings: config.Gracc) -> AbstractContextManager[Gracc]:
    """Opens GRACC for a `with` block: a server if `location` is a URL, and else an export file."""
    if "://" not in location:
        return closing(Export(location))
    from corehours.gracc.server import Server

    return closing(Server(location, settings))
