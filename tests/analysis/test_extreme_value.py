"""The estimate of L."""

import numpy as np
import pytest
from oracle import sines

from nsmfast import FalsifiedError, smallest_lipschitz
from nsmfast.analysis import estimate_lipschitz


@pytest.mark.parametrize("inputs", [1, 2, 3])
def test_the_estimate_is_near_a_known_constant(inputs, random):
    X, y, _ = sines(random, 5000, inputs)
    estimate, (low, high) = estimate_lipschitz(X, y, interval=True)
    assert isinstance(estimate, float) and estimate == estimate_lipschitz(X, y)
    assert smallest_lipschitz(X, y) <= low <= estimate <= high
    assert estimate == pytest.approx(np.sqrt(inputs), rel=0.05)


def test_the_estimate_on_degenerate_data():
    x = np.arange(50.0)
    np.testing.assert_allclose(estimate_lipschitz(x, np.c_[3 * x, 0 * x]), [3, 0])
    with pytest.raises(ValueError, match="20 samples"):
        estimate_lipschitz(x[:5], x[:5])
    with pytest.raises(FalsifiedError):
        estimate_lipschitz(x // 2, x)
