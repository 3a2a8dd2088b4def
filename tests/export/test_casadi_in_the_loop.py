"""The local function steers the reactor better than a linear model does."""

import pytest
from reactor import compare_with_linear


@pytest.mark.parametrize("seed", [3, 4])
def test_every_solve_converges_and_the_cost_is_lower(seed):
    linear, local = compare_with_linear(2000, seed, rounds=1)
    assert local.failures == 0
    assert local.cost <= 0.97 * linear.cost
