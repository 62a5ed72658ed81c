import pytest

from tests.lake.sites import make_site, on_day


@pytest.fixture
def site():
    with on_day(6):
        make_site()
        yield
