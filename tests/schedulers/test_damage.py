"""A short run of the fuzzer in fuzz.py."""

import pytest

from tests.helpers import THOROUGH
from tests.schedulers import fuzz

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", fuzz.NAMES)
def test_damaged_input_never_breaks_a_reader(name):
    fuzz.fuzz(name, range(120 if THOROUGH else 50))
