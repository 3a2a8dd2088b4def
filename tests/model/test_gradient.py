import numpy as np
import pytest
from oracle import NORMS, awkward_case, dressed_case, formulas

from nsmfast import NSM


def test_a_known_gradient(method):
    model = NSM([[0, 0], [4, 0], [0, 3]], [0, 2, 1], 1, method=method)
    assert model.gradient([1.5, 0]).tolist() == [1, 0]


@pytest.mark.parametrize("seed", range(60))
def test_the_gradient_is_the_slope_of_the_formulas(seed):
    model, Q = dressed_case(seed)
    steps = 1e-7 * np.eye(Q.shape[1])
    slopes = [(formulas(model, Q + h)[0] - formulas(model, Q - h)[0]) / 2e-7 for h in steps]
    np.testing.assert_allclose(model.gradient(Q), np.stack(slopes, axis=-1), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize("exponent", [1, 0.3])
def test_it_is_finite_at_samples_and_kinks(p, exponent, method):
    X = np.mgrid[:3, :3].reshape(2, -1).T
    model = NSM(X, X[:, 0], 2, p=p, exponent=exponent, method=method)
    assert np.isfinite(model.gradient(np.mgrid[:2.5:0.5, :2.5:0.5].T)).all()


@pytest.mark.parametrize("seed", range(60))
def test_it_is_finite_and_has_the_same_bits_on_awkward_data(seed):
    X, y, Q, settings = awkward_case(seed)
    scan, tree = (NSM(X, y, **settings, method=method).gradient(Q) for method in ("scan", "tree"))
    assert scan.shape == (len(Q), y.shape[1], X.shape[1]) and np.isfinite(scan).all()
    np.testing.assert_array_equal(scan, tree)
