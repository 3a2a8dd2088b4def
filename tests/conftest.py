import os
from pathlib import Path

import numpy as np
import pytest

from nsmfast._engine import machine


@pytest.fixture(params=machine.usable_instruction_sets())
def instruction_set(request):
    before = machine.instruction_set
    machine.use_instruction_set(request.param)
    yield request.param
    machine.use_instruction_set(before)


@pytest.fixture(params=["scan", "tree", "auto"])
def method(request, instruction_set):
    """Every method, on every instruction set that this processor has."""
    return request.param


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data_folder():
    if "NSMFAST_DATA" not in os.environ:
        pytest.skip("NSMFAST_DATA does not name a folder of measured data")
    return Path(os.environ["NSMFAST_DATA"]).resolve()
