from datetime import date
from pathlib import Path

import pytest

from tests.helpers import GRIDENGINE, HTCONDOR, export


class Site:
    """Two sources whose four whole weeks start on MONDAY, and a GRACC that has all their jobs."""

    def __init__(self, per_day=12):
        self.jobs = {
            s: s.jobs(days=31, per_day=per_day, first_day=date(2026, 2, 28))
            for s in (HTCONDOR, GRIDENGINE)
        }
        for scheduler, jobs in self.jobs.items():
            scheduler.write(jobs)
        self.config = Path("corehours.toml").absolute()
        self.config.write_text(
            '[sources.pool]\npath = "history"\n[sources.cluster]\npath = "accounting"\n'
        )
        export(self.documents())

    def documents(self, without_pool_day=None):
        return [
            document
            for scheduler, jobs in self.jobs.items()
            for document in scheduler.documents(jobs)
            if not (scheduler is HTCONDOR and document["EndTime"][:10] == without_pool_day)
        ]

    def configure(self, text):
        self.config.write_text(self.config.read_text() + text + "\n")


@pytest.fixture
def site():
    return Site()
