from pathlib import Path

import pytest

from tests.helpers import HTCONDOR
from tests.operations.sites import CONFIG, JOBS, gracc_without, on_day


@pytest.fixture
def pool():
    """Ten whole days of history, at noon on the eleventh. GRACC has them all."""
    Path("corehours.toml").write_text(CONFIG)
    HTCONDOR.write(JOBS)
    gracc_without()
    with on_day(10):
        yield
