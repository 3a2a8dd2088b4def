"""The distance from the nearest-neighbour regressor."""

import numpy as np
import pytest
from oracle import distances, envelopes, sines

from nsmfast import NSM, FalsifiedError
from nsmfast.analysis import discrepancy


@pytest.mark.parametrize("span", [(-2, 12), (3.3, 6.1), (4.01, 4.02), (20, 21)])
def test_the_closed_form_agrees_with_a_fine_grid_on_noisy_repeated_samples(span, random):
    x = random.integers(0, 20, 30) / 2
    y = np.sin(x) + random.uniform(-0.5, 0.5, 30)
    model = NSM(x, np.c_[y, x], 0, noise=9, weights=[-2], baseline="affine")
    constants = [0, 0.1, 0.5, 3, np.inf]
    exact = discrepancy(model, span, constants)
    fine = discrepancy(model, lipschitz=constants, points=np.linspace(*span, 400_001)[1::2])
    assert exact.method == "exact" and exact.l2.shape == (5, 2)
    np.testing.assert_allclose(exact.l2, fine.l2 * np.ptp(span) ** 0.5, atol=1e-4)
    np.testing.assert_allclose(exact.sup[:4], fine.sup[:4], atol=1e-3)
    np.testing.assert_allclose(exact.plateau_share[:, 0], fine.plateau_share[:, 0], atol=1e-3)


@pytest.mark.parametrize(("inputs", "name"), [(1, "grid"), (3, "grid"), (5, "sobol")])
def test_integration_agrees_with_plain_monte_carlo(inputs, name, random):
    X, y, _ = sines(random, 15, inputs)
    Q = random.uniform(0, 10, (100_000, inputs))
    error = y[distances(Q, X).argmin(axis=1)] - np.mean(envelopes(X, y, Q, 4, exponent=0.9), axis=0)
    model = NSM(X, y, 4, exponent=0.9)
    found = discrepancy(model, [(0, 10)] * inputs, evaluations=10**5)
    assert (found.method, found.lipschitz.tolist()) == (name, [4])
    assert found.l2[0] == pytest.approx(np.sqrt(np.mean(error**2) * 10**inputs), rel=0.03)
    assert discrepancy(model, points=Q).l2[0] == pytest.approx(np.sqrt(np.mean(error**2)))
    if name == "sobol":
        finer = discrepancy(model, [(0, 10)] * inputs)
        assert 0 < finer.standard_error < found.standard_error < 0.01 * found.l2
        assert abs(finer.l2 - found.l2) < 4 * found.standard_error


@pytest.mark.parametrize(
    ("domain", "message"),
    [
        ([(0, 1), (2, 2)], "empty in input 1"),
        ([(1, 0), (0, 1)], "reversed in input 0"),
        ([(0, 1)], "each of the 2 inputs"),
        ([], "each of the 2 inputs"),
        ([(0, np.inf), (0, 1)], "non-finite"),
        (None, "either a domain"),
    ],
)
def test_bad_domains_are_refused(domain, message):
    with pytest.raises(ValueError, match=message):
        discrepancy(NSM([[0, 0]], [0], 1), domain)


def test_constants_that_the_data_falsify_are_refused():
    with pytest.raises(FalsifiedError):
        discrepancy(NSM([0, 1], [0, 2], 2), (0, 1), [3, 1])
